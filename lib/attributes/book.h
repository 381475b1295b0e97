/* The attributes of one variable or of the dataset, and the changes to them that have yet to be
 * committed. A change costs the same however many there are. All zero is empty. */
#ifndef SWI_ATTRIBUTE_BOOK_H
#define SWI_ATTRIBUTE_BOOK_H

#include "base/map.h"

typedef struct swi_attribute_book {
    swi_map entries;
    struct swi_book_entry *changed;
    size_t weight, count; /* of the attributes in force */
    size_t late_count;    /* of those whose names start with SW_LATE_PREFIX */
} swi_attribute_book;

typedef enum swi_change_time {
    SWI_COMMITTED, /* inherited from an earlier writer */
    SWI_PENDING,   /* it outlives a failed step */
    SWI_STAGED     /* it falls with the open step */
} swi_change_time;

/* Refuses changes that would take the book past its limit. */
sw_status swi_book_check_room(const swi_attribute_book *book, const sw_attribute *const *changes,
                              size_t count, sw_error *error);

/* Type 0 removes the attribute. `attempt` is the one at a step that is open, or 0. A failure
 * changes nothing. */
sw_status swi_book_set(swi_attribute_book *book, const sw_attribute *attribute,
                       swi_change_time time, uint64_t attempt, sw_error *error);

/* These replace *pointers by one to each change, or to each attribute in force, sorted by name. */
sw_status swi_book_changes(const swi_attribute_book *book, swi_bytes *pointers, sw_error *error);
sw_status swi_book_values(const swi_attribute_book *book, bool with_late, swi_bytes *pointers,
                          sw_error *error);

/* Visits the attributes in force and the removals that are not yet committed, in any order. */
sw_status swi_book_visit(const swi_attribute_book *book, sw_attribute_visitor visit, void *context,
                         sw_error *error);

/* Replaces *digests by a record of the name and the digest of each committed value, or only of
 * those that have been changed since, sorted by name. */
sw_status swi_book_digests(const swi_attribute_book *book, bool only_changed, swi_bytes *scratch,
                           swi_bytes *digests, sw_error *error);

/* Frees the committed values but for their digests, and with `changes_too` forgets all changes. */
void swi_book_shed(swi_attribute_book *book, bool changes_too);

void swi_book_commit(swi_attribute_book *book);

/* After a failed step. The attribute whose id is `rejected` would fail every later step too. */
void swi_book_roll_back(swi_attribute_book *book, sw_string owner, uint64_t rejected);

/* The value in force, or NULL. */
const sw_attribute *swi_book_find(const swi_attribute_book *book, const char *name);

/* Whether it has a value, or a removal that is not yet committed. */
bool swi_book_mentions(const swi_attribute_book *book, const char *name);

/* Whether the attribute was given another value than this one during that attempt at a step. */
bool swi_book_contradicts(const swi_attribute_book *book, const sw_attribute *attribute,
                          uint64_t attempt);

sw_status swi_book_list(const swi_attribute_book *book, sw_attributes **list, sw_error *error);
void swi_book_free(swi_attribute_book *book);

#endif
