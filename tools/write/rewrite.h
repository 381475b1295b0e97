/* convert and repair both make OUT, their second operand, from IN, their first. */
#ifndef TOOLS_REWRITE_H
#define TOOLS_REWRITE_H

#include "write/copy.h"
#include "write/settings.h"

typedef sw_status (*step_copier)(void *context, copier *copy, sw_error *error);

/* Opens the output, has `fill` write its steps, and puts it in place if all went well. */
sw_status rewrite_dataset(const arguments *given, sw_reader *input, step_copier fill, void *context,
                          sw_error *error);

#endif
