/* The C side of the Fortran module. stepwell.f90 declares each sw_fortran_ function, and programs
 * call them directly: gfortran loses the type and length of text, and copies some sections, when a
 * type(*) argument passes through a Fortran procedure on its way here.
 *
 * An absent argument is NULL. Past the descriptors, axes are in C's order and count from 0. */
#ifndef SWF_BINDING_H
#define SWF_BINDING_H

#include <stdlib.h>

#include <stepwell_engine.h>

#include "ISO_Fortran_binding.h"

typedef const CFI_cdesc_t *swf_argument;

#define SW_TRY(call)                                                                               \
    do {                                                                                           \
        sw_status tried_ = (call);                                                                 \
        if (tried_ != SW_OK)                                                                       \
            return tried_;                                                                         \
    } while (0)

/* The attribute that names a variable's axes. A program gives and gets them in Fortran's order. */
#define SWF_DIMS "stepwell.dims"

/* ---- The module's derived types ---- */

typedef struct swf_writer {
    sw_writer *handle;
} swf_writer;

typedef struct swf_reader {
    sw_reader *handle;
    _Atomic size_t *users; /* the reader and its lists; the last to be closed closes the handle */
    sw_quoted path;
} swf_reader;

typedef struct swf_dims {
    int ndim;
    uint64_t at[CFI_MAX_RANK];
} swf_dims;

typedef struct swf_variable {
    sw_variable handle;
    swf_dims shape;
    sw_layout layout;
    sw_quoted name; /* empty until it is defined */
} swf_variable;

/* ---- failure.c ---- */

/* This thread's last failure. Calls to the library describe theirs here. */
SW_API sw_error *swf_error(void);

