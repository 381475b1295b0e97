/* The steps of `convert --newest`: only what the input shows by name. */
#ifndef TOOLS_NEWEST_H
#define TOOLS_NEWEST_H

#include "write/copy.h"

/* Copies each picked name's newest value, or if that is joined, all its rows since it was last
 * removed. All get the newest attributes, and so does the dataset. A step that is left with nothing
 * is not copied. */
sw_status copy_newest(void *picked, copier *copy, sw_error *error);

#endif
