/* The files of a dataset, and their names. */
#ifndef SWI_FILES_H
#define SWI_FILES_H

#include "os/os.h"

#define SWI_HEADER_NAME "header"
#define SWI_MANIFEST_NAME "names"
#define SWI_NEW_MANIFEST_NAME "names.new"

typedef enum swi_file_kind {
    SWI_STEPS = 1,
    SWI_CATALOG,
    SWI_SHARD,
    SWI_RUN,
    SWI_HEADER,
    SWI_MANIFEST,
    SWI_LEFTOVER, /* a temporary file of a killed writer */
    SWI_FOREIGN
} swi_file_kind;

/* A kind and a number in one word; never 0. */
typedef uint64_t swi_file_id;
#define SWI_MAX_FILE_NUMBER (UINT64_MAX >> 4)

static inline swi_file_id swi_id(swi_file_kind kind, uint64_t number) {
    return number << 4 | kind;
}

static inline swi_file_kind swi_id_kind(swi_file_id id) {
    return (swi_file_kind)(id & 15);
}

static inline uint64_t swi_id_number(swi_file_id id) {
    return id >> 4;
}

typedef struct swi_file_name {
    char text[SWI_FILE_NAME_SIZE];
} swi_file_name;

swi_file_name swi_name_of(swi_file_id id);
swi_file_id swi_id_of(const char *name);

sw_status swi_open_id(const swi_file *folder, swi_file_id id, swi_access access, swi_file *file,
                      sw_error *error);

#endif
