/* Checks of arguments that several calls share. */
#ifndef SWI_CHECKS_H
#define SWI_CHECKS_H

#include "base/bytes.h"

#define SWI_NULL_ARGUMENT(error) SW_FAIL(error, SW_E_ARGUMENT, "%s: an argument is null", __func__)

/* Refuses a struct whose struct_size is impossible, which means that the caller never set it. */
sw_status swi_check_sized(const void *given, const char *type, sw_error *error);

/* Copies a result into a caller's struct that has passed swi_check_sized. Members that only a later
 * release knows become zero. */
void swi_write_sized(void *given, const void *found, size_t size);

/* Copies a struct that starts with struct_size, whichever release the caller was built against.
 * NULL gives the defaults. */
sw_status swi_read_sized(const void *given, void *copy, size_t size, const char *type,
                         sw_error *error);
#define SWI_READ_SIZED(type, given, copy, error)                                                   \
    swi_read_sized(given, copy, sizeof(type), #type, error)

/* `what` is "variable" or "attribute". */
sw_status swi_check_name(const char *what, const char *name, sw_string *checked, sw_error *error);

sw_status swi_check_type(sw_type type, sw_error *error);
sw_status swi_check_same_type(sw_type given, sw_type expected, sw_error *error);

/* `dims` may be NULL only without dimensions. */
sw_status swi_check_shape(int ndim, const uint64_t *dims, sw_type type, uint64_t *elements,
                          sw_error *error);

/* Checks the pointers and the UTF-8 of the strings in a view. Any type without passes. */
sw_status swi_check_strings(sw_type type, const sw_view *view, sw_error *error);

sw_status swi_check_fill(sw_type type, const void *fill, size_t size, sw_error *error);
sw_status swi_check_attribute(const sw_attribute *attribute, sw_error *error);

/* Checks a range of values that a caller searches for. */
sw_status swi_check_range(const sw_range *range, sw_error *error);

/* Copies `cause` to the caller's `error`, which may be NULL, with the dataset, step, variable and
 * rank in front of the message. `name` may be NULL, and `step` SW_NEWEST for none. A NULL `path`
 * leaves the message as it is. Returns `status`. */
sw_status swi_report(sw_status status, const sw_error *cause, const char *path, uint64_t step,
                     const char *name, sw_error *error);

#endif
