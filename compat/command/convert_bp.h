/* convert's way to and from ADIOS2's BP files. The values move in the Python package
 * (stepwell/_commands/convert.py), and the output is put in its place here. */
#ifndef TOOLS_BP_H
#define TOOLS_BP_H

#include "cli/patterns.h"

/* "BP4", "BP5" or "BP" (either) if OUT is to be in that format, and otherwise NULL. */
const char *asked_bp_engine(const arguments *given);

sw_status convert_from_bp(const arguments *given, sw_error *error);

/* Copies from the steps that `input` has. `picked` and `whole_from` are as in write/rows.h. */
sw_status convert_to_bp(const arguments *given, sw_reader *input, patterns *picked,
                        uint64_t whole_from, sw_error *error);

#endif
