/* Between the library's types and HDF5's, and strings on their way to and from HDF5. */
#ifndef HDF5_TYPES_H
#define HDF5_TYPES_H

#include "library.h"

typedef enum element_form {
    FORM_NUMBER,
    FORM_TERMINATED, /* a pointer to a C string */
    FORM_SEQUENCE,   /* an hvl_t of bytes */
    FORM_FIXED       /* the bytes themselves */
} element_form;

/* How HDF5 gives and takes the elements of one variable or attribute. */
typedef struct element_type {
    sw_type type;
    element_form form;
    hid_t id;
    size_t size;
    H5T_str_t padding; /* of FORM_FIXED; H5T_STR_ERROR for none */
} element_type;

/* The form in which the engine stores `type`, as h5py would. */
sw_status element_type_make(sw_type type, element_type *element, sw_error *error);

/* The form in which to read a stored type. SW_E_UNSUPPORTED says what the type is. */
sw_status element_type_of(hid_t stored, element_type *element, sw_error *error);

void element_type_free(element_type *element);

/* HDF5 ends a string at a NUL, so a NUL is stored as C0 80, which UTF-8 never holds. */
#define ESCAPED_NUL "\xc0\x80"

/* HDF5 keeps a length in 32 bits, and escapes can double it. */
#define MAX_TEXT_BYTES (((size_t)1 << 31) - 1)

/* Fills `packed` with what HDF5 writes, which may point into the strings. */
sw_status texts_pack(sw_type type, const sw_string *strings, size_t count, buffer *packed,
                     sw_error *error);

/* Elements that HDF5 has read. All zero is empty. */
typedef struct texts {
    const element_type *element;
    size_t count;
    buffer raw; /* for HDF5 to read into */
} texts;

/* Drops what was there and makes room. */
sw_status texts_prepare(texts *self, const element_type *element, size_t count, sw_error *error);

/* Undoes escapes in place, so it is called once for each element. */
sw_string texts_take(texts *self, size_t index);

void texts_free(texts *self);

#endif
