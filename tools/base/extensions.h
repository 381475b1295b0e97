/* What the name of an output says about its format. */
#ifndef TOOLS_EXTENSIONS_H
#define TOOLS_EXTENSIONS_H

#include "base/basics.h"

/* Whether `path` ends in `extension`, in either case, and not counting slashes at its end. */
bool has_extension(const char *path, const char *extension);

/* Gives the extension of `path`, in lower case, if it promises some format, and otherwise NULL. */
const char *known_extension(const char *path);

#endif
