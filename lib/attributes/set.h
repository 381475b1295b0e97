/* Attributes as bytes. A set is a (name, value) record for each, sorted by name; in a set of
 * changes, an empty value removes its name. */
#ifndef SWI_ATTRIBUTE_SET_H
#define SWI_ATTRIBUTE_SET_H

#include "base/bytes.h"

void swi_add_attribute(swi_bytes *set, const sw_attribute *attribute);

/* As swi_attribute_digest, of a record that swi_add_attribute made. */
uint64_t swi_record_digest(sw_string name, sw_string value);

/* A walk over records, which is at one of them unless it is at the end. */
typedef struct swi_set_walk {
    swi_parser parser;
    bool at_end;
    sw_string name, value;
} swi_set_walk;

static inline void swi_set_advance(swi_set_walk *walk) {
    walk->at_end = walk->parser.left == 0;
    if (!walk->at_end) {
        walk->name = swi_take_blob(&walk->parser);
        walk->value = swi_take_blob(&walk->parser);
    }
}

static inline swi_set_walk swi_set_start(sw_string set) {
    swi_set_walk walk = {.parser = swi_parse(set)};
    swi_set_advance(&walk);
    return walk;
}

/* A walk over two sets at once. */
typedef struct swi_set_pair {
    swi_set_walk a, b;
    sw_string name;
    bool in_a, in_b;
    sw_string of_a, of_b; /* empty where a set lacks the name */
} swi_set_pair;

static inline swi_set_pair swi_pair_start(sw_string a, sw_string b) {
    return (swi_set_pair){.a = swi_set_start(a), .b = swi_set_start(b)};
}

/* Takes the least name off both sets; false at their end. */
bool swi_pair_next(swi_set_pair *pair);

/* Replaces *result by `set` with the changes made. With `keep_removals` it is a set of changes. */
sw_status swi_set_apply(sw_string set, sw_string changes, bool keep_removals, swi_bytes *result,
                        sw_error *error);

/* Replaces *result by the union of two sets of changes. If they differ on a name, *conflict is set
 * to it, and otherwise is empty. */
sw_status swi_set_unite(sw_string a, sw_string b, swi_bytes *result, sw_string *conflict,
                        sw_error *error);

/* Decodes each attribute in turn; a removal has type 0. */
sw_status swi_set_visit(sw_string set, sw_attribute_visitor visit, void *context, sw_error *error);

#endif
