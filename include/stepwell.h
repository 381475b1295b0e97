/* Stepwell: streaming, self-describing scientific I/O.
 *
 * A dataset is a sequence of steps. A step holds named variables: typed N-dimensional arrays, put
 * together from the blocks that ranks wrote. Type and shape belong to the pair (name, step).
 *
 * Rules for every call, which the comments below do not repeat:
 * - It takes its object, its inputs, its outputs, and last an sw_error, which may be NULL.
 * - It returns SW_OK and leaves *error alone, or the reason for failure and describes it there.
 *   Any call can give SW_E_ARGUMENT or SW_E_MEMORY. One that touches storage can give SW_E_IO or
 *   SW_E_CORRUPT, one that involves other ranks SW_E_COMM, and one that waits for a stream's other
 *   side SW_E_TIMEOUT. What an engine cannot do, such as a series on a stream, gives
 *   SW_E_UNSUPPORTED. A comment names the other reasons.
 * - It is local to the calling rank unless its comment says "collective".
 * - It borrows its arguments only until it returns. What it opens is the caller's to close; a
 *   failure opens nothing. If it returns no status, it accepts NULL for its object.
 * - Arrays are row-major, in the host's byte order. A size is in bytes, and a count in elements.
 *
 * Later releases may add values to enums, and members at the end of two kinds of struct:
 * - those that start with struct_size. Initialise one with SW_SIZED, which also zeroes the rest;
 *   zero always means the default;
 * - those that only the library makes: sw_type_info, sw_writer_info, sw_array_info, sw_block_info,
 *   sw_param_help and sw_damage.
 * The other structs are plain values, and final.
 *
 * A writer belongs to one thread at a time. A reader, and its arrays and series, may be shared by
 * threads and used after fork, though a forked child cannot receive from a stream. The library
 * never prints or aborts. For the whole process it keeps only a list of its locks, which a forked
 * child lets go of; a list of the restarts that parameter files have asked for; the types that were
 * made; and the threads that help with large reads and with compression, which end with the last
 * reader or writer.
 */
#ifndef STEPWELL_H
#define STEPWELL_H

#include <float.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SW_API __attribute__((visibility("default")))

/* Starts an initialiser: sw_block rows = {SW_SIZED(sw_block), .ndim = 2, ...}; */
#define SW_SIZED(type) .struct_size = sizeof(type)

#define SW_MAX_DIMS 32
#define SW_MAX_NAME 4096                 /* bytes in the name of a variable or an attribute */
#define SW_MAX_JOINED 1024               /* joined variables in one step */
#define SW_MAX_FILL 4096                 /* bytes in a fill value */
#define SW_MAX_ELEMENT ((size_t)1 << 20) /* bytes in a record, or in a string of fixed length */
#define SW_MAX_FIELD_DIMS 8              /* of the array fields around any one value in a record */
#define SW_MAX_TYPE_NAME 60000 /* bytes in the name of a type, which spells out all of it */
/* Bytes in all the attributes of one variable, or of the dataset. */
#define SW_MAX_ATTRIBUTE_BYTES ((size_t)1 << 26)
/* Starts the names of the dataset's attributes that hold late attributes: changes to a variable's
 * attributes that came after the last step that holds it. Their values are not for programs to
 * read. */
#define SW_LATE_PREFIX "stepwell.late."

/* An attribute, true or 1, by which a variable's last value outlives its step under retain_steps,
 * as that of a variable does which is still defined. See sw_first_step. */
#define SW_KEEP "stepwell.keep"

/* The release of this header. A program built with it runs on that library or any later one. */
#define SW_VERSION_MAJOR 1
#define SW_VERSION_MINOR 0
#define SW_VERSION_PATCH 0

/* The release of the library that is running, as a static "major.minor.patch". */
SW_API const char *sw_version(void);

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef enum sw_status {
    SW_OK = 0,
    SW_E_ARGUMENT = 1,     /* a bad name, shape or buffer size, or input past a limit */
    SW_E_BOUNDS = 2,       /* a block or a selection reaches outside its array */
    SW_E_TYPE = 3,         /* the buffer's type is not the variable's */
    SW_E_ORDER = 4,        /* a call out of order, such as a put outside a step */
    SW_E_STALE = 5,        /* a handle that was undefined, or is another writer's */
    SW_E_PARAMETER = 6,    /* a bad parameter or parameter file */
    SW_E_NO_DATASET = 7,   /* nothing is at the path */
    SW_E_NO_STEP = 8,      /* the step is not in the dataset */
    SW_E_NO_VARIABLE = 9,  /* the name is not in the step or the dataset, or is not defined */
    SW_E_EXISTS = 10,      /* the path is taken */
    SW_E_LOCKED = 11,      /* another writer has the dataset open */
    SW_E_FULL = 12,        /* the put does not fit the engine's buffer */
    SW_E_MISMATCH = 13,    /* ranks, puts or steps disagree where they must agree */
    SW_E_CANCELLED = 14,   /* another rank cancelled the step */
    SW_E_GAP = 15,         /* nobody wrote part of the selection, and there is no fill value */
    SW_E_UNSUPPORTED = 16, /* the engine, or this version of the library, cannot do it */
    SW_E_CORRUPT = 17,     /* stored bytes are damaged or missing */
    SW_E_IO = 18,          /* a system call failed; see os_errno */
    SW_E_MEMORY = 19,      /* an allocation failed, or memory_limit is reached */
    SW_E_COMM = 20,        /* MPI failed */
    SW_E_TIMEOUT = 21,     /* the step or the dataset is not there yet */
    SW_E_CLOSED = 22,      /* the writer closed the dataset before that step */
    SW_E_WRITER_GONE = 23, /* the writer ended without closing */
    SW_E_REWOUND = 24,     /* a writer took back or replaced steps that this reader had seen */
    SW_E_DROPPED = 25      /* the step was there, but is too old to be kept; see sw_first_step */
} sw_status;

/* Owned by the caller. The message is one line of UTF-8; names in it are escaped and shortened. */
typedef struct sw_error {
    sw_status status;
    int os_errno; /* 0 unless a system call was the cause */
    int rank;     /* where it happened, or -1 in a serial program */
    char message[1012];
} sw_error;

/* ---- Values ---------------------------------------------------------------------------------- */

