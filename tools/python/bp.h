/* convert's way to and from ADIOS2's BP files. The values move in the Python package
 * (stepwell/_commands/convert.py), and the output is put in its place here. */
#ifndef TOOLS_BP_H
#define TOOLS_BP_H

#include "cli/command.h"

/* "BP4", "BP5" or "BP" (either) if OUT is to be in that format, and otherwise NULL. */
const char *asked_bp_engine(const arguments *given);

sw_status convert_from_bp(const arguments *given, sw_error *error);

/* Copies from the first `length` steps. */
sw_status convert_to_bp(const arguments *given, uint64_t length, sw_error *error);

#endif
