/* Attributes as bytes, the form in which they are sent and stored. A set has a (name, value) record
 * for each attribute, sorted by name. In a set of changes, an empty value removes its name. */
#ifndef SWI_ATTRIBUTE_SET_H
#define SWI_ATTRIBUTE_SET_H

#include "base/bytes.h"

void swi_add_attribute(swi_bytes *set, const sw_attribute *attribute);

/* Gives for an encoded attribute what swi_attribute_digest gives for the struct. */
uint64_t swi_record_digest(sw_string name, sw_string value);

/* An iterator over a set. `name` and `value` are the current record, unless `at_end`. */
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

/* An iterator over two sets at once, in the order of their names. */
typedef struct swi_set_pair {
    swi_set_walk a, b;
    sw_string name;
    bool in_a, in_b;
    sw_string of_a, of_b; /* empty where a set lacks the name */
} swi_set_pair;

static inline swi_set_pair swi_pair_start(sw_string a, sw_string b) {
    return (swi_set_pair){.a = swi_set_start(a), .b = swi_set_start(b)};
}

/* Moves to the next name that either set has. Returns false at the end of both. */
bool swi_pair_next(swi_set_pair *pair);

/* Applies changes to a set, into *result. With `keep_removals`, the result is itself a set of
 * changes. */
sw_status swi_set_apply(sw_string set, sw_string changes, bool keep_removals, swi_bytes *result,
                        sw_error *error);

/* Puts the union of two sets into *result. If they give a name different values, *conflict is that
 * name; otherwise it is empty. With `has_timestamps`, each value starts with a uint64_t that is not
 * compared, and the union keeps the lower one. */
sw_status swi_set_unite(sw_string a, sw_string b, bool has_timestamps, swi_bytes *result,
                        sw_string *conflict, sw_error *error);

/* Decodes each attribute in turn; a removal has type 0. */
sw_status swi_set_visit(sw_string set, sw_attribute_visitor visit, void *context, sw_error *error);

#endif