/* One of these, or a type that was made: see sw_type_named. */
typedef enum sw_type {
    SW_BOOL = 1, /* one byte; any but 0 is true */
    SW_INT8 = 2,
    SW_INT16 = 3,
    SW_INT32 = 4,
    SW_INT64 = 5,
    SW_UINT8 = 6,
    SW_UINT16 = 7,
    SW_UINT32 = 8,
    SW_UINT64 = 9,
    SW_FLOAT16 = 10, /* IEEE binary16 */
    SW_FLOAT32 = 11,
    SW_FLOAT64 = 12,
    SW_COMPLEX64 = 13,
    SW_COMPLEX128 = 14,
    SW_STRING = 15, /* UTF-8 of any length; an element in memory is an sw_string */
    SW_BYTES = 16,  /* the same, with any bytes */
    SW_BFLOAT16 = 17,
    SW_FLOAT80 = 18, /* x86's long double, in 16 bytes */
    SW_QUAD = 19,    /* IEEE binary128 */
    SW_COMPLEX160 = 20,
    SW_COMPLEX_QUAD = 21,
    SW_LAST_TYPE = INT32_MAX /* no type; it makes room for those that are made */
} sw_type;

#if LDBL_MANT_DIG == 64
#define SW_LONG_DOUBLE SW_FLOAT80
#define SW_COMPLEX_LONG_DOUBLE SW_COMPLEX160
#elif LDBL_MANT_DIG == 113
#define SW_LONG_DOUBLE SW_QUAD
#define SW_COMPLEX_LONG_DOUBLE SW_COMPLEX_QUAD
#endif

/* One element of SW_STRING, SW_BYTES or a sequence. It may hold NULs and needs no terminator. */
typedef struct sw_string {
    const char *data;
    size_t size;
} sw_string;

/* Bytes of one element in memory, or 0 for an unknown type. */
SW_API size_t sw_type_size(sw_type type);

/* A static "float64", "{id: int64, name: string}" and so on, or NULL for an unknown type. */
SW_API const char *sw_type_name(sw_type type);

typedef enum sw_layout {
    SW_GLOBAL = 0, /* blocks are parts of one array; with no dimensions, a scalar */
    SW_LOCAL = 1,  /* blocks stand alone, each with its own count, and are read one by one */
    /* Blocks are rows, which the commit lays end to end on axis 0: by rank, and then in the order
     * put. Readers see a global array. Rows are numbered on from the last step that joined any;
     * under retain_steps, a name that no kept step has may skip ahead. */
    SW_JOINED = 2
} sw_layout;

/* Any real element, exactly. type is SW_INT64, SW_UINT64 or SW_FLOAT64. */
typedef struct sw_number {
    sw_type type;
    union {
        int64_t int64;
        uint64_t uint64;
        double float64;
    } as;
} sw_number;

/* The least and greatest value, NaN and SW_NAT aside. Not known for a type whose `number` is 0, nor
 * where there is no value. */
typedef struct sw_range {
    bool known;
    sw_number min, max;
} sw_range;

/* ---- Types that are made ----------------------------------------------------------------------
 * They last as long as the process, and need no freeing. Within it, equal types have one number,
 * so compare them with ==; between processes, pass the name. A process holds up to 65,536 of them,
 * in 64 MiB, and past that gets SW_E_MEMORY. Any thread may make one. */

/* Gives the type of any name that sw_type_name gives, such as these:
 *   datetime64[ns], timedelta64[10ms]   an int64_t, with NumPy's units; or SW_NAT
 *   char(8), ucs4(8), opaque(8)         bytes and uint32_t characters, padded with zeros; any bytes
 *   sequence<float32>                   any number of items; an sw_string has their bytes
 *   enum<uint8>{off: 0, on: 1}          see sw_enum_type
 *   {id: int32, pos: float64[3] @ 8}    see sw_record_type */
SW_API sw_status sw_type_named(const char *name, sw_type *type, sw_error *error);

#define SW_NAT INT64_MIN /* not a time */

typedef struct sw_field {
    const char *name; /* non-empty UTF-8 */
    sw_type type;
    size_t offset;
    int ndim; /* above 0 for an array, none of whose lengths may be 0 */
    const uint64_t *shape;
} sw_field;

/* The type of a struct of `size` bytes. Its fields may be of any type, and lie in any order without
 * overlapping; an sw_string must be aligned. What lies between them is never stored. */
SW_API sw_status sw_record_type(const sw_field *fields, size_t count, size_t size, sw_type *type,
                                sw_error *error);

typedef struct sw_label {
    const char *name;
    sw_number value;
} sw_label;

/* Integers of type `base`, of which some have names. Neither a name nor a value may come twice. */
SW_API sw_status sw_enum_type(sw_type base, const sw_label *labels, size_t count, sw_type *type,
                              sw_error *error);

typedef enum sw_kind {
    SW_KIND_BOOL = 0,
    SW_KIND_INTEGER = 1,
    SW_KIND_FLOAT = 2,
    SW_KIND_COMPLEX = 3,
    SW_KIND_STRING = 4, /* SW_STRING and SW_BYTES */
    SW_KIND_DATETIME = 5,
    SW_KIND_TIMEDELTA = 6,
    SW_KIND_CHAR = 7,
    SW_KIND_UCS4 = 8,
    SW_KIND_OPAQUE = 9,
    SW_KIND_SEQUENCE = 10,
    SW_KIND_ENUM = 11,
    SW_KIND_RECORD = 12
} sw_kind;

typedef struct sw_type_info {
    const char *name;
    sw_kind kind;
    size_t size;
    sw_type number; /* the type of the sw_number in its ranges, or 0 if it has none */
    sw_type base;   /* of an enum's integers, or of a complex number's two parts */

    const char *unit; /* of a time, which counts `multiple` of these; "" if it has none */
    uint64_t multiple;

    const sw_field *fields; /* a record's; or one without a name, for an item of a sequence */
    size_t field_count;
    const sw_label *labels; /* by rising value */
    size_t label_count;

    const struct sw_parts *parts; /* for engines */
} sw_type_info;

/* A static description, or NULL for an unknown type. */
SW_API const sw_type_info *sw_type_describe(sw_type type);

/* ---- Attributes ------------------------------------------------------------------------------ */

/* A named value that describes a dataset or a variable. */
typedef struct sw_attribute {
    const char *name;
    sw_type type;
    int ndim;
    const uint64_t *shape;
    const void *data;
    size_t size;
} sw_attribute;

/* A copy of some attributes, sorted by name. It outlives the writer or reader that gave it. */
typedef struct sw_attributes sw_attributes;

/* How many the list holds. */
SW_API size_t sw_attributes_count(const sw_attributes *attributes);

/* The list owns the result, whose strings end in a NUL; NULL if there is no such attribute. */
SW_API const sw_attribute *sw_attributes_at(const sw_attributes *attributes, size_t index);
SW_API const sw_attribute *sw_attributes_find(const sw_attributes *attributes, const char *name);

/* It borrows the attribute. A failure ends the visit, and is passed on. */
typedef sw_status (*sw_attribute_visitor)(void *context, const sw_attribute *attribute,
                                          sw_error *error);

