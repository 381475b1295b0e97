/* Names in the file. Replacing %25 by "%", %2F by "/", %2E by "." and %00 by nothing, in one pass,
 * gives back the user's name. */
#ifndef HDF5_NAMES_H
#define HDF5_NAMES_H

#include "engine.h"

#define STEP_COUNT_NAME "NumSteps"
#define TABLE_NAME "stepwell"

/* Added to a name whose place is needed for something else. */
#define DISPLACED "%00"

/* In a step: the group of copies of blocks that later ones overlap. */
#define COPIES_NAME DISPLACED "overlapped"

typedef struct escaped_name {
    char text[3 * SW_MAX_NAME + 64];
} escaped_name;

/* Whether HDF5 takes the name as a path to that name and no other. */
bool is_plain_path(const char *name);

/* Whether the variable's slashes become groups. */
bool is_nested(const char *name);

/* A variable's path within its step. */
void variable_path(const char *name, bool displaced, escaped_name *path);

/* The name on the root group of one of the dataset's attributes. */
void root_attribute_name(const char *name, escaped_name *escaped);

/* Whether it is one of some names that each end in a NUL. */
bool is_among(const buffer *names, const char *name);

typedef struct short_name {
    char text[48];
} short_name;

/* "Step7" from "Step" and 7. */
short_name numbered(const char *prefix, uint64_t number);

#endif
