/* One line of progress on standard error, if that is a terminal. */
#ifndef TOOLS_PROGRESS_H
#define TOOLS_PROGRESS_H

#include <stdint.h>

/* `total` counts `unit`s, and is 0 if unknown. The strings must last until progress_end. */
void progress_begin(const char *activity, uint64_t total, const char *unit);

/* Adds to the units done, which may be a fraction, and to the bytes moved. */
void progress_add(double units, uint64_t bytes);

/* Sets the units done, in place of the fractions that were added before. */
void progress_reach(uint64_t units);

/* Makes room for other text; the line comes back by itself. */
void progress_erase(void);

void progress_end(void);

#endif
