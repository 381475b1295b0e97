/* Shell patterns over UTF-8. Unlike fnmatch, they mean the same in every locale. */
#ifndef SWI_GLOB_H
#define SWI_GLOB_H

#include <stdbool.h>

/* What is wrong with the pattern, or NULL. */
const char *swi_glob_flaw(const char *pattern);

/* Whether the pattern matches nothing but its own text. */
bool swi_glob_is_literal(const char *pattern);

/* The pattern must have no flaw. */
bool swi_glob_matches(const char *pattern, const char *name);

#endif