/* Frees the list, and with it every attribute that it gave. */
SW_API void sw_attributes_free(sw_attributes *attributes);

/* Gives part `index` of `length` cut into `parts`: in order, with no gap, and counts that differ by
 * at most one. Fails with SW_E_ARGUMENT unless index < parts. */
SW_API sw_status sw_split(uint64_t length, uint64_t parts, uint64_t index, uint64_t *start,
                          uint64_t *count, sw_error *error);

/* ---- Parameters ------------------------------------------------------------------------------ */

/* Later wins: the defaults, `config`, `params`, the file that STEPWELL_CONFIG names. */
typedef struct sw_options {
    size_t struct_size;
    const char *config; /* path of a parameter file: JSON, or ADIOS2's XML or YAML */
    const char *params; /* parameters as JSON text, such as "{\"aggregators\": 4}" */
    double timeout;     /* seconds to wait for the dataset, or a stream's other side; or INFINITY */
    bool salvage;       /* a reader scans for the steps, in case header or step index is damaged */
    const char *io;     /* the IO to take from an ADIOS2 file; else STEPWELL_IO, or its only one */
    bool set_aside; /* with salvage: steps that an append set aside show in place of any later ones
                       of their numbers */
    const char *filters; /* a folder of HDF5's filter plug-ins, besides HDF5_PLUGIN_PATH */
    bool restart;        /* SW_APPEND goes on from `restart_at`, as with that key in `params` */
    uint64_t restart_at;

    /* A reader takes these datasets together with the one at its path, as one: steps end to end,
     * and joined rows numbered on. They must be of one format. It sees no step that comes later. */
    const char *const *parts;
    size_t part_count;
    uint64_t step_limit; /* unless 0, a reader sees no more than so many steps */
} sw_options;

/* Checks the parameters and gives, as JSON, those that a dataset at `path` would get. `path` and
 * `options` may be NULL. Release *json with free. SW_E_PARAMETER names the file, line and key. */
SW_API sw_status sw_resolve_params(const char *path, const sw_options *options, char **json,
                                   sw_error *error);

typedef struct sw_param_help {
    const char *key, *values, *default_value, *meaning;
} sw_param_help;

/* A static description of each parameter in turn, and then NULL. */
SW_API const sw_param_help *sw_param_at(size_t index);

/* ---- Writing ---------------------------------------------------------------------------------
 * A local call that is refused changes nothing and may be retried. But SW_E_IO or SW_E_MEMORY
 * inside a step fails that step: later puts repeat the error, and sw_end_step gives it to all.
 *
 * A collective call fails with the same error on every rank, and the open step fails with it; ranks
 * that make different ones get SW_E_MISMATCH. The next step may be tried, unless the commit itself
 * or a sync failed, or some ranks were closing: then only sw_writer_close is left. */

typedef struct sw_writer sw_writer;

typedef enum sw_mode {
    SW_REPLACE = 0, /* create, or replace a dataset (never anything else) with the first step */
    SW_CREATE = 1,  /* create; SW_E_EXISTS if there is a dataset */
    SW_APPEND = 2   /* continue after the last intact step, or create */
} sw_mode;

/* Opens a serial writer (see stepwell_mpi.h for a parallel one), creating parent folders.
 * `options` may be NULL. Fails with SW_E_PARAMETER, SW_E_LOCKED, SW_E_EXISTS, SW_E_NO_STEP if
 * restart_at is past the end, SW_E_DROPPED if steps were dropped and it would leave none, or
 * SW_E_UNSUPPORTED for a URL or if the engine lacks the mode or a parameter.
 *
 * With SW_REPLACE the old dataset stays whole until a step commits, or until a close with no step
 * begun. */
SW_API sw_status sw_writer_open(const char *path, sw_mode mode, const sw_options *options,
                                sw_writer **writer, sw_error *error);

/* Collective. Stores the last changes to attributes, syncs unless `sync` is "none", and frees the
 * writer, also on failure. Inside a step it gives SW_E_ORDER, or the failure of that step, and the
 * step fails; changes from before it are still stored. A NULL writer is no error. */
SW_API sw_status sw_writer_close(sw_writer *writer, sw_error *error);

/* Frees the writer without writing or communicating, as if this rank had been killed. For a forked
 * child, or a rank that cannot reach the others; they are not told. */
SW_API void sw_writer_abandon(sw_writer *writer);

typedef struct sw_writer_info {
    const char *path;
    const char *params; /* the settings in effect, as JSON */
    int rank, ranks;
    uint64_t step; /* the open step, or else the next one */
    bool in_step;
    uint64_t lost_steps; /* damaged steps past the last sync, which SW_APPEND has set aside */
} sw_writer_info;

/* The writer owns the result, and keeps it current until it is closed. */
SW_API const sw_writer_info *sw_writer_describe(const sw_writer *writer);

/* A handle to a definition. Copy it freely: once undefined, every copy gives SW_E_STALE. */
typedef struct sw_variable {
    uint64_t slot, generation;
} sw_variable;

typedef struct sw_definition {
    size_t struct_size;
    const char *name; /* non-empty UTF-8 */
    sw_type type;
    sw_layout layout;
    int ndim;
    const uint64_t *shape; /* unused with SW_LOCAL, as is its first number with SW_JOINED */
    const void *fill;      /* one element, which readers get where nobody wrote; or NULL */
    size_t fill_size;
    const sw_attribute *attributes;
    size_t attribute_count;
    uint64_t first_row; /* SW_JOINED: the numbering skips to this, unless it is past it already */
    /* In place of the parameters': "zstd:9", or JSON as the parameter `compression` takes it. A bad
     * one is SW_E_PARAMETER. If sw_write finds the name defined, this counts for its one put. */
    const char *compression;
} sw_definition;

/* Where a put goes, and where its elements lie in the caller's buffer. */
typedef struct sw_block {
    size_t struct_size;
    int ndim;
    const uint64_t *start; /* NULL: the origin. Only SW_GLOBAL takes a start or a shape */
    const uint64_t *count; /* with SW_GLOBAL, NULL is from start to the end of the shape */
    const uint64_t *shape; /* reshapes the variable from this put on; NULL keeps its shape */

    /* By default the buffer is exactly the block. Or it is an array of memory_shape, which holds
     * the block at memory_start (the interior of an array with ghost cells)... */
    const uint64_t *memory_shape;
    const uint64_t *memory_start;
    /* ...or element (i, j) is at byte memory_offset + i * memory_strides[0] + j * ...[1]. */
    const int64_t *memory_strides;
    uint64_t memory_offset;

    /* The buffer is a JPEG file, and the block its pixels: SW_UINT8, and with the count that
     * sw_jpeg_shape gives, after any number of ones. The native format keeps the file as it is. */
    bool jpeg;
    /* For a copy: the `error` that these values were read with. It counts towards the block's own,
     * and lets them be stored as small as they were, without another change. */
    double error;
    /* `shape` may enlarge the one that the variable was put with earlier in this step. The ranks
     * that put it must end with the same. The hdf5 engine refuses that. */
    bool grows;
    /* Even if it is the whole array, it hides no other block and is compared with no other rank's.
     * So every put has a number among the blocks. */
    bool hides_nothing;
} sw_block;

