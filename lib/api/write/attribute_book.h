/* The attributes that this rank has set on one variable or on the dataset, and which of them the
 * engine has yet to commit. All zero is empty. */
#ifndef SWI_ATTRIBUTE_BOOK_H
#define SWI_ATTRIBUTE_BOOK_H

#include "base/map.h"

typedef struct swi_attribute_book {
    swi_map entries;
    struct swi_book_entry *changed;
    size_t weight, count; /* of the attributes in force */
} swi_attribute_book;

typedef enum swi_change_time {
    SWI_COMMITTED, /* inherited from an earlier writer */
    SWI_PENDING,   /* it outlives a failed step */
    SWI_STAGED     /* it falls with the open step */
} swi_change_time;

/* Refuses changes that would take the book past its limit. */
sw_status swi_book_check_room(const swi_attribute_book *book, const sw_attribute *const *changes,
                              size_t count, sw_error *error);

/* Type 0 removes the attribute. A failure changes nothing. */
sw_status swi_book_set(swi_attribute_book *book, const sw_attribute *attribute,
                       swi_change_time time, sw_error *error);

/* Replaces *pointers by one to each change, sorted by name. */
sw_status swi_book_changes(const swi_attribute_book *book, swi_bytes *pointers, sw_error *error);

void swi_book_commit(swi_attribute_book *book);

/* After a failed step. The attribute whose id is `rejected` would fail every later step too. */
void swi_book_roll_back(swi_attribute_book *book, sw_string owner, uint64_t rejected);

/* The value in force, or NULL. */
const sw_attribute *swi_book_find(const swi_attribute_book *book, const char *name);

sw_status swi_book_list(const swi_attribute_book *book, sw_attributes **list, sw_error *error);
void swi_book_free(swi_attribute_book *book);

#endif
