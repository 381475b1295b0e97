/* The operands by which a user picks variables, each a name or a glob. No operand picks all. */
#ifndef TOOLS_PATTERNS_H
#define TOOLS_PATTERNS_H

#include "cli/command.h"

typedef struct patterns {
    char *const *globs;
    bool *matched;
    int count;
} patterns;

/* Takes the operands from number `first` on. */
sw_status patterns_init(patterns *picked, const arguments *given, int first, sw_error *error);
void patterns_release(patterns *picked);

/* Notes which patterns match, for patterns_check. */
bool patterns_match(patterns *picked, const char *name);

/* The same test with no note. `picked` may be NULL for all names. */
bool patterns_include(const patterns *picked, const char *name);

/* Gives the text that every matching name starts with. */
void patterns_prefix(const patterns *picked, char prefix[static SW_MAX_NAME + 1]);

/* Fails if a pattern has matched nothing: it is probably misspelt. */
sw_status patterns_check(const patterns *picked, sw_error *error);

/* A glob also matches the name that is spelt as it is. */
bool glob_matches(const char *glob, const char *name);

#endif
