/* What the worker's surveys have found, so that only the elements of arrays need ADIOS2 again.
 *
 * The records of variables and the values of attributes are in scratch files. Memory has each name
 * once, and an entry for each change of an attribute. A forked reader shares the scratch files with
 * its parent. That is safe, because both would add the same bytes at the same places. */
#ifndef BP_CATALOG_H
#define BP_CATALOG_H

#include "launch.h"

/* Bytes among the records. */
typedef struct extent {
    uint64_t at, size;
} extent;

/* The name of a variable, of an attribute, or of both. */
typedef struct known_name {
    const char *text;
    uint64_t number;                       /* its place in the catalog's list */
    uint64_t steps, first_step, last_step; /* that hold the variable */
    extent value;                          /* the attribute's newest */
    bool is_omitted;
} known_name;

typedef struct change {
    const known_name *name;
    uint64_t step;
    extent value;
    bool is_first;
    const known_name *owner; /* its variable, or NULL for the dataset; see attributes.c */
} change;

/* All zero is empty. */
typedef struct catalog {
    sw_type char_type;
    bool as_adios2; /* Local values stay such, and all attributes are the dataset's. */
    uint64_t steps;
    sw_spool records;
    sw_spool tables; /* for each step, the extent of its list of variables */
    void *tree;      /* of the names, for tsearch */
    buffer names;    /* pointers to them, oldest first */
    sw_charge charge;
    buffer changes;   /* by step */
    buffer by_name;   /* pointers to the changes, by name and then by step */
    bool is_sorted;   /* by_name and the owners are up to date */
    buffer omissions; /* texts, each with its NUL */
} catalog;

/* Adds the steps that have come since. After a failure, add no more. */
sw_status catalog_extend(catalog *self, process *worker, const bp_files *files, sw_error *error);
void catalog_free(catalog *self);

const known_name *catalog_name(const catalog *self, const char *text);

sw_status catalog_count(const catalog *self, uint64_t step, uint64_t *count, sw_error *error);

/* One variable of a step. */
typedef struct table_entry {
    uint64_t name;     /* its number */
    uint64_t position; /* how many earlier steps hold it */
    extent record;
} table_entry;

/* By name, or if that is NULL by index; else SW_E_NO_VARIABLE. */
sw_status catalog_find(const catalog *self, uint64_t step, const char *name, uint64_t index,
                       table_entry *entry, sw_error *error);

/* These are as in sw_reader_ops. */
sw_status catalog_newest(const catalog *self, const char *name, uint64_t end, uint64_t *step,
                         sw_error *error);
sw_status catalog_visit_steps(const catalog *self, const char *name, uint64_t from, uint64_t end,
                              sw_interval_visitor visit, void *context, sw_error *error);

static inline const known_name *name_of(const catalog *self, const table_entry *entry) {
    return ((known_name *const *)(void *)self->names.data)[entry->name];
}

static inline sw_type type_in_record(const catalog *self, uint64_t type) {
    return type == CHAR_TYPE ? self->char_type : (sw_type)type;
}

sw_status catalog_load(const catalog *self, extent where, buffer *bytes, sw_error *error);

/* ---- attributes.c ---- */

/* Visits the attributes of a variable, or with NULL of the dataset, as of a step. */
sw_status visit_attributes(catalog *self, const known_name *owner, uint64_t step,
                           sw_attribute_visitor visit, void *context, sw_error *error);

/* Visits those of the dataset that have changed after `since`. */
sw_status visit_changes(catalog *self, uint64_t since, uint64_t step, sw_attribute_visitor visit,
                        void *context, sw_error *error);

#endif