/* Reads the start of a JPEG file. The shape is height, width and 3 for colour, and lacks the 3 for
 * grey. SW_E_ARGUMENT if it is neither, or not of 8 bits, or if it or its pixels exceed 1 GiB.
 * Here and wherever JPEG is needed, a library that was built without gives SW_E_UNSUPPORTED. */
SW_API sw_status sw_jpeg_shape(const void *data, size_t size, int *ndim, uint64_t shape[3],
                               sw_error *error);

/* Defines a variable on this rank, inside or outside a step. It starts with only the attributes
 * given here. The writer holds a copy until sw_undefine or its close. SW_E_ARGUMENT if the name is
 * defined already. */
SW_API sw_status sw_define(sw_writer *writer, const sw_definition *definition,
                           sw_variable *variable, sw_error *error);

/* Frees the definition. What was put stays in the step, and changes to its attributes are still
 * stored, unless two steps in a row fail with SW_E_MEMORY. Or SW_E_STALE. */
SW_API sw_status sw_undefine(sw_writer *writer, sw_variable variable, sw_error *error);

/* The handle of a defined name, or SW_E_NO_VARIABLE. */
SW_API sw_status sw_find_variable(sw_writer *writer, const char *name, sw_variable *variable,
                                  sw_error *error);

/* Sets an attribute of `variable`, or of the dataset if that is NULL, from the open or the next
 * step on. One rank is enough; ranks that set different values in one step fail it with
 * SW_E_MISMATCH, and those values are forgotten. A failed step takes with it the changes made
 * inside it, except those to a variable that was defined inside it.
 *
 * A variable's attribute lasts as long as a definition that has it, on any rank. A definition
 * describes the steps that end while it is defined, and the step in which it is undefined if it was
 * put there or is newer than the step before. A change that comes after the last step that it
 * described is late: sw_array_attributes shows it by name, until a step holds the name again.
 *
 * Fails with SW_E_STALE, or with SW_E_MISMATCH as sw_put does. */
SW_API sw_status sw_set_attribute(sw_writer *writer, const sw_variable *variable,
                                  const sw_attribute *attribute, sw_error *error);

/* The same for an attribute that is one string. */
SW_API sw_status sw_set_text(sw_writer *writer, const sw_variable *variable, const char *name,
                             const char *text, sw_error *error);

/* Removes an attribute, under the same rules. It is no error if there is none. */
SW_API sw_status sw_remove_attribute(sw_writer *writer, const sw_variable *variable,
                                     const char *name, sw_error *error);

/* Copies the attributes that this rank has set on `variable`, or on the dataset if that is NULL
 * (with those that SW_APPEND found, late ones aside). Release the list with sw_attributes_free. Or
 * SW_E_STALE. */
SW_API sw_status sw_writer_attributes(sw_writer *writer, const sw_variable *variable,
                                      sw_attributes **attributes, sw_error *error);

/* One attribute of that list, without the copy; *attribute is NULL if there is none. The writer
 * owns it, until the next call that changes attributes, undefines or is collective. Or SW_E_STALE.
 */
SW_API sw_status sw_writer_attribute(sw_writer *writer, const sw_variable *variable,
                                     const char *name, const sw_attribute **attribute,
                                     sw_error *error);

/* How many attributes that list would hold. Or SW_E_STALE. */
SW_API sw_status sw_writer_attribute_count(sw_writer *writer, const sw_variable *variable,
                                           size_t *count, sw_error *error);

/* Collective, though it waits for no other rank. Opens the next step; SW_E_ORDER inside one. */
SW_API sw_status sw_begin_step(sw_writer *writer, sw_error *error);

/* Adds a block to the open step; the buffer may be reused at once. `type` must be the variable's,
 * and `block` may be NULL for the whole shape. Where blocks overlap, the higher rank wins, then
 * its later put; but ranks that put the whole of a variable must put the same bytes. The blocks
 * share their attributes, also if they come from several definitions of the name.
 *
 * Refused with SW_E_ORDER outside a step, SW_E_STALE, SW_E_TYPE, SW_E_BOUNDS, SW_E_FULL,
 * SW_E_UNSUPPORTED, or SW_E_MISMATCH for a second shape in one step, or for an attribute that
 * differs from an earlier block's. After hundreds of other attributes, only sw_end_step may find
 * that. */
SW_API sw_status sw_put(sw_writer *writer, sw_variable variable, const sw_block *block,
                        sw_type type, const void *data, size_t size, sw_error *error);

/* Define, put and undefine in one call. If the name is defined, this is a put to it, with the
 * definition's shape and attributes. It fails as sw_define and sw_put do. */
SW_API sw_status sw_write(sw_writer *writer, const sw_definition *definition, const sw_block *block,
                          const void *data, size_t size, sw_error *error);

/* The same for a scalar. `value` points to one element of `type`. */
SW_API sw_status sw_write_scalar(sw_writer *writer, const char *name, sw_type type,
                                 const void *value, sw_error *error);

#define SW_MAX_REMOVALS ((size_t)1 << 22) /* by one rank in one step */

/* A change to what a name shows when it is read without a step. The steps stay as they were. */
typedef struct sw_correction {
    size_t struct_size;
    const char *name;
    /* The name is gone, and so are its values so far, until it is put again: in a later step, or
     * later in this one by a rank that has removed it. */
    bool remove;
    bool keep_new; /* the removal spares what any rank puts in this step */
    /* These replace those of their names, until the name is put again. */
    const sw_attribute *attributes;
    size_t attribute_count;
    bool missing_ok; /* the name need not be in this dataset; it may be in an earlier part */
} sw_correction;

/* Adds a correction to the open step. One rank is enough. If the dataset lacks the name, the step
 * fails with SW_E_NO_VARIABLE when it ends. Refused with SW_E_ORDER outside a step, or for a second
 * removal after a put; SW_E_UNSUPPORTED; or SW_E_MISMATCH as sw_put is for an attribute. */
SW_API sw_status sw_correct(sw_writer *writer, const sw_correction *correction, sw_error *error);

/* Hands this rank's buffered data to the system now. It commits nothing, and does nothing outside
 * a step or on `hold`; a stream serves its waiting readers. If it fails, so does the step. */
SW_API sw_status sw_flush(sw_writer *writer, sw_error *error);

