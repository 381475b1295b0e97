/* The outputs of convert that Python writes (stepwell/_commands/convert.py). They are checked and
 * put in their place here. */
#ifndef TOOLS_EXPORT_H
#define TOOLS_EXPORT_H

#include "cli/command.h"

typedef struct export_format {
    const char *name;   /* for --format, and for Python */
    const char *title;  /* in messages */
    const char *ending; /* of OUT */
    /* If not NULL, the format has a second file, whose path is OUT's with this added. */
    const char *companion;
    bool is_bp;
} export_format;

/* Gives the format that --format or else OUT's name asks for, or NULL if Python does not write it.
 */
const export_format *asked_export(const arguments *given);

/* Has Python write OUT. `json` is an object with what it needs to know beyond the options. */
sw_status export_in_python(const arguments *given, const export_format *format, const char *json,
                           sw_error *error);

#endif
