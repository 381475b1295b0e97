/* Making types: each is checked, named and taken apart once. docs/format.md has the grammar of the
 * names, which type_parser.c reads. */
#ifndef SWI_TYPE_MAKER_H
#define SWI_TYPE_MAKER_H

#include "base/bytes.h"

#define SWI_MOST_TYPE_DEPTH 16

/* Whether a character needs no quotes in the name of a field or a label. */
static inline bool swi_is_word_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/* The bytes that a field takes, or 0 if it has no such size within SW_MAX_ELEMENT. */
size_t swi_field_size(const sw_field *field);

/* `unit` may be empty. */
sw_status swi_make_time(sw_kind kind, uint64_t multiple, sw_string unit, sw_type *type,
                        sw_error *error);

/* For SW_KIND_CHAR, SW_KIND_UCS4 and SW_KIND_OPAQUE. */
sw_status swi_make_fixed(sw_kind kind, uint64_t length, sw_type *type, sw_error *error);

sw_status swi_make_sequence(const sw_field *item, sw_type *type, sw_error *error);

/* In type_parser.c. *type comes as the byte that a file or a message has for it. If that is
 * SWI_NAMED_TYPE, this takes the name. A type that no array of `ndim` axes can have is damage. */
sw_status swi_complete_type(swi_parser *bytes, int ndim, sw_type *type, sw_error *error);

#endif
