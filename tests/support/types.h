/* Types that are made, and their elements. All here goes by the public fields of a type, and so
 * checks the parts that the library derives from them. */
#ifndef SUPPORT_TYPES_H
#define SUPPORT_TYPES_H

#include "check.h"
#include "random.h"

sw_type type_named(const char *name);

bool takes_fill(sw_type type);

/* Any kind, with records that are padded, out of order and nested up to `depth`. */
sw_type random_type(prng *random, int depth);

/* A record of so many int8. */
sw_status make_wide_type(size_t count, sw_type *type);

/* The elements are the same bit for bit, their padding aside. */
void assert_same_elements(sw_type type, const void *actual, const void *expected, size_t count);

/* Puts this rank's rows of a variable of each kind of type, with attributes. Every rank makes the
 * types in another order, so that their numbers differ. */
void write_samples(sw_writer *writer);

/* Reads them whole, in part and field by field. */
void check_samples(sw_reader *reader, uint64_t step);

/* The array holds `expected`, whole and in part, and each field at any depth its share. */
void assert_records(const sw_array *array, const void *expected);

#endif
