#ifndef FUZZ_EXPLORE_H
#define FUZZ_EXPLORE_H

#include <stdbool.h>

/* Makes every kind of read on DATASET, a bounded number of times, and uses what it is given. */
void explore(bool salvage);

#endif
