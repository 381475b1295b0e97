/* The part of convert that writes ADIOS2's BP files. Python copies the values
 * (stepwell/_commands/convert.py), and the output is checked and put in its place here. */
#ifndef COMPAT_COMMAND_CONVERT_BP_H
#define COMPAT_COMMAND_CONVERT_BP_H

#include "cli/patterns.h"
#include "python/export.h"

/* Copies from the steps that `input` has. `picked` and `whole_from` are as in write/rows.h. */
sw_status convert_to_bp(const arguments *given, sw_reader *input, patterns *picked,
                        uint64_t whole_from, sw_error *error);

#endif
