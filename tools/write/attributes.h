/* Giving the dataset or a variable in the output the attributes that it has in the input. */
#ifndef TOOLS_ATTRIBUTES_H
#define TOOLS_ATTRIBUTES_H

#include "base/basics.h"

/* In place of the step whose attributes the output has. */
#define NO_STEP UINT64_MAX

typedef struct attribute_owner {
    sw_writer *writer;
    const sw_variable *variable; /* NULL for the dataset */
    const sw_array *array;       /* likewise */
    const char *kept;            /* an attribute that is the caller's to set, or NULL */
    bool without_late;           /* for the dataset, if their variables or steps may be missing */
} attribute_owner;

/* Takes the owner from the input's attributes in step `since` to those in `step`, by the fewest
 * changes. *weight follows the bytes that they take, and may be too high. */
sw_status match_attributes(const attribute_owner *owner, sw_reader *reader, uint64_t since,
                           uint64_t step, size_t *weight, sw_error *error);

/* Sets an attribute of one uint64. */
sw_status set_number(sw_writer *writer, const sw_variable *variable, const char *name,
                     uint64_t value, sw_error *error);

/* Gives the value of such an attribute; false for any other, and for NULL. */
bool get_number(const sw_attribute *attribute, uint64_t *value);

/* Tells whether the newest step of a name is in the output. */
typedef sw_status (*newest_check)(void *context, const char *name, bool *copied, sw_error *error);

/* Copies the late attributes of the names that pass the check, after the last step. */
sw_status copy_late_attributes(sw_reader *reader, sw_writer *writer, newest_check check,
                               void *context, sw_error *error);

#endif
