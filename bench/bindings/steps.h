/* The same small steps in each language. Step i holds "T", the 8 x 8 interior of an array of
 * 10 x 10 doubles whose first element is i, and the scalar "time", which is i too. */
#ifndef STEPS_H
#define STEPS_H

#ifdef __cplusplus
extern "C" {
#endif

void steps_in_c(const char *path, const char *params, int steps);
void steps_in_cpp(const char *path, const char *params, int steps);
void steps_in_fortran(const char *path, const char *params, int steps);

#ifdef __cplusplus
}
#endif
#endif