/* Collective. Commits the step: readers see all of it, and it survives a killed job. Under the
 * parameters async and commit_every, that comes with a later collective call. Fails with
 * any rank's failure in the step, SW_E_MISMATCH if ranks disagree on a variable or an attribute,
 * SW_E_CANCELLED, or SW_E_ORDER outside a step. */
SW_API sw_status sw_end_step(sw_writer *writer, sw_error *error);

/* After sw_end_step: the number of this rank's first row of a joined variable in that step, or of
 * where it would have been. SW_E_NO_VARIABLE if no rank put the variable, or the step failed;
 * SW_E_ORDER inside a step. */
SW_API sw_status sw_first_row(sw_writer *writer, const char *name, uint64_t *row, sw_error *error);

/* Collective, in place of sw_end_step. Ends the step on all ranks without storing it, and succeeds;
 * ranks that called sw_end_step get SW_E_CANCELLED, with `reason` if that is not NULL. SW_E_ORDER
 * outside a step. */
SW_API sw_status sw_cancel_step(sw_writer *writer, const char *reason, sw_error *error);

/* Collective. Makes every committed step survive the loss of power or of a node. Like a close, it
 * gives SW_E_IO if the files were deleted or replaced, and SW_E_LOCKED if they were taken over. A
 * step may be open, and stays so; but if it has failed on a rank, that is the result, and the step
 * ends. */
SW_API sw_status sw_sync(sw_writer *writer, sw_error *error);

/* ---- Reading ---------------------------------------------------------------------------------
 * A reader sees the steps that were committed when it opened, until sw_refresh or sw_wait_step.
 * Close its arrays, series and iterators before it. A failed read leaves the buffer undefined.
 *
 * A call that takes a step gives SW_E_NO_STEP past the end. Any call can give SW_E_DROPPED if it
 * needs a step that is no longer kept, and SW_E_REWOUND once a writer has taken steps back. */

typedef struct sw_reader sw_reader;

/* In place of a step to read: the newest step, or the newest that holds the variable.
 * sw_wait_step refuses it; to sw_series_position and sw_verify it is only a number past the end. */
#define SW_NEWEST UINT64_MAX

/* Opens a serial reader, with the engine that the content of `path` calls for. `options` may be
 * NULL. Fails with SW_E_NO_DATASET (or with a timeout, SW_E_TIMEOUT), SW_E_PARAMETER, or
 * SW_E_UNSUPPORTED for another format or one from a later release. SW_E_LOCKED means that another
 * program is writing the HDF5 file. */
SW_API sw_status sw_reader_open(const char *path, const sw_options *options, sw_reader **reader,
                                sw_error *error);

/* Frees the reader. No other thread may be using it. */
SW_API void sw_reader_close(sw_reader *reader);

/* The number of the next step to come. It counts dropped steps too. */
SW_API uint64_t sw_step_count(const sw_reader *reader);

/* The oldest step that is kept: 0, unless a writer has dropped old ones (retain_steps). It rises
 * whenever the reader learns of a drop. Names and series leave dropped steps out, but for a value
 * that has outlived its step (SW_KEEP) and that no kept step replaces. */
SW_API uint64_t sw_first_step(const sw_reader *reader);

/* Takes in the steps committed since, without waiting. SW_E_REWOUND means that the reader must be
 * reopened. */
SW_API sw_status sw_refresh(sw_reader *reader, sw_error *error);

/* Sleeps until `step` can be read, for at most `timeout` seconds (0 only looks; INFINITY is
 * allowed). Otherwise SW_E_TIMEOUT, SW_E_CLOSED, SW_E_WRITER_GONE, SW_E_REWOUND or SW_E_DROPPED
 * says why not. */
SW_API sw_status sw_wait_step(sw_reader *reader, uint64_t step, double timeout, sw_error *error);

/* Waits in the same way for *step or any later one, and sets *step to the newest that there is. */
SW_API sw_status sw_wait_latest(sw_reader *reader, uint64_t *step, double timeout, sw_error *error);

/* Gives the data of a stream's step back to the writer now, and not at the next wait. What
 * describes the step stays until then. It has no effect on files. */
SW_API void sw_release_step(sw_reader *reader);

typedef struct sw_fingerprint {
    uint64_t words[2];
} sw_fingerprint;

/* Identifies the steps up to and including `step`, without reading data. It is the same in every
 * process and after any append, and differs once one of them has been taken back or replaced.
 * words[0] alone identifies the dataset; SW_NEWEST gives it even if there is no step. */
SW_API sw_status sw_step_fingerprint(sw_reader *reader, uint64_t step, sw_fingerprint *fingerprint,
                                     sw_error *error);

/* The seconds that a writer's rank took, as in sw_stats. `write` is io_seconds less `sync`. */
typedef struct sw_times {
    double copy, compress, write, sync, wait, metadata;
} sw_times;

typedef struct sw_dataset_info {
    size_t struct_size;
    const char *engine;     /* the engine that reads it; lives as long as the reader */
    uint32_t format;        /* the version of that engine's format */
    bool closed;            /* its last writer closed it */
    uint64_t steps;         /* as sw_step_count */
    uint64_t durable_steps; /* those known to be synced */
    uint64_t shards;
    uint64_t data_bytes, metadata_bytes; /* on disk */
    uint64_t max_shard_size;             /* at which its files are cut; 0 if they are not */
    bool sequential;                     /* its steps can only be read in order, as a stream's */
    bool has_name_index;  /* names, and the steps of each, are found without reading every step */
    bool has_corrections; /* some step may have one */
    bool has_times; /* the last writer stored, as it closed, each time's extremes over its ranks */
    sw_times least_times, greatest_times;
} sw_dataset_info;

/* Fills *info, whose struct_size the caller has set. If `params` is not NULL, *params gets the last
 * writer's settings as JSON, or NULL if none were stored; release it with free. */
SW_API sw_status sw_reader_describe(sw_reader *reader, sw_dataset_info *info, char **params,
                                    sw_error *error);

/* The dataset's attributes as of `step`. SW_NEWEST includes those set after the last step. Release
 * the list with sw_attributes_free. */
SW_API sw_status sw_reader_attributes(sw_reader *reader, uint64_t step, sw_attributes **attributes,
                                      sw_error *error);

/* What turns the attributes of the variable `name`, or of the dataset if that is NULL, in step
 * `since` into those in the later `step`; type 0 removes one. It takes time by the changes alone,
 * and where it cannot, *changes is NULL: then list all. Release it with sw_attributes_free.
 * SW_E_NO_VARIABLE may tell that one of the steps lacks the name. */
SW_API sw_status sw_attribute_changes(sw_reader *reader, const char *name, uint64_t since,
                                      uint64_t step, sw_attributes **changes, sw_error *error);

