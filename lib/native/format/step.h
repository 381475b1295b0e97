/* A step's record in the catalog, and its entry in the step index. Writing the entry commits it. */
#ifndef SWI_STEP_H
#define SWI_STEP_H

#include "chunk/ref.h"
#include "kernels/kernels.h"

typedef struct swi_entry {
    uint64_t offset;
    uint32_t size, epoch;
    uint64_t record_checksum, checksum;
} swi_entry;
_Static_assert(sizeof(swi_entry) == 32, "entries are stored as they are");

/* The step number is in the seed, so an entry is valid only in its own place. */
static inline uint64_t swi_entry_checksum(const swi_entry *entry, uint64_t seed, uint64_t step) {
    return swi_hash((sw_string){(const char *)entry, offsetof(swi_entry, checksum)}, seed ^ step);
}

static inline swi_entry swi_entry_for(swi_ref record, uint32_t epoch, uint64_t seed,
                                      uint64_t step) {
    swi_entry entry = {record.offset, (uint32_t)record.size, epoch, record.checksum, 0};
    entry.checksum = swi_entry_checksum(&entry, seed, step);
    return entry;
}

static inline swi_ref swi_entry_record(const swi_entry *entry) {
    return (swi_ref){entry->offset, entry->size, entry->record_checksum};
}

/* A frame comes just before each record, so that a scan can find the steps without their index. */
#define SWI_FRAME_MARKER 0x50545389U
#define SWI_ASIDE_MARKER 0x41545389U /* replaces it when an append sets the step aside */
typedef struct swi_frame {
    uint32_t marker, size;
    uint64_t checksum;
} swi_frame;

typedef struct swi_step {
    uint64_t number;
    uint64_t same_since; /* the first step of its streak: steps with the same names, joined alike */
    swi_ref attributes;  /* the dataset's */
    sw_string shard_ends; /* a varint for each shard: its size once this step was in it */
    uint64_t variables;
    sw_string root;    /* of the table of variables */
    uint64_t floor;    /* no step from this one on refers to the catalog before this offset */
    uint64_t previous; /* the checksum of the entry before; no reader uses it */
} swi_step;

static inline void swi_add_step(swi_bytes *bytes, const swi_step *step) {
    swi_add_varint(bytes, step->number);
    swi_add_varint(bytes, step->number - step->same_since);
    swi_add_ref(bytes, step->attributes);
    swi_add_blob(bytes, step->shard_ends);
    swi_add_varint(bytes, step->variables);
    swi_add_blob(bytes, step->root);
    swi_add_varint(bytes, step->floor);
    swi_add_u64(bytes, step->previous);
}

static inline bool swi_parse_step(sw_string record, swi_step *step) {
    swi_parser parser = swi_parse(record);
    step->number = swi_take_varint(&parser);
    step->same_since = step->number - swi_take_at_most(&parser, step->number);
    step->attributes = swi_take_ref(&parser);
    step->shard_ends = swi_take_blob(&parser);
    step->variables = swi_take_at_most(&parser, INT64_MAX);
    step->root = swi_take_blob(&parser);
    step->floor = swi_take_at_most(&parser, INT64_MAX);
    return !parser.failed;
}

#endif