/* A failure that the binding finds. Its message is in Fortran's terms already. */
void swf_describe_failure(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define SWF_FAIL(status, ...) (swf_describe_failure(__VA_ARGS__), (status))
#define SWF_NO_MEMORY() SWF_FAIL(SW_E_MEMORY, "out of memory")

/* Shows dimensions in Fortran's order, with `origin` added to each. */
sw_quoted swf_show(int ndim, const uint64_t *dims, uint64_t origin);

/* What a call is about, for its message. Any member may be NULL. */
typedef struct swf_subject {
    const swf_writer *writer;
    const swf_reader *reader;
    const swf_variable *variable;
    swf_argument name, attribute;
} swf_subject;

/* Completes the message. Without `status`, it prints that and stops the job. */
void swf_report(sw_status result, const int *status, const swf_subject *subject);

/* Ends every call. What follows `status` initialises its swf_subject. */
#define SWF_FINISH(call, status, ...)                                                              \
    do {                                                                                           \
        sw_status result_ = (call);                                                                \
        if (result_ != SW_OK)                                                                      \
            swf_report(result_, status, &(swf_subject){__VA_ARGS__});                              \
        if (status)                                                                                \
            *(status) = (int)result_;                                                              \
    } while (0)

/* Has `stop` called before a failure ends the process. */
SW_API void swf_before_exit(void (*stop)(void));

/* ---- arguments.c. `what` is the argument's name ---- */

/* Text without its trailing blanks. */
sw_string swf_trim(const char *text, size_t size);

/* The same of an argument; empty if that is absent or no text. */
sw_string swf_text_view(swf_argument given);

/* Memory that is on the stack if it is small. Declare one with SWF_SCRATCH. */
typedef struct swf_scratch {
    void *data;
    _Alignas(16) char small[256];
} swf_scratch;

static inline void swf_scratch_free(swf_scratch *scratch) {
    if (scratch->data && scratch->data != scratch->small)
        free(scratch->data);
}

#define SWF_SCRATCH(name)                                                                          \
    __attribute__((cleanup(swf_scratch_free))) swf_scratch name;                                   \
    (name).data = NULL

sw_status swf_reserve(swf_scratch *scratch, uint64_t count, size_t size);

/* These leave their result alone if the argument is absent. Integers may be of any kind. */
sw_status swf_text(const char *what, swf_argument given, swf_scratch *text);
sw_status swf_setting(const char *what, swf_argument given, swf_scratch *text); /* or blank */
sw_status swf_unsigned(const char *what, swf_argument given, uint64_t *value);
sw_status swf_timeout(swf_argument given, double *seconds);
sw_status swf_set_integer(const char *what, swf_argument target, uint64_t value);

/* A number for each axis, of at least `least`. A start is given from 1, and returned from 0. */
sw_status swf_lengths(const char *what, swf_argument given, int least, swf_dims *dims);
sw_status swf_start(swf_argument given, int ndim, swf_dims *start);

/* Fills an array of integers, if present, with `dims` (NULL: zeros) plus `origin`. */
sw_status swf_set_dims(const char *what, swf_argument target, int ndim, const uint64_t *dims,
                       uint64_t origin);

/* Allocates an allocatable argument. `length` is that of its elements, if they are text. */
sw_status swf_allocate(CFI_cdesc_t *target, int ndim, const uint64_t *shape, size_t length);

/* ---- buffer.c ---- */

/* A program's scalar, array or section. */
typedef struct swf_buffer {
    char *first;
    sw_type type;
    size_t length; /* of an element here, which for text and logicals is not the library's */
    uint64_t elements;
    swf_dims count;
    int64_t strides[CFI_MAX_RANK];
} swf_buffer;

/* `count`, if present, is the shape of `data` with dimensions of length 1 added or left out. */
sw_status swf_buffer_of(swf_argument data, swf_argument count, swf_buffer *buffer);

/* An integer also takes the unsigned type of its size, and text any kind of string. */
sw_status swf_check_type(swf_argument data, sw_type type);
sw_status swf_check_rank(const swf_buffer *buffer, int ndim);
sw_status swf_check_shape(const swf_buffer *buffer, int ndim, const uint64_t *shape);

/* After a read of `type`: fails if that is unsigned, and a value came out negative. */
sw_status swf_check_signs(const swf_buffer *buffer, sw_type type);

/* Turns a list round. Anything else stays as it is. */
void swf_reverse(swf_buffer *buffer);

/* A buffer of numbers as sw_block and sw_selection take it. `strides` is NULL if it is dense. */
typedef struct swf_span {
    char *data;
    size_t size;
    const int64_t *strides;
    uint64_t offset;
} swf_span;

swf_span swf_span_of(const swf_buffer *buffer);

/* Copies the elements into the library's dense form. Strings still point into the buffer. */
sw_status swf_pack(const swf_buffer *buffer, swf_scratch *packed);
sw_status swf_unpack(const void *packed, const swf_buffer *buffer);

/* Packs the argument `fill`, if present, which must be one element of `type`. */
sw_status swf_fill(swf_argument given, sw_type type, swf_scratch *fill);

/* Reads numbers straight into the buffer, whatever its strides. */
sw_status swf_get(const sw_array *array, sw_selection selection, const swf_buffer *buffer);

/* ---- open.c. These take over `comm`, which is NULL in a serial program ---- */

SW_API void swf_open_writer(sw_status connected, sw_comm *comm, swf_writer *writer,
                            swf_argument path, const int *mode, swf_argument config,
                            swf_argument params, swf_argument io, swf_argument timeout,
                            swf_argument restart_at, int *status);
SW_API void swf_open_reader(sw_status connected, sw_comm *comm, swf_reader *reader,
                            swf_argument path, swf_argument config, swf_argument params,
                            swf_argument io, swf_argument timeout, int *status);

SW_API void sw_fortran_close_reader(swf_reader *reader, int *status);

static inline sw_status swf_check_writer(const swf_writer *writer) {
    return writer->handle ? SW_OK : SWF_FAIL(SW_E_ORDER, "the writer is not open");
}

sw_status swf_check_reader(const swf_reader *reader);

#endif