typedef sw_status (*sw_correction_visitor)(void *context, const sw_correction *correction,
                                           sw_error *error);

/* Visits the corrections of a step, in a form for sw_correct to repeat after that step's puts. */
SW_API sw_status sw_visit_corrections(sw_reader *reader, uint64_t step, sw_correction_visitor visit,
                                      void *context, sw_error *error);

/* How many variables `step` holds. */
SW_API sw_status sw_variable_count(sw_reader *reader, uint64_t step, uint64_t *count,
                                   sw_error *error);

/* One variable in one step. Opening it reads no data. */
typedef struct sw_array sw_array;

typedef struct sw_array_info {
    const char *name;
    uint64_t step;
    sw_type type;
    sw_layout layout;
    int ndim;
    const uint64_t *shape; /* NULL with SW_LOCAL */
    const void *fill;      /* one element, or NULL */
    uint64_t blocks;
    sw_range range;     /* as sw_array_range if opening could tell, and otherwise not known */
    bool joined;        /* it was written as SW_JOINED; its layout is SW_GLOBAL */
    uint64_t first_row; /* then, the number of its first row */
    bool tiled;         /* opening could tell that every element is in exactly one block */
    bool ranges_stored; /* each block's range was stored with it; not so in other programs' files */
    double error;       /* the greatest of its blocks' */
    bool jpeg;          /* whether any block is */
    /* An engine sets this for elements that are arrays. It gives them as records, and names the one
     * field that the library is to show. */
    const char *shown_field;
    /* The blocks have ranges from another program, which may be wrong. Only sw_block_info shows
     * them, and ranges_stored is false. */
    bool ranges_rough;
} sw_array_info;

/* SW_E_NO_VARIABLE if the step lacks the name; or with SW_NEWEST, if all do or it was removed. */
SW_API sw_status sw_array_open(sw_reader *reader, uint64_t step, const char *name, sw_array **array,
                               sw_error *error);

/* Opens the step's variable number `index`, counting in the byte order of their names.
 * SW_E_NO_VARIABLE past the last. */
SW_API sw_status sw_array_open_at(sw_reader *reader, uint64_t step, uint64_t index,
                                  sw_array **array, sw_error *error);

/* Opens one field of an array of records as an array of its own, which has that field's axes after
 * the array's. "a.b" is a field of a field. Its reads, ranges and searches touch no other field of
 * a native dataset. SW_E_TYPE if there is no such field. An array field has its record's fill
 * value only if that is the same in all its elements. */
SW_API sw_status sw_array_field(const sw_array *array, const char *field, sw_array **result,
                                sw_error *error);

/* Frees the array, and with it what sw_array_describe gave. */
SW_API void sw_array_close(sw_array *array);

/* The array owns the result. */
SW_API const sw_array_info *sw_array_describe(const sw_array *array);

/* The variable's attributes in that step; if it was opened by name with SW_NEWEST, also its late
 * ones (see sw_set_attribute) and then its corrections. Release the list with sw_attributes_free.
 */
SW_API sw_status sw_array_attributes(const sw_array *array, sw_attributes **attributes,
                                     sw_error *error);

/* Tells, without reading data, whether every element was written. SW_E_ARGUMENT with SW_LOCAL. */
SW_API sw_status sw_array_covered(const sw_array *array, bool *covered, sw_error *error);

/* The range of the values that a read returns: the fill value counts if there is a gap, and what a
 * later block hides does not. Data is read only for a block that could hold an extreme, and is
 * partly hidden or has no stored range. */
SW_API sw_status sw_array_range(const sw_array *array, sw_range *range, sw_error *error);

/* The elements start + i * stride, for i < count, on each axis. */
typedef struct sw_selection {
    size_t struct_size;
    int ndim;               /* may be 0 if no member gives a number for each axis */
    const uint64_t *start;  /* NULL: the origin */
    const uint64_t *count;  /* NULL: as many as there are */
    const uint64_t *stride; /* NULL: 1 */
    bool in_block;          /* select within one block, from its own origin; SW_LOCAL needs this */
    uint64_t block;
    const void *fill; /* one element, for what nobody wrote; overrides the variable's own */
    size_t fill_size;

    /* Where numbers go in the caller's buffer, as in sw_block; its other bytes stay as they are.
     * Strides may not be negative, nor make elements overlap or axes interleave. */
    const uint64_t *memory_shape;
    const uint64_t *memory_start;
    const int64_t *memory_strides;
    uint64_t memory_offset;
} sw_selection;

/* Reads a selection (NULL: everything) of numbers into `data`, which may be larger than needed.
 * Only the chunks that the selection touches are read. Fails with SW_E_TYPE unless `type` is the
 * array's, SW_E_BOUNDS, SW_E_GAP, or SW_E_ARGUMENT if `size` is too small.
 *
 * `type` may also be an enum's base. Or it is a record with some of the array's fields, which are
 * matched by name and may lie elsewhere. The padding of the buffer's elements may be
 * overwritten with any bytes, so keep nothing of your own there. */
SW_API sw_status sw_get(const sw_array *array, const sw_selection *selection, sw_type type,
                        void *data, size_t size, sw_error *error);

/* Reads a selection of strings. Each element of `strings` gets its size and points into `text`,
 * where it is followed by a NUL. *needed (if not NULL) gets the size that `text` must have; a
 * shorter one gives SW_E_ARGUMENT. With `text` NULL, only the sizes and *needed are set.
 * Both buffers are the caller's. Otherwise it fails as sw_get does.
 *
 * It also reads sequences, and records that hold any sw_string, which `strings` then points to.
 * The items of a sequence are not aligned in `text`. */
SW_API sw_status sw_get_strings(const sw_array *array, const sw_selection *selection,
                                sw_string *strings, size_t strings_size, char *text,
                                size_t text_size, size_t *needed, sw_error *error);

/* sw_array_open, sw_get and sw_array_close in one call, with their failures. */
SW_API sw_status sw_read(sw_reader *reader, uint64_t step, const char *name,
                         const sw_selection *selection, sw_type type, void *data, size_t size,
                         sw_error *error);

/* One read of numbers in a batch: of a name, as with sw_read, or else of an open array, as with
 * sw_get. */
typedef struct sw_read_item {
    size_t struct_size;
    const char *name;
    const sw_array *array;
    const sw_selection *selection;
    sw_type type;
    void *data;
    size_t size;
    /* If `shape` is not NULL, the array must have it, or the item gives SW_E_MISMATCH. Without it,
     * an array that is smaller than the buffer fills only a part of it. */
    int ndim;
    const uint64_t *shape;
} sw_read_item;

/* Reads the items in any order, and several at a time; so no two may go to the same bytes. `step`
 * is for the names. It fails as the first item that fails does, and *failed (if not NULL) gets that
 * item's index, or else `count`. The items before it have been read. */
