/* What an engine implements, and what the library offers to it.
 *
 * The rules of stepwell.h hold here too, except that no object or sw_error may be NULL, and that a
 * call which succeeds may have changed *error. The library validates every argument before it calls
 * an engine, and puts the dataset, the step and the rank in front of the engine's messages. What an
 * engine gets is borrowed for that call, unless said otherwise.
 *
 * Later releases may add members at the end of any struct that goes by pointer alone, and no such
 * struct lies inside another. An engine leaves those that it does not know as it finds them: zero,
 * where they are its to fill. But sw_charge and sw_column_put, whose memory is the engine's,
 * are final.
 */
#ifndef STEPWELL_ENGINE_H
#define STEPWELL_ENGINE_H

#include <stepwell.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Rises with each release that adds to this header. The library loads an engine of any number
 * from 3 to its own, and uses only what that engine's header had. */
#define SW_ENGINE_ABI 3

/* Describes a failure and returns `status`. A non-zero os_errno adds its text to the message. */
SW_API sw_status sw_fail(sw_error *error, sw_status status, int os_errno, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

typedef struct sw_quoted {
    char text[256];
} sw_quoted;

/* Makes a user's text safe for a message: quoted, escaped and shortened. It cannot fail. */
SW_API sw_quoted sw_quote(const char *text, size_t size);

/* Decodes the first character and returns its length in bytes, or 0 if the text is empty or does
 * not start with well-formed UTF-8. The locale plays no part in this or the next two functions. */
SW_API size_t sw_utf8_decode(const char *text, size_t size, uint32_t *character);

SW_API bool sw_utf8_valid(const char *text, size_t size);

/* Whether a whole name matches a pattern of *, ?, [a-z] and [!a-z]. A backslash makes the next
 * character literal, and so is a [ that is never closed. */
SW_API bool sw_glob_matches(const char *pattern, const char *name);

typedef enum sw_memory_kind {
    SW_MEMORY_BUFFERS = 0,
    SW_MEMORY_DEFINITIONS = 1,
    SW_MEMORY_STEP_METADATA = 2,
    SW_MEMORY_CACHES = 3,
    SW_MEMORY_QUEUE = 4
} sw_memory_kind;

/* Memory that an engine answers for. It starts as all zero, and only the library changes it. */
typedef struct sw_charge {
    struct sw_meter *meter;
    uint64_t bytes;
    sw_memory_kind kind;
} sw_charge;

/* Counts `bytes`, in place of the charge's earlier ones, in the sw_stats of the writer or reader
 * that has called the engine. Call it before allocating: past memory_limit it gives SW_E_MEMORY and
 * changes nothing. Lowering cannot fail, so `error` may then be NULL. Every charge must end at 0,
 * and one that leaves 0 on a thread of the engine's own counts nowhere. */
SW_API sw_status sw_set_charge(sw_charge *charge, sw_memory_kind kind, uint64_t bytes,
                               sw_error *error);

typedef enum sw_counter {
    SW_COUNT_DESCRIPTORS = 0,
    SW_COUNT_DISCARDED_STEPS = 1,
    SW_COUNT_IO_NANOSECONDS = 2,
    SW_COUNT_WAIT_NANOSECONDS = 3,
    SW_COUNT_COPY_NANOSECONDS = 4,
    SW_COUNT_COMPRESS_NANOSECONDS = 5,
    SW_COUNT_METADATA_NANOSECONDS = 6,
    SW_COUNT_SYNC_NANOSECONDS = 7 /* of time that is counted as IO too */
} sw_counter;

/* Adds to one of the other sw_stats of that writer or reader. Make it on the thread that has called
 * the engine, and not in array_close or blocks_close; or else it may count nowhere. */
SW_API void sw_add_to_counter(sw_counter counter, int64_t amount);

/* ---- The parts of a type ------------------------------------------------------------------------
 * The number of a type above SW_BYTES means nothing to another process: store its name instead. */

typedef struct sw_span {
    size_t offset, size;
} sw_span;

typedef struct sw_string_place {
    size_t offset;
    sw_type type; /* SW_STRING, SW_BYTES or a sequence */
} sw_string_place;

/* Values of one plain type, in the same place of every element: value (i, j) is at byte
 * offset + i * strides[0] + j * strides[1]. char(n), for one, is n of uint8. */
typedef struct sw_column {
    sw_type type;
    int ndim;
    size_t offset;
    uint64_t shape[SW_MAX_FIELD_DIMS], strides[SW_MAX_FIELD_DIMS];
} sw_column;

/* Two ways to take an element apart, both in the order of its fields and without its padding. */
typedef struct sw_parts {
    const sw_span *spans; /* the bytes that are values by themselves... */
    size_t span_count;
    const sw_string_place *strings; /* ...and each sw_string */
    size_t string_count;
    size_t span_bytes;

    const sw_column *columns; /* A plain type is its own one column. */
    size_t column_count;
    bool plain;
    int ndim;  /* the most of any column */
    int depth; /* of types within types */
} sw_parts;

/* Of a type that exists. */
static inline const sw_parts *sw_parts_of(sw_type type) {
    return sw_type_describe(type)->parts;
}

/* The sw_string number `index` among those of some elements that lie end to end. */
static inline sw_string *sw_string_at(const sw_type_info *type, const void *elements,
                                      size_t index) {
    const sw_parts *parts = type->parts;
    size_t element = parts->string_count == 1 ? index : index / parts->string_count;
    size_t offset = parts->strings[index - element * parts->string_count].offset;
    return (sw_string *)(void *)((char *)elements + element * type->size + offset);
}

/* Copies elements, with zeros for their padding. */
SW_API void sw_copy_elements(sw_type type, void *target, const void *source, size_t count);

/* ---- The communicator ------------------------------------------------------------------------
 * Engines talk to other ranks through this, so neither they nor the core link MPI. Its calls
 * fail with SW_E_COMM, which other ranks may not hear of; split also with SW_E_MEMORY. */

typedef struct sw_comm sw_comm;

#define SW_COMM_NONE (-1) /* as a colour: join no part */
#define SW_COMM_NODE (-2) /* as everybody's colour: one part for each node */

struct sw_comm {
    size_t struct_size;
    int rank, size;
    /* Messages between two ranks arrive in order, and hold less than 2 GiB. With `paced`, send
     * returns only once the receiver has asked, so that a long stream cannot pile up there. */
    sw_status (*send)(sw_comm *comm, int to, const void *data, size_t size, bool paced,
                      sw_error *error);
    sw_status (*receive)(sw_comm *comm, int from, void *data, size_t capacity, size_t *size,
                         sw_error *error);

    /* The rest is collective. */
    sw_status (*broadcast)(sw_comm *comm, int root, void *data, size_t size, sw_error *error);
    /* Replaces each value by its least over all ranks. */
    sw_status (*minimum)(sw_comm *comm, int64_t *values, int count, sw_error *error);
    /* The sum of `value` over the lower ranks, and over all. */
    sw_status (*sum)(sw_comm *comm, uint64_t value, uint64_t *before, uint64_t *total,
                     sw_error *error);
    /* Ranks of one colour form a new communicator, in their present order. *part is the caller's
     * to release, or NULL with SW_COMM_NONE. */
    sw_status (*split)(sw_comm *comm, int colour, sw_comm **part, sw_error *error);
    /* 64 bytes that all ranks, which must be on one node, share until release. At most once. They
     * are aligned for lock-free atomics, the only safe way to use them, and start undefined. */
    sw_status (*share)(sw_comm *comm, void **memory, sw_error *error);
    /* Frees the communicator. With `alone` it is local, and may leave MPI objects behind. */
    void (*release)(sw_comm *comm, bool alone);
};

/* Collective, as the functions of stepwell_mpi.h; NULL means serial. They take over `comm`, also on
 * failure, unless its struct_size is not set. */
SW_API sw_status sw_writer_open_on(sw_comm *comm, const char *path, sw_mode mode,
                                   const sw_options *options, sw_writer **writer, sw_error *error);
SW_API sw_status sw_reader_open_on(sw_comm *comm, const char *path, const sw_options *options,
                                   sw_reader **reader, sw_error *error);

/* For a language binding whose signal handlers only set a flag. While a stream's writer waits for
 * readers, the waiting thread of rank 0 calls `check` about once a second. True ends the wait as a
 * timeout would. There is one for the process, and NULL removes it. */
SW_API void sw_set_interrupt_check(bool (*check)(void));

/* Collective. If `status` is a failure on any rank, all get the lowest such rank's *error. */
SW_API sw_status sw_agree(sw_comm *comm, sw_status status, sw_error *error);

/* ---- Opening --------------------------------------------------------------------------------- */

typedef enum sw_sync_policy {
    SW_SYNC_NONE = 0,
    SW_SYNC_CLOSE = 1,
    SW_SYNC_STEP = 2
} sw_sync_policy;

typedef enum sw_io_path {
    SW_IO_AUTO = 0,
    SW_IO_CACHED = 1,
    SW_IO_WRITE_BEHIND = 2,
    SW_IO_DIRECT = 3
} sw_io_path;

/* The parameters in effect, fitted as the sw_engine declares. They are the same on all ranks. */
typedef struct sw_settings {
    const char *engine;
    uint64_t aggregators; /* 0: the engine's choice */
    uint64_t buffer_size;
    sw_sync_policy sync;
    bool restart; /* take back step restart_at and later */
    uint64_t restart_at;
    uint64_t read_threads;      /* 0: the library's choice */
    const char *engine_options; /* a JSON object that only the engine interprets */
    const char *json;           /* all the settings */

    /* These only tune for speed. An engine that ignores them leaves them out of its keys. */
    sw_io_path io_path;
    bool async;
    uint64_t commit_every;

    uint64_t memory_limit;                 /* 0: none */
    uint64_t max_shard_size, retain_steps; /* likewise, and always 0 without SW_CAN_ROLL */

    /* The part of memory_limit that data should fill, or UINT64_MAX. buffer_size is at most this,
     * unless the engine's fit_settings has raised it. */
    uint64_t data_limit;

    uint64_t write_threads;  /* 0: the engine's choice */
    bool inherits_retention; /* retain_steps was not given, so an append keeps the dataset's */
} sw_settings;

typedef enum sw_option_kind {
    SW_OPTION_WHOLE = 0,   /* a whole number, into a uint64_t */
    SW_OPTION_SIZE = 1,    /* bytes, such as "64MiB", into a uint64_t */
    SW_OPTION_SECONDS = 2, /* any number from 0, into a double */
    SW_OPTION_CHOICE = 3,  /* one of `choices`, whose index goes into a uint64_t */
    SW_OPTION_FLAG = 4,    /* into a bool */
    SW_OPTION_TEXT = 5     /* into an array of `most` chars, with its NUL */
} sw_option_kind;

/* One key of engine_options. It goes in arrays, so it is final. */
typedef struct sw_engine_option {
    const char *key;
    sw_option_kind kind;
    void *value;                /* left alone if the key is not given */
    const char *expected;       /* for a number, what an error asks for: "a size from 1KiB" */
    uint64_t least, most;       /* for a whole number or a size */
    const char *const *choices; /* ends with NULL */
} sw_engine_option;

/* Reads settings->engine_options by the rules of all other parameters. SW_E_PARAMETER names a bad
 * value, or a key that is not among the `count` options, of which there is at least one. */
SW_API sw_status sw_read_engine_options(const sw_settings *settings,
                                        const sw_engine_option *options, size_t count,
                                        sw_error *error);

/* It and all that it points to last until the writer is closed, and a reader's except `comm`. */
typedef struct sw_engine_setup {
    const char *path; /* absolute */
    sw_mode mode;
    const sw_settings *settings;
    sw_comm *comm; /* of one rank in a serial program */
    bool salvage;  /* as in sw_options */

    /* Set by a writing engine's open, alike on all ranks. */
    uint64_t first_step, lost_steps;
    /* For it to report the number of aggregators in effect, if it has such a thing. That changes
     * `settings`, so it comes before settings->json is stored. Local; make it on every rank. */
    sw_status (*set_aggregators)(void *context, uint64_t aggregators, sw_error *error);
    /* For it to report each attribute of the dataset that it appends to. */
    sw_status (*inherit)(void *context, const sw_attribute *attribute, sw_error *error);
    void *context;

    double timeout;      /* as in sw_options */
    bool set_aside;      /* likewise */
    const char *filters; /* likewise, but only during the open */

    /* Not NULL if the dataset is one of several parts, which then should share their descriptors
     * and caches. *shared starts as NULL, and is the engine's. The first part is closed last. */
    void **shared;
    uint64_t steps_before; /* in the earlier parts */

    /* As set_aggregators, for the retain_steps that an append has inherited. */
    sw_status (*set_retention)(void *context, uint64_t retain_steps, sw_error *error);
} sw_engine_setup;

/* ---- Writing --------------------------------------------------------------------------------- */

/* The numbers are those that the native format stores. */
typedef enum sw_codec {
    SW_CODEC_NONE = 0,
    SW_CODEC_ZLIB = 1,
    SW_CODEC_ZSTD = 2,
    SW_CODEC_LZ4 = 3,
    SW_CODEC_JPEG = 4
} sw_codec;

typedef struct sw_compression {
    sw_codec codec;
    int level; /* or JPEG's quality */
    bool shuffle, predict;
    uint64_t chunk_size;          /* a power of two; 0: the engine's choice */
    double error, relative_error; /* 0: none. An engine goes by the put's `error` instead */
} sw_compression;

/* Elements in memory: element (i, j) is at data + i * strides[0] + j * strides[1]. */
typedef struct sw_view {
    const char *data;
    size_t element_size;
    int ndim;
    const uint64_t *count;
    const int64_t *strides;
    uint64_t elements;
    bool contiguous; /* row-major, with no holes */
} sw_view;

/* Copies `count` elements, from number `first` on in row-major order, into `target`. */
SW_API void sw_view_copy(const sw_view *view, uint64_t first, uint64_t count, void *target);

/* Where element number `index` is. */
SW_API const char *sw_view_element(const sw_view *view, uint64_t index);

/* Widens `range`, which may start as all zero, to hold `count` elements. They need not be aligned.
 * A type with no order changes nothing. */
SW_API void sw_range_add(sw_range *range, sw_type type, const void *data, size_t count);

/* Widens `range` to hold `other`. */
SW_API void sw_range_merge(sw_range *range, const sw_range *other);

/* Adds a block to a checksum of boxes that starts at 0. In any order, it ends as SW_TILED if every
 * element of `shape` is in exactly one of them. */
#define SW_TILED 1
SW_API uint64_t sw_tiling_add(uint64_t sum, int ndim, const uint64_t *shape, const uint64_t *start,
                              const uint64_t *count);

typedef struct sw_engine_put {
    sw_string name; /* also ends in a NUL */
    sw_type type;
    sw_layout layout;
    const uint64_t *shape, *start; /* of view->ndim; zeros with SW_LOCAL */
    const void *fill;              /* one element, or NULL */
    bool whole;                    /* the block is all of a global array */
    const sw_compression *compression;
    const sw_view *view;
    bool ends; /* its definition has no attributes and ends with it, so no update will follow */
    uint64_t first_row; /* as in sw_definition. With SW_JOINED, start and shape[0] mean nothing */

    /* How far the engine may move each value: 0 unless the compression asks for it, and the block
     * is an array of floats. If it moves any, readers must be told the sum of these two. */
    double error;
    double earlier_error; /* the `error` of sw_block */
    sw_string jpeg;       /* the file that `view` was decoded from; or empty */
    /* With an `error`: numbers that stand for a missing value. No float may move from or to one. */
    const double *marks;
    size_t mark_count;

    /* Only for `put_stored`: sw_store_reader's blocks, whose last block is to be copied. */
    void *stored;
    bool grows; /* only with SW_CAN_GROW: `shape` enlarges that of the name's puts in this step */
} sw_engine_put;

/* With SW_CAN_CORRECT, a correction comes as a variable whose name starts with this. The engine
 * stores it as any other, and must keep a reader that knows no corrections from opening the data.
 */
#define SW_CORRECTION_PREFIX "\xf4\x8f\xbf\xbfstepwell."

static inline bool sw_is_correction(const char *name) {
    return name[0] == SW_CORRECTION_PREFIX[0] &&
           strncmp(name, SW_CORRECTION_PREFIX, sizeof SW_CORRECTION_PREFIX - 1) == 0;
}

/* One column of a put, as a put of its own: the column's axes follow the block's, and it is never
 * lossy. It points into itself. */
typedef struct sw_column_put {
    sw_engine_put put;
    sw_view view;
    sw_compression compression;
    uint64_t shape[SW_MAX_DIMS], start[SW_MAX_DIMS], count[SW_MAX_DIMS];
    int64_t strides[SW_MAX_DIMS];
} sw_column_put;

/* Gives `put` itself for a plain type, and otherwise fills *room and points into that. */
SW_API const sw_engine_put *sw_put_of_column(const sw_engine_put *put, size_t column,
                                             sw_column_put *room);

/* Rounds `count` of a put's elements in place, within its `error`, so that their low bits are zeros
 * for a codec to remove. What cannot be rounded stays as it is. */
SW_API void sw_round_values(const sw_engine_put *put, void *values, size_t count);

typedef enum sw_definition_state {
    SW_DEFINITION_LIVE = 0, /* it outlives the step; reported after the step's puts */
    SW_DEFINITION_ENDS = 1, /* it is undefined at this point of the step */
    SW_DEFINITION_ENDED = 2 /* it was undefined earlier; reported before the step's puts */
} sw_definition_state;

/* An update: changes to the attributes of one definition on one rank, or to the dataset's. It
 * counts only if the step commits; changes that outlive a failed step are reported again. */
typedef struct sw_engine_attributes {
    sw_string owner; /* the variable's name; empty for the dataset */
    sw_definition_state state;
    bool known;                         /* a committed step has reported this definition as live */
    const sw_attribute *const *changes; /* sorted by name; type 0 removes one */
    size_t count;

    /* For the agreement: which steps the definition can have described, and which of its values
     * from earlier steps it no longer has. */
    uint64_t since;
    sw_string released;
} sw_engine_attributes;

typedef enum sw_call {
    SW_CALL_END_STEP = 0, /* a cancelled step is one that ends with a failure */
    SW_CALL_SYNC = 1,
    SW_CALL_CLOSE = 2
} sw_call;

typedef struct sw_agreement sw_agreement;

/* One collective call. Ranks may arrive with different calls, which fails them all. */
typedef struct sw_round {
    sw_call call;
    const sw_error *failure; /* why this rank cannot take part, or NULL */

    /* Set by the engine, alike on all ranks. */
    bool closed; /* some rank's call was SW_CALL_CLOSE, so there will be no other round */
    bool broken; /* no later step can commit */
    uint64_t
        rejected_attribute; /* by which the agreement names an attribute that ranks differed on */

    /* For the agreement, after a failed round in which some rank was closing; or NULL. It takes
     * back what the failure undid, and gives the agreement the changes to attributes that are left.
     */
    sw_status (*restate)(void *context, sw_agreement *agreement, uint64_t rejected_attribute,
                         sw_error *error);
    void *context;
} sw_round;

/* Collective. The way to start a round: fails on all ranks if one has a failure or their calls
 * differ, and sets round->closed. */
SW_API sw_status sw_round_agree(sw_comm *comm, sw_round *round, sw_error *error);

typedef struct sw_writer_ops {
    size_t struct_size;
    /* Collective, with the same result on all ranks. A failure leaves nothing to free. */
    sw_status (*open)(sw_engine_setup *setup, void **writer, sw_error *error);
    /* SW_E_FULL, SW_E_ARGUMENT and SW_E_UNSUPPORTED must change nothing; others fail the step. */
    sw_status (*put)(void *writer, const sw_engine_put *put, sw_error *error);
    /* Comes inside a step, or just before closing. A failure fails the round. */
    sw_status (*attributes)(void *writer, const sw_engine_attributes *update, sw_error *error);
    sw_status (*flush)(void *writer, sw_error *error); /* may be NULL */
    /* Collective, with the same result on all ranks. If it fails, so does the open step. */
    sw_status (*round)(void *writer, sw_round *round, sw_error *error);
    /* Collective after the closing round; with `alone`, local and without touching storage. */
    void (*free)(void *writer, bool alone);
    /* As sw_first_row. If it is NULL, the library refuses puts with SW_JOINED. */
    sw_status (*first_row)(void *writer, const char *name, uint64_t *row, sw_error *error);
    /* As `put`, for sw_put_stored: the view has no data. It is sw_store_put, or NULL. */
    sw_status (*put_stored)(void *writer, const sw_engine_put *put, sw_error *error);
} sw_writer_ops;

/* ---- Reading ---------------------------------------------------------------------------------
 * The library turns a selection into regions of blocks, and finds and fills the gaps. */

typedef enum sw_writer_state {
    SW_WRITER_ACTIVE = 0,
    SW_WRITER_CLOSED = 1,
    SW_WRITER_GONE = 2
} sw_writer_state;

/* Which blocks are wanted. An engine may give more, but none before `first`. */
typedef struct sw_block_filter {
    uint64_t first;
    const uint64_t *start, *count; /* those that touch this box, unless NULL */
    const sw_range *values;        /* those whose range meets this one, unless NULL */
    uint64_t *passed_over; /* unless NULL, counts the blocks that were looked at and not given */
} sw_block_filter;

typedef struct sw_plan sw_plan;

/* Elements start + i * stride of a block, counted from its own origin, and where they go: element
 * (i, j) to target + i * target_strides[0] + j * target_strides[1]. No count is 0.
 *
 * Strings take two passes over a target of sw_string. The first sets each size. The second, with
 * `text`, copies a string's bytes to where data points if the size there is its own. */
typedef struct sw_region {
    const uint64_t *start, *count, *stride;
    char *target;
    const uint64_t *target_strides;
    bool text;
    /* NULL without SW_CAN_PLAN. The store's reader may add the region to this, and leave the
     * reading to the library, which does that later and on several threads. */
    sw_plan *plan;
} sw_region;

/* The steps first + i * stride, for i < count. Neither count nor stride is 0. */
typedef struct sw_interval {
    uint64_t first, count, stride;
} sw_interval;

/* Returns whether to go on. */
typedef bool (*sw_interval_visitor)(void *context, sw_interval steps);

typedef struct sw_reader_ops {
    size_t struct_size;
    /* Collective, with the same result on all ranks; SW_E_NO_DATASET if nothing is there yet. */
    sw_status (*open)(const sw_engine_setup *setup, void **reader, sw_error *error);
    void (*close)(void *reader);
    uint64_t (*step_count)(const void *reader);
    /* Needed, and called, only with SW_CAN_FOLLOW. */
    sw_status (*refresh)(void *reader, sw_writer_state *state, sw_error *error);
    sw_status (*describe)(void *reader, sw_dataset_info *info, char **params, sw_error *error);
    /* Visits in any order. Only here can `step` be SW_NEWEST. */
    sw_status (*attributes)(void *reader, uint64_t step, sw_attribute_visitor visit, void *context,
                            sw_error *error);
    sw_status (*variable_count)(void *reader, uint64_t step, uint64_t *count, sw_error *error);

    /* By name, or if that is NULL by index; else SW_E_NO_VARIABLE. *array owns what *info points
     * to. info->range is that of all blocks together, from which the library finds the array's. */
    sw_status (*array_open)(void *reader, uint64_t step, const char *name, uint64_t index,
                            void **array, sw_array_info *info, sw_error *error);
    void (*array_close)(void *array);
    sw_status (*array_attributes)(void *array, sw_attribute_visitor visit, void *context,
                                  sw_error *error);

    /* Later blocks overwrite earlier ones. The filter lasts until blocks_close. */
    sw_status (*blocks_open)(void *array, const sw_block_filter *filter, void **blocks,
                             sw_error *error);
    sw_status (*blocks_next)(void *blocks, const sw_block_info **block, sw_error *error);
    /* Reads from the block that blocks_next gave last. */
    sw_status (*blocks_read)(void *blocks, const sw_region *region, sw_error *error);
    void (*blocks_close)(void *blocks);

    /* An index of names, over the steps before `end`. If these are NULL, the library looks through
     * the steps itself. newest_step fails with SW_E_NO_VARIABLE. */
    sw_status (*newest_step)(void *reader, const char *name, uint64_t end, uint64_t *step,
                             sw_error *error);
    /* Visits, in order, the steps from `from` on that hold the name. */
    sw_status (*visit_steps)(void *reader, const char *name, uint64_t from, uint64_t end,
                             sw_interval_visitor visit, void *context, sw_error *error);
    sw_status (*names_open)(void *reader, const char *prefix, uint64_t end, void **names,
                            sw_error *error);
    sw_status (*names_next)(void *names, const char **name, sw_error *error);
    void (*names_close)(void *names);

    /* Any of these may be NULL. They check stored bytes that reads would pass over or mend: those
     * of one step, those of no step, and all of the block that blocks_next gave last. */
    sw_status (*verify_step)(void *reader, uint64_t step, sw_error *error);
    sw_status (*verify_files)(void *reader, sw_error *error);
    sw_status (*verify_block)(void *blocks, sw_error *error);

    /* As sw_first_step; may be NULL. The library refuses earlier steps by itself. */
    uint64_t (*first_step)(const void *reader);

    /* All of sw_wait_step; needed without SW_CAN_SEEK. If NULL, the library polls. */
    sw_status (*wait)(void *reader, uint64_t step, double timeout, sw_error *error);

    /* As sw_step_fingerprint, which without it gives SW_E_UNSUPPORTED. `step` is SW_NEWEST only if
     * there is no step. */
    sw_status (*fingerprint)(void *reader, uint64_t step, sw_fingerprint *fingerprint,
                             sw_error *error);

    /* As sw_attribute_changes, in any order; may be NULL. If it cannot tell, it leaves *known false
     * and visits nothing. */
    sw_status (*attribute_changes)(void *reader, const char *name, uint64_t since, uint64_t step,
                                   bool *known, sw_attribute_visitor visit, void *context,
                                   sw_error *error);

    /* As sw_used_rows; NULL if the engine joins no rows. */
    sw_status (*used_rows)(void *reader, uint64_t *step, sw_row_end_visitor visit, void *context,
                           sw_error *error);

    /* Needed only if a block is `jpeg`: a chunk that the block which blocks_next gave last has.
     * *file lasts until the next call on `blocks`. */
    sw_status (*blocks_jpeg)(void *blocks, uint64_t chunk, sw_string *file, sw_error *error);

    /* For an engine that keeps the columns of a type apart, unless that is plain. It turns to one
     * of the block that blocks_next gave last, which blocks_read then reads as in sw_put_of_column.
     * *column lasts until the next call. If this is NULL, blocks_read reads whole elements: their
     * spans in the first pass, and every sw_string in both. */
    sw_status (*blocks_column)(void *blocks, size_t index, const sw_block_info **column,
                               sw_error *error);

    /* As sw_names_step. If it is NULL, the library looks each name up. */
    uint64_t (*names_step)(const void *names);
    /* Needed with SW_CAN_CORRECT: whether a step so far may have a correction. It is asked often.
     */
    bool (*has_corrections)(const void *reader);
    /* The blocks of sw_store_reader that these stand for, if their chunks may be copied; or NULL.
     */
    void *(*blocks_stored)(void *blocks);
    /* Visits, in order, the dropped steps in which a name can still be opened; or, if that is NULL,
     * those of each such name. names_open lists these names too. May be NULL. */
    sw_status (*visit_kept)(void *reader, const char *name, sw_interval_visitor visit,
                            void *context, sw_error *error);

    /* For an engine with `wait`; either may be NULL. The first is as that, but goes on to the
     * newest step if it is later. The second is sw_release_step. */
    sw_status (*wait_latest)(void *reader, uint64_t step, double timeout, sw_error *error);
    void (*release_step)(void *reader);

    /* Whether a step that counts still lacks bytes which are likely to come, so that sw_wait_step
     * waits on. May be NULL. */
    bool (*is_on_its_way)(void *reader, uint64_t step);
} sw_reader_ops;

/* ---- The engine table ------------------------------------------------------------------------ */

enum {
    SW_CAN_FLUSH = 1,  /* writes data out in mid-step, so a step may exceed the buffer */
    SW_CAN_SEEK = 2,   /* reads steps in any order */
    SW_CAN_APPEND = 4, /* takes SW_APPEND and restart_at */
    SW_CAN_FOLLOW = 8, /* is readable while it is written */
    SW_CAN_PLAN = 16,  /* its blocks_read is sw_store_reader's, or passes a region on and no more */
    SW_CAN_ROLL = 32,  /* takes max_shard_size and retain_steps */
    SW_CAN_NAME = 64,  /* takes the types above SW_BYTES, which it keeps by their names */
    SW_CAN_CORRECT = 128, /* takes the variables of SW_CORRECTION_PREFIX */
    SW_CAN_GROW = 256     /* takes a put that `grows`, as sw_agreement_put and the store do */
};

/* An engine's answer to whether the data at a path is its own. */
typedef enum sw_recognition {
    SW_NOT_MINE = 0,
    SW_MINE = 1,
    SW_NOT_YET = 2,   /* what is there may be how its writer starts, such as an empty file */
    SW_UNREADABLE = 3 /* it may be, but cannot be read; the engine's open would say why */
} sw_recognition;

/* What a look at the files tells of their writer. A higher value tells more. */
typedef enum sw_writer_sign {
    SW_SIGN_NONE = 0,     /* the locks show that there is none */
    SW_SIGN_UNTESTED = 1, /* locks cannot be tested, and nothing else shows one */
    SW_SIGN_UNCLOSED = 2, /* one has left its mark, and may be alive */
    SW_SIGN_ALIVE = 3
} sw_writer_sign;

typedef struct sw_engine {
    uint32_t abi; /* SW_ENGINE_ABI */
    uint32_t capabilities;
    const char *name;
    const sw_writer_ops *writer; /* either may be NULL */
    const sw_reader_ops *reader;

    /* Any of the rest may be NULL. The functions are local, and may run on any thread. */

    /* Which it uses of the keys aggregators, buffer_size, sync, io_path, async, commit_every,
     * compression, variables and write_threads. The others take their defaults. The list ends with
     * NULL; without a list, the engine uses them all. */
    const char *const *keys;
    /* Changes numbers and flags in *settings to those that the engine will go by. They start as
     * `asked`, except that buffer_size is lowered to data_limit. All ranks must get one result. */
    void (*fit_settings)(const sw_settings *asked, sw_settings *settings);
    /* The same for `compression`, each rule of `variables`, and a definition's own. */
    void (*fit_compression)(sw_compression *compression);
    /* Looks at a path for a reader, on rank 0, and changes nothing. A plug-in is asked only if the
     * parameters name it, but then first; with SW_MINE it reads whatever other engines would say.
     */
    sw_recognition (*recognise)(const char *path);

    /* These count only for the library's own engines, which it knows without their being named. */

    /* The endings of a path, such as ".h5", that choose it for a writer. It ends with NULL. */
    const char *const *extensions;
    /* Runs before any engine's writer opens. It removes what a dead writer of this one has left. */
    void (*remove_stale)(const char *path);
    /* As sw_find_writer, for the kind of file or folder that this engine writes. */
    sw_writer_sign (*find_writer)(const char *path);
    /* The message for when it has no writer or reader, and no plug-in of its name supplies them. */
    const char *unavailable;
} sw_engine;

/* The name of the library's engine that recognises the data at a path, or NULL.
 * Native datasets are "flush". Local. */
SW_API const char *sw_recognise(const char *path);

/* Looks for a writer of the data at a path, even if that is damaged or is being replaced. Local. */
SW_API sw_writer_sign sw_find_writer(const char *path);

/* The name of the library's engine that a path's extension stands for, in any case; or NULL. */
SW_API const char *sw_engine_for_extension(const char *path);

/* Reads the IOs of ADIOS2's XML or YAML file as a JSON object. By its name, each has a value for
 * the parameter `adios2`, or a string that says what is wrong with it. Release *json with free; it
 * is NULL if the file is JSON. SW_E_PARAMETER if it cannot be read or parsed. Local. */
SW_API sw_status sw_read_adios2_file(const char *path, char **json, sw_error *error);

/* A plug-in is a shared object NAME.so that defines this. */
SW_API extern const sw_engine sw_engine_plugin;

/* ---- Agreement between ranks -------------------------------------------------------------------
 * The rules of stepwell.h for what ranks put and set in a step, and the round that brings all ranks
 * to one result. It is for an engine that keeps the data itself; the native store has one inside.
 * The functions are those of sw_writer_ops, and as collective. A put's values are read only if it
 * is of the whole variable and there are other ranks to compare it with. */

/* It keeps `setup`, whose first_step may be set later. */
SW_API sw_status sw_agreement_open(const sw_engine_setup *setup, sw_agreement **agreement,
                                   sw_error *error);
SW_API sw_status sw_agreement_put(sw_agreement *agreement, const sw_engine_put *put,
                                  sw_error *error);
SW_API sw_status sw_agreement_attributes(sw_agreement *agreement,
                                         const sw_engine_attributes *update, sw_error *error);
SW_API sw_status sw_agreement_round(sw_agreement *agreement, sw_round *round, sw_error *error);
SW_API sw_status sw_agreement_first_row(sw_agreement *agreement, const char *name, uint64_t *row,
                                        sw_error *error);
SW_API void sw_agreement_free(sw_agreement *agreement, bool alone); /* accepts NULL */

/* How an engine learns what the ranks have agreed on. Rank 0 makes these calls inside
 * sw_agreement_round, and a failure of any fails the round on all ranks. Any may be NULL. */
typedef struct sw_observer {
    size_t struct_size;
    void *context;
    /* Each variable of the step, in name order, with all its attributes. *info says nothing of its
     * blocks or its range. The round may yet fail. */
    sw_status (*variable)(void *context, const sw_array_info *info, const sw_attributes *attributes,
                          sw_error *error);
    /* The last act of a round that nothing else has failed. `changes` are those to the dataset's
     * attributes; type 0 removes one. After a failure here no later step can commit. */
    sw_status (*commit)(void *context, sw_call call, const sw_attributes *changes, sw_error *error);
    /* Before that: all of the dataset's attributes, if a rank has updated them. Only at the close
     * do they include those of SW_LATE_PREFIX. */
    sw_status (*dataset)(void *context, const sw_attributes *attributes, sw_error *error);
    /* Where the rows of a joined variable end in the committed steps, for a name that the agreement
     * does not remember. Without it, a name that has been idle may start at 0 again. */
    sw_status (*rows)(void *context, const char *name, uint64_t *end, sw_error *error);
    /* The newest committed step that holds a name, or SW_E_NO_VARIABLE. Without it, a correction of
     * an unknown name is not refused. */
    sw_status (*newest_step)(void *context, const char *name, uint64_t *step, sw_error *error);
} sw_observer;

/* Local. It copies *observer, whose context must outlive the last round. */
SW_API void sw_agreement_observe(sw_agreement *agreement, const sw_observer *observer);

/* ---- The native store ------------------------------------------------------------------------
 * The writer and reader of the native format, for engines to build on. The functions are those of
 * sw_writer_ops, and as collective. A put may be a changed copy. Of the other structs pass on the
 * library's own, by which a later release knows the engine's ABI. */

typedef enum sw_store_policy {
    SW_STORE_FLUSH = 0, /* write data out whenever that helps */
    SW_STORE_HOLD = 1   /* keep the step in the buffer, and refuse what does not fit */
} sw_store_policy;

SW_API sw_status sw_store_open(sw_engine_setup *setup, sw_store_policy policy, void **store,
                               sw_error *error);
SW_API sw_status sw_store_put(void *store, const sw_engine_put *put, sw_error *error);
SW_API sw_status sw_store_attributes(void *store, const sw_engine_attributes *update,
                                     sw_error *error);
SW_API sw_status sw_store_flush(void *store, sw_error *error);
SW_API sw_status sw_store_round(void *store, sw_round *round, sw_error *error);
SW_API void sw_store_free(void *store, bool alone);
SW_API sw_status sw_store_first_row(void *store, const char *name, uint64_t *row, sw_error *error);

/* Whether a file of this name, in a native dataset's folder, is the dataset's own. Local. */
SW_API bool sw_store_owns_file(const char *name);

/* As sw_engine.recognise: SW_MINE for a native dataset. */
SW_API sw_recognition sw_store_recognise(const char *path);

/* As sw_find_writer, for a native dataset. */
SW_API sw_writer_sign sw_store_find_writer(const char *path);

/* Reads what SW_STORE_FLUSH and SW_STORE_HOLD wrote. */
SW_API extern const sw_reader_ops sw_store_reader;

#ifdef __cplusplus
}
#endif
#endif
