/* A temporary working folder for each test, and a look at the files in it. */
#ifndef SUPPORT_SCRATCH_H
#define SUPPORT_SCRATCH_H

#include "check.h"

/* A test that runs inside an empty folder of its own, so it can use relative paths. */
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

int enter_scratch(void **state);
int leave_scratch(void **state);

void write_text_file(const char *path, const char *text);
void remove_tree(const char *path);

/* Over the files and folders that match a glob. A folder counts with all that is in it. */
size_t count_files(const char *pattern);
uint64_t bytes_in_files(const char *pattern);
void for_each_file(const char *pattern, void (*visit)(const char *path));

/* Changes with the name, the length or any byte of a file at or under `path`. */
uint64_t fingerprint(const char *path);

#endif
