#include "api/write/attribute_book.h"

#include "attributes/list.h"

typedef struct swi_book_entry {
    swi_map_node node;
    sw_attribute *values[SWI_STAGED + 1]; /* the latest that is there counts */
    struct swi_book_entry *next_changed;
} entry;

static bool is_changed(const entry *at) {
    return at->values[SWI_PENDING] || at->values[SWI_STAGED];
}

static const sw_attribute *value_of(const entry *at) {
    for (int time = SWI_STAGED; at && time >= SWI_COMMITTED; time--)
        if (at->values[time])
            return at->values[time];
    return NULL;
}

static size_t weight_of(const sw_attribute *value) {
    return value && value->type ? swi_attribute_weight(value) : 0;
}

static entry *find(const swi_attribute_book *book, const char *name) {
    return (entry *)swi_map_find(&book->entries, swi_string(name));
}

static void put_value(swi_attribute_book *book, entry *at, swi_change_time time,
                      sw_attribute *value) {
    size_t before = weight_of(value_of(at));
    swi_free(at->values[time]);
    at->values[time] = value;
    size_t after = weight_of(value_of(at));
    book->weight += after - before;
    book->count += (size_t)(after > 0) - (before > 0);
}

static void free_entry(swi_map_node *node) {
    for (int time = SWI_COMMITTED; time <= SWI_STAGED; time++)
        swi_free(((entry *)node)->values[time]);
    swi_free(node);
}

sw_status swi_book_check_room(const swi_attribute_book *book, const sw_attribute *const *changes,
                              size_t count, sw_error *error) {
    size_t weight = book->weight;
    for (size_t i = 0; i < count; i++)
        weight += weight_of(changes[i]) - weight_of(value_of(find(book, changes[i]->name)));
    if (weight <= SW_MAX_ATTRIBUTE_BYTES)
        return SW_OK;
    return SW_FAIL(
        error, SW_E_ARGUMENT,
        "its attributes would exceed the limit of %zu bytes; store large values as variables",
        SW_MAX_ATTRIBUTE_BYTES);
}

sw_status swi_book_set(swi_attribute_book *book, const sw_attribute *attribute,
                       swi_change_time time, sw_error *error) {
    sw_attribute *value = swi_attribute_copy(attribute);
    entry *at = find(book, attribute->name);
    if (value && !at)
        at = swi_map_add(&book->entries, swi_string(attribute->name), sizeof *at);
    if (!value || !at) {
        swi_free(value);
        return SW_NO_MEMORY(error);
    }
    if (time != SWI_COMMITTED && !is_changed(at)) {
        at->next_changed = book->changed;
        book->changed = at;
    }
    put_value(book, at, time, value);
    return SW_OK;
}

sw_status swi_book_changes(const swi_attribute_book *book, swi_bytes *pointers, sw_error *error) {
    swi_bytes_clear(pointers);
    for (const entry *at = book->changed; at; at = at->next_changed)
        swi_add(pointers, &(const sw_attribute *){value_of(at)}, sizeof(sw_attribute *));
    SW_TRY(swi_bytes_check(pointers, error));
    swi_sort_attributes((const sw_attribute **)pointers->data,
                        pointers->size / sizeof(sw_attribute *));
    return SW_OK;
}

static void drop_if_absent(swi_attribute_book *book, entry *at) {
    if (weight_of(value_of(at)) == 0) {
        swi_map_remove(&book->entries, &at->node);
        free_entry(&at->node);
    }
}

void swi_book_commit(swi_attribute_book *book) {
    while (book->changed) {
        entry *at = book->changed;
        book->changed = at->next_changed;
        for (int time = SWI_PENDING; time <= SWI_STAGED; time++)
            if (at->values[time]) {
                swi_free(at->values[SWI_COMMITTED]);
                at->values[SWI_COMMITTED] = at->values[time];
                at->values[time] = NULL;
            }
        drop_if_absent(book, at);
    }
}

void swi_book_roll_back(swi_attribute_book *book, sw_string owner, uint64_t rejected) {
    for (entry **link = &book->changed; *link;) {
        entry *at = *link;
        put_value(book, at, SWI_STAGED, NULL);
        if (rejected && swi_attribute_id(owner, at->node.key) == rejected)
            put_value(book, at, SWI_PENDING, NULL);
        if (is_changed(at)) {
            link = &at->next_changed;
        } else {
            *link = at->next_changed;
            drop_if_absent(book, at);
        }
    }
}

const sw_attribute *swi_book_find(const swi_attribute_book *book, const char *name) {
    const sw_attribute *value = value_of(find(book, name));
    return value && value->type ? value : NULL;
}

sw_status swi_book_list(const swi_attribute_book *book, sw_attributes **list, sw_error *error) {
    sw_status status = SW_OK;
    SW_TRY(swi_attributes_new(list, error));
    for (const swi_map_node *node = swi_map_next(&book->entries, NULL); node && status == SW_OK;
         node = swi_map_next(&book->entries, node))
        if (value_of((const entry *)node)->type)
            status = swi_attributes_add(*list, value_of((const entry *)node), error);
    return swi_attributes_finish(list, status);
}

void swi_book_free(swi_attribute_book *book) {
    swi_map_free(&book->entries, free_entry);
    *book = (swi_attribute_book){0};
}