SW_API sw_status sw_read_many(sw_reader *reader, uint64_t step, const sw_read_item *items,
                              size_t count, size_t *failed, sw_error *error);

/* Opens arrays in the same way, for a batch whose types or shapes are not known beforehand. Close
 * each with sw_array_close. After a failure all are NULL. */
SW_API sw_status sw_array_open_many(sw_reader *reader, uint64_t step, const char *const *names,
                                    size_t count, sw_array **arrays, size_t *failed,
                                    sw_error *error);

/* The most items of a batch that the reader has under way at once. If that is 1, opening many
 * arrays together only costs memory. */
SW_API unsigned sw_batch_threads(const sw_reader *reader);

/* An iterator over an array's blocks, by rank and then in the order put. For one thread at a time.
 * A block that a later put of the whole variable hid may be left out. */
typedef struct sw_blocks sw_blocks;

/* The index of a block that nobody put, with rank -1: the smallest box around an array's gaps. A
 * read in it gives what the array has there. Its range is known if all of it is a gap. */
#define SW_GAP_BLOCK ((uint64_t)INT64_MAX)

typedef struct sw_block_info {
    uint64_t index;
    int rank;
    const uint64_t *start; /* zeros with SW_LOCAL */
    const uint64_t *count;
    sw_range range; /* as stored: of all that was put in it, hidden or not */
    uint64_t raw_bytes, stored_bytes;
    double error; /* no value as read is further from what was put; 0 if it was not rounded */
    bool jpeg;    /* each of its chunks is a JPEG file, which has no such bound */
    /* The count of the boxes, from its origin on, that are each decoded as a whole. NULL if its
     * chunks follow the row-major order, or are not known. */
    const uint64_t *chunk;
} sw_block_info;

/* Starts at block `first`. If `values` is not NULL, gives only blocks that can hold a value from
 * values->min to values->max, going by the range of what later blocks leave visible of them; and
 * last SW_GAP_BLOCK, if the fill value is such a value and there is a gap. Data is read only for a
 * block that is partly hidden or has no stored range. A search in a type after SW_BYTES that has no
 * range is SW_E_TYPE. */
SW_API sw_status sw_blocks_open(const sw_array *array, uint64_t first, const sw_range *values,
                                sw_blocks **blocks, sw_error *error);

/* *block is NULL at the end, and otherwise the iterator's, until the next call. After a failure,
 * every call repeats it. */
SW_API sw_status sw_blocks_next(sw_blocks *blocks, const sw_block_info **block, sw_error *error);

/* Frees the iterator, at any point. */
SW_API void sw_blocks_close(sw_blocks *blocks);

/* As sw_put, for the block that sw_blocks_next gave last, with its array's shape. Its chunks are
 * checked and copied as they are stored, with their codec and error. SW_E_UNSUPPORTED, which
 * changes nothing, unless both datasets are native and the array is not a field. */
SW_API sw_status sw_put_stored(sw_writer *writer, sw_variable variable, sw_blocks *blocks,
                               sw_error *error);

/* Copies the JPEG file that is a block's chunk number `chunk`, counted in row-major order. `size`
 * and *needed are as the text's in sw_get_strings. SW_E_BOUNDS if there is no such block or chunk,
 * or SW_E_TYPE if the block is not JPEG. */
SW_API sw_status sw_get_jpeg(const sw_array *array, uint64_t block, uint64_t chunk, void *data,
                             size_t size, size_t *needed, sw_error *error);

/* An iterator over the names in all steps that are not removed, each once, in byte order and in
 * bounded memory. For one thread at a time. */
typedef struct sw_names sw_names;

/* Gives the names that start with `prefix`, or all if that is NULL. */
SW_API sw_status sw_names_open(sw_reader *reader, const char *prefix, sw_names **names,
                               sw_error *error);

/* *name is NULL at the end, and otherwise the iterator's, until the next call. After a failure,
 * every call repeats it. */
SW_API sw_status sw_names_next(sw_names *names, const char **name, sw_error *error);

/* The newest step that holds the name which sw_names_next gave last. */
SW_API uint64_t sw_names_step(const sw_names *names);

/* Frees the iterator, at any point. */
SW_API void sw_names_close(sw_names *names);

/* A quicker way to the attributes that a name has with SW_NEWEST, given its sw_names_step. It is
 * quickest in the order of those steps. A later visit overrides an earlier one, and type 0 removes
 * the attribute. */
SW_API sw_status sw_visit_attributes(sw_reader *reader, uint64_t newest, const char *name,
                                     sw_attribute_visitor visit, void *context, sw_error *error);

/* One variable across the steps that hold it since it was last removed, as of opening. A position
 * counts those steps only. */
typedef struct sw_series sw_series;

/* SW_E_NO_VARIABLE if no step holds the name. */
SW_API sw_status sw_series_open(sw_reader *reader, const char *name, sw_series **series,
                                sw_error *error);

/* The same steps of one field, as with sw_array_field. A step that lacks it fails when it is read.
 */
SW_API sw_status sw_series_field(const sw_series *series, const char *field, sw_series **result,
                                 sw_error *error);

/* Frees the series. Arrays that were opened at its steps do not depend on it. */
SW_API void sw_series_close(sw_series *series);

/* How many steps hold the variable: at least 1. */
SW_API uint64_t sw_series_length(const sw_series *series);

/* The step at a position; SW_E_BOUNDS past the end. */
SW_API sw_status sw_series_step(const sw_series *series, uint64_t position, uint64_t *step,
                                sw_error *error);

/* The first position whose step is `step` or later, or the length if there is none. */
SW_API sw_status sw_series_position(const sw_series *series, uint64_t step, uint64_t *position,
                                    sw_error *error);

/* Reads the same selection at positions first + i * stride, for i < count, one after the other
 * into `data`; each takes a whole memory_shape, and none takes memory_strides. It fails as sw_get
 * does, with SW_E_BOUNDS for positions past the end, and with SW_E_MISMATCH, naming the step, if
 * the shape changes among them. */
SW_API sw_status sw_get_series(const sw_series *series, uint64_t first, uint64_t count,
                               uint64_t stride, const sw_selection *selection, sw_type type,
                               void *data, size_t size, sw_error *error);

/* For a joined variable: the number of the first row that is kept, and of the next to be written.
 * SW_E_MISMATCH, here and below, if a step that has to be looked at is not joined. */
SW_API sw_status sw_series_rows(const sw_series *series, uint64_t *first, uint64_t *end,
                                sw_error *error);

/* The position whose step holds a row, by bisection. The row's index there is `row` less that
 * array's first_row. SW_E_BOUNDS or SW_E_DROPPED if there is no such row. */
