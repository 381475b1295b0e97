/* Between the library's types and HDF5's. types.c makes HDF5's, and recognise.c reads them. */
#ifndef HDF5_TYPES_H
#define HDF5_TYPES_H

#include "library.h"

typedef enum element_form {
    FORM_NUMBER,     /* as the library has it: any type that holds no sw_string */
    FORM_TERMINATED, /* a pointer to a C string */
    FORM_SEQUENCE,   /* an hvl_t */
    FORM_FIXED,      /* the bytes themselves */
    FORM_RECORD      /* as the library has it, with one of those first two for each sw_string */
} element_form;

/* How HDF5 gives and takes the elements of one variable or attribute. */
typedef struct element_type {
    sw_type type;
    element_form form;
    hid_t id;
    size_t size;
    H5T_str_t padding; /* of FORM_FIXED; H5T_STR_ERROR for none */
    bool is_array;     /* each element is an array: the one field, ARRAY_FIELD, of `type` */
} element_type;

#define ARRAY_FIELD "value"

/* h5py reads an opaque type as the NumPy type that its tag gives after this. */
#define NUMPY_TAG "NUMPY:"

/* The form in which the engine stores `type`, as h5py would. */
sw_status element_type_make(sw_type type, element_type *element, sw_error *error);

/* SW_E_UNSUPPORTED for a type that is too large for HDF5 to describe. It does not call HDF5. */
sw_status check_type_fits(sw_type type, sw_error *error);

/* Its HDF5 type alone, or a negative identifier. */
hid_t make_type(sw_type type);
hid_t make_complex(sw_type type, const char *real, const char *imaginary);
hid_t make_array(hid_t item, const sw_field *field); /* or a copy, if the field is no array */

/* What the program that wrote a file means by some types. */
typedef struct dialect {
    bool netcdf, pytables, adios2;
    bool bytes; /* its strings are not UTF-8 */
} dialect;

/* The form in which to read a stored type. SW_E_UNSUPPORTED says what the type is. */
sw_status element_type_of(hid_t stored, dialect how, element_type *element, sw_error *error);

void element_type_free(element_type *element);

#endif
