/* Between the library's types and HDF5's. */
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

#endif
