/* What the tables hold: all that Stepwell knows and HDF5 has no place for. Little-endian. */
#ifndef HDF5_RECORDS_H
#define HDF5_RECORDS_H

#include "engine.h"

/* Rises with any change that an earlier reader would misread: to these records, or to what names.h,
 * table.h, changes.h, bloom.h and journaled.h store. Every version keeps the pages of the root's
 * table, and this number at its start. A file has version 1 until it holds joined rows or a named
 * type, and at most 2 until it holds a correction. */
#define FORMAT_VERSION 3

/* The root group's table: this, the writer's settings as JSON, the changes to the dataset's
 * attributes that came after the last step (changes.h), and the dataset's identity
 * (identity.h). Release 1.0.0 wrote no identity. */
typedef struct root_record {
    uint32_t format;
    uint32_t closed;
    uint64_t durable_steps; /* NONE: all of them */
    uint64_t rewinds;       /* how often restart_at has taken back steps */
    uint64_t rewound_to;    /* the last time */
    uint64_t changes_step;  /* the changes lapse once this step exists */
    uint64_t params_size, changes_size;
} root_record;

/* A step's table: its variables in name order, the offset of each, its filters (bloom.h), a
 * writer_record and run_records, the changes to the dataset's attributes, and last this. Release
 * 1.0.0 wrote no writer_record and no run_records. */
typedef struct step_record {
    uint64_t step;
    uint64_t variables, offsets_at;
    uint64_t data_bytes; /* of all steps so far */
    uint64_t changes_size;
    uint64_t changed_step;  /* the newest step so far that has changes, or NONE */
    uint64_t previous_step; /* the one before, or NONE if these changes hold every attribute */
    uint64_t chain_cost;    /* of reading the changes back to the last such step */
} step_record;

typedef struct writer_record {
    sw_fingerprint id; /* random */
    uint64_t mark_at;  /* where the file holds the id too, outside of any HDF5 object */
    uint64_t runs;
} writer_record;

/* Locates `count` checksums (checksums.h), of the chunks at addresses from `first` to `last`. */
typedef struct run_record {
    uint64_t first, last;
    uint64_t offset, count, checksum;
} run_record;

/* The bits of an sw_range's numbers, whose kind follows from the variable's type. */
typedef struct stored_range {
    uint64_t known, min, max;
} stored_range;

static inline stored_range range_store(const sw_range *range) {
    return (stored_range){range->known, range->min.as.uint64, range->max.as.uint64};
}

static inline sw_range range_load(stored_range stored, sw_type type) {
    sw_type kind = sw_type_describe(type)->number;
    if (!stored.known || !kind)
        return (sw_range){0};
    return (sw_range){true, {kind, {.uint64 = stored.min}}, {kind, {.uint64 = stored.max}}};
}

/* Followed by the name, the fill value, the shape, the number of the first row if it is joined,
 * with NAMED_TYPE the size of the type's name and then that, the attributes (changes.h), the
 * blocks, and the strings of each block: where each ends, as 64 bits, and then their bytes. A
 * record that holds strings counts as one more before its own, with zeros in their places.
 *
 * Attributes and strings are in the file for other programs too. But HDF5 keeps strings and large
 * attributes under no checksum, and can crash on damaged ones, so the engine reads only these. */
typedef struct variable_record {
    uint16_t name_size, fill_size;
    uint8_t type, layout, ndim, flags;
    uint64_t attributes_size, blocks;
    uint64_t raw_bytes, stored_bytes;
    stored_range range;
} variable_record;

enum {
    VARIABLE_DISPLACED = 1, /* see names.h */
    VARIABLE_HAS_FILL = 2,
    VARIABLE_TILED = 4,     /* each element is in exactly one block */
    VARIABLE_HAS_ERROR = 8, /* its floats were rounded; the bound follows the blocks, as a double */
    VARIABLE_JOINED = 16
};

/* How many strings the table has for each element. */
static inline uint64_t strings_per_element(sw_type type) {
    return sw_parts_of(type)->string_count + (holds_text(type) && !is_text(type));
}

/* Followed by the start and the count. */
typedef struct block_record {
    uint64_t rank;
    uint64_t copy; /* the number of the block's copy in COPIES_NAME, or NONE */
    uint64_t raw_bytes;
    uint64_t strings_at; /* from the end of the blocks */
    stored_range range;
} block_record;

_Static_assert(sizeof(root_record) == 56 && sizeof(step_record) == 64 &&
                   sizeof(variable_record) == 64 && sizeof(block_record) == 56 &&
                   sizeof(writer_record) == 32 && sizeof(run_record) == 40,
               "files hold these as they are");

#endif
