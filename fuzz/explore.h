#ifndef FUZZ_EXPLORE_H
#define FUZZ_EXPLORE_H

#include <stepwell.h>

/* Makes every kind of read on DATASET, a bounded number of times, and uses what it is given. */
void explore(bool salvage);

/* The same for one step. */
void explore_step(sw_reader *reader, uint64_t step);

#endif
