/* Gives the dataset or a variable in the output the attributes that it has in the input. Only what
 * differs is set, since the output stores every value that is set. */
#ifndef TOOLS_ATTRIBUTES_H
#define TOOLS_ATTRIBUTES_H

#include "base/basics.h"

/* Says that the output's attributes are not known to be those of any step of the input. */
#define NO_STEP UINT64_MAX

typedef struct attribute_owner {
    sw_writer *writer;
    const sw_variable *variable; /* NULL for the dataset */
    const sw_array *array;       /* likewise */
    bool without_late;           /* leaves the variables' late attributes to copy_late_attributes */
} attribute_owner;

/* The owner has the input's attributes of step `since`, and gets those of `step`. *bytes is kept up
 * to date as an upper bound on their size. */
sw_status match_attributes(const attribute_owner *owner, sw_reader *reader, uint64_t since,
                           uint64_t step, size_t *bytes, sw_error *error);

/* Sets an attribute of one uint64. */
sw_status set_number(sw_writer *writer, const sw_variable *variable, const char *name,
                     uint64_t value, sw_error *error);

/* Reads an attribute of one uint64. Gives false for any other attribute, and for NULL. */
bool get_number(const sw_attribute *attribute, uint64_t *value);

/* Tells whether the newest step of a name is in the output. */
typedef sw_status (*newest_check)(void *context, const char *name, bool *copied, sw_error *error);

/* Late attributes are those that were set after a variable's last step. This copies them for the
 * names that pass the check, once all steps are copied. */
sw_status copy_late_attributes(sw_reader *reader, sw_writer *writer, newest_check check,
                               void *context, sw_error *error);

#endif
