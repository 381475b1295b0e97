/* The one matcher of shell patterns, for parameters, the command and Python alike. They share
 * sw_glob_matches, which stepwell_engine.h declares.
 *
 * A pattern counts UTF-8 characters and means the same in every locale. fnmatch does not: even in
 * C.UTF-8, glibc 2.36 lets "??" match one Greek letter, and finds none in a range of them. */
#ifndef SWI_GLOB_H
#define SWI_GLOB_H

#include <stepwell_engine.h>

/* Says why a pattern is probably a mistake, or returns NULL. */
const char *swi_glob_problem(const char *pattern);

/* Whether the pattern matches nothing but its own text. */
bool swi_glob_is_literal(const char *pattern);

#endif
