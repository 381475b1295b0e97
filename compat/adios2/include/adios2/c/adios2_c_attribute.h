/* What an attribute holds. */
#ifndef ADIOS2_C_ATTRIBUTE_H
#define ADIOS2_C_ATTRIBUTE_H

#include "adios2_c_types.h"

#ifdef __cplusplus
extern "C" {
#endif

adios2_error adios2_attribute_name(char *name, size_t *size, const adios2_attribute *attribute);
adios2_error adios2_attribute_type(adios2_type *type, const adios2_attribute *attribute);
adios2_error adios2_attribute_type_string(char *type, size_t *size,
                                          const adios2_attribute *attribute);
adios2_error adios2_attribute_is_value(adios2_bool *result, const adios2_attribute *attribute);
adios2_error adios2_attribute_size(size_t *size, const adios2_attribute *attribute);

/* `size` gets the number of elements. For an array of strings, `data` is an array of buffers. */
adios2_error adios2_attribute_data(void *data, size_t *size, const adios2_attribute *attribute);

/* These also give the lengths of the strings, and with NULL for `data`, nothing else. */
adios2_error adios2_attribute_string_data(const adios2_attribute *attribute, char *data,
                                          size_t *length);
adios2_error adios2_attribute_string_data_array(const adios2_attribute *attribute, char **data,
                                                size_t *lengths);

#ifdef __cplusplus
}
#endif
#endif