SW_API sw_status sw_series_find_row(const sw_series *series, uint64_t row, uint64_t *position,
                                    sw_error *error);

/* The range over all of its steps, each as in sw_array_range. SW_E_MISMATCH if times change their
 * unit, or if times or long doubles are among other types. */
SW_API sw_status sw_series_range(const sw_series *series, sw_range *range, sw_error *error);

/* The first position from `first` on at which sw_blocks_open would give a block for `values`, or
 * the length if there is none. */
SW_API sw_status sw_series_find(const sw_series *series, uint64_t first, const sw_range *values,
                                uint64_t *position, sw_error *error);

/* ---- Statistics ------------------------------------------------------------------------------ */

/* Bytes of memory. */
typedef struct sw_held {
    uint64_t now, peak;
} sw_held;

/* What one writer or reader takes on this rank. The parameter memory_limit caps `memory`. */
typedef struct sw_stats {
    size_t struct_size;
    sw_held memory;           /* the five kinds together */
    sw_held buffers;          /* data on its way out */
    sw_held definitions;      /* defined variables, and attributes */
    sw_held step_metadata;    /* what is known of the open step, and of those not yet committed */
    sw_held caches;           /* the name index; all that a reader has read, and its open arrays */
    sw_held queue;            /* steps between a writer and its readers */
    uint64_t variables;       /* that are defined; for a reader, its open arrays and series */
    uint64_t descriptors;     /* of open files */
    uint64_t disk_bytes;      /* in the dataset's files, whoever wrote them */
    uint64_t discarded_steps; /* by a stream whose queue was full */
    double io_seconds;        /* in reading, writing and syncing files, summed over threads */
    double wait_seconds;      /* for other ranks, for the background thread, or for a new step */
    double sync_seconds;      /* the part of io_seconds that went into syncing */
    /* With io_seconds and wait_seconds, these make up the time in a writer's calls. */
    double copy_seconds;     /* in puts: copying, ranges and checksums */
    double compress_seconds; /* in compressing, or in waiting for the threads that do */
    double metadata_seconds; /* in opening, and in merging and indexing what the ranks have put */
} sw_stats;

/* These fill *stats, whose struct_size the caller has set. Each looks at the size of every file of
 * the dataset, so it is not for every small step. */
SW_API sw_status sw_writer_stats(sw_writer *writer, sw_stats *stats, sw_error *error);
SW_API sw_status sw_reader_stats(sw_reader *reader, sw_stats *stats, sw_error *error);

/* ---- Upkeep ---------------------------------------------------------------------------------- */

typedef struct sw_damage {
    uint64_t first_step, step_count; /* the count is 0 if no step is affected */
    const char *variable;            /* NULL unless it is confined to one variable */
    const sw_error *error;
} sw_damage;

/* Returns whether to go on. */
typedef bool (*sw_damage_visitor)(void *context, const sw_damage *damage);

/* Reads all that `count` steps from `first` on hold, in bounded memory, and reports what is damaged
 * to `visit` (which may be NULL). If anything is, the result is SW_E_CORRUPT with the first cause.
 * Dropped steps are passed over, but steps past the end give SW_E_NO_STEP. `visit` runs on the
 * caller's thread, and borrows the damage. */
SW_API sw_status sw_verify(sw_reader *reader, uint64_t first, uint64_t count,
                           sw_damage_visitor visit, void *context, sw_error *error);

/* The same for what belongs to no step: the header, the settings, the name index and the counts of
 * dropped rows. */
SW_API sw_status sw_verify_files(sw_reader *reader, sw_damage_visitor visit, void *context,
                                 sw_error *error);

/* Rebuilds a native dataset's name index. SW_E_NO_DATASET, SW_E_UNSUPPORTED for anything else at
 * the path, or SW_E_LOCKED while a writer has it open. */
SW_API sw_status sw_reindex(const char *path, sw_error *error);

/* The row numbers of a joined variable that are used up: those below `end`. */
typedef struct sw_row_end {
    const char *name; /* NULL stands for every name that is not listed beside it */
    uint64_t end;
} sw_row_end;

typedef sw_status (*sw_row_end_visitor)(void *context, const sw_row_end *rows, sw_error *error);

/* For a copy that lacks some steps before *step: visits where the rows of joined variables ended
 * before it, dropped steps included. *step is raised if only a later one can be answered for. At
 * most 1,024 names are listed. An end may be too high, and is by far where damage hides it. */
SW_API sw_status sw_used_rows(sw_reader *reader, uint64_t *step, sw_row_end_visitor visit,
                              void *context, sw_error *error);

/* Makes a native dataset's later writers number the rows of a name from its end or later, unless a
 * step from `step` on has joined it. It fails as sw_reindex does, or with SW_E_ORDER if the dataset
 * is not closed. */
SW_API sw_status sw_reserve_rows(const char *path, uint64_t step, const sw_row_end *ends,
                                 size_t count, sw_error *error);

/* Moves the files of the closed native dataset `from` into the folder of the one at `path`, which
 * must be on the same filesystem. A crash leaves the old dataset or the new one at `path`, but it
 * and a failure may ruin `from`. SW_E_EXISTS if the folder holds other files; and otherwise it
 * fails as sw_reserve_rows does, for either dataset. */
SW_API sw_status sw_replace_dataset(const char *path, const char *from, sw_error *error);

typedef struct sw_copy_info {
    size_t struct_size;
    uint64_t first_step, steps; /* as sw_first_step and sw_step_count of the copy */
    uint64_t new_steps;         /* of those, how many the destination lacked */
    uint64_t done, total;       /* the work, roughly in bytes; the total may change */
    uint64_t sent_bytes;
    bool was_closed;  /* the source; the copy always is */
    bool needs_force; /* with SW_E_EXISTS: `force` would replace what is in the way */
} sw_copy_info;

typedef struct sw_copy_options {
    size_t struct_size;
    bool force;         /* replace another dataset, or steps that the source never had */
    unsigned transfers; /* at once, up to 64 */
    /* May be NULL. It runs on any thread, one call at a time, and a failure stops the copy. */
    sw_status (*progress)(void *context, const sw_copy_info *info, sw_error *error);
    void *context;
} sw_copy_options;

/* Copies the committed steps of a native dataset, which may be live, between paths or URLs. It
 * decodes nothing, and sends only what an earlier call has not. Steps that the source has since
 * taken back or dropped go; all others stay whole at any kill. SW_E_CORRUPT if a step to be sent is
 * damaged. `options` and `info` may be NULL. */
SW_API sw_status sw_copy_dataset(const char *source, const char *destination,
                                 const sw_copy_options *options, sw_copy_info *info,
                                 sw_error *error);

#ifdef __cplusplus
}
#endif
#endif
