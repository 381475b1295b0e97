/* The little that Stepwell itself reads of ADIOS2's formats. BP3 is a file, with its data in
 * NAME.dir beside it. BP4 and BP5 are folders, with the index md.idx and the metadata md.0. */
#ifndef BP_FORMAT_H
#define BP_FORMAT_H

#include "../common/basics.h"

#define BP_CAPABILITIES (SW_CAN_SEEK | SW_CAN_FOLLOW)
#define INDEX_HEADER 64

/* A whole file of BP3 has a footer that starts with the format's name. */
static inline bool has_bp3_footer(const sw_file *file, uint64_t size, sw_error *error) {
    static const char name[] = "ADIOS-BP";
    char footer[56];
    return size >= sizeof footer &&
           sw_file_read(file, size - sizeof footer, footer, sizeof footer, error) == SW_OK &&
           memcmp(footer, name, sizeof name - 1) == 0;
}

typedef struct index_header {
    bool is_whole; /* A new writer has yet to write it. */
    int version;
    /* ADIOS2 takes no lock, so a killed writer looks like a live one. */
    bool is_closed;
} index_header;

static inline sw_status read_index_header(const sw_file *index, index_header *header,
                                          sw_error *error) {
    enum {
        VERSION_AT = 37
    };
    char bytes[INDEX_HEADER] = {0};
    size_t size = 0;
    TRY(sw_file_read_some(index, 0, bytes, sizeof bytes, &size, error));
    header->is_whole = size == sizeof bytes;
    header->version = (unsigned char)bytes[VERSION_AT];
    header->is_closed = header->is_whole && !bytes[VERSION_AT + (header->version == 4 ? 1 : 2)];
    return SW_OK;
}

#endif
