/* Calls on files and folders that the making of an output shares. */
#ifndef TOOLS_FILES_H
#define TOOLS_FILES_H

#include "base/basics.h"

/* Release *path with free. */
sw_status join_path(const char *folder, const char *name, char **path, sw_error *error);

typedef sw_status (*entry_visitor)(void *context, const char *path, const char *name,
                                   sw_error *error);

/* Gives the path and the name of all that is in the folder. */
sw_status visit_folder(const char *folder, entry_visitor visit, void *context, sw_error *error);

/* Whether an errno is one of the ways in which filesystems say that they lack a call. */
bool is_unsupported(int cause);

#endif
