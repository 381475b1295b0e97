#include "native/read/table.h"

typedef struct page {
    unsigned level;
    uint64_t count, first_ordinal;
    sw_string restarts, entries;
} page;

/* What a search looks for: a key, or if that is NULL an ordinal. */
typedef struct goal {
    const sw_string *key;
    uint64_t ordinal;
} goal;

static sw_status malformed(const swi_table *table, sw_error *error) {
    return SW_FAIL(error, SW_E_CORRUPT, "a table in file \"%s\" is malformed",
                   swi_name_of(table->file).text);
}

static bool parse_page(sw_string bytes, page *result) {
    swi_parser parser = swi_parse(bytes);
    result->level = swi_take_u8(&parser);
    result->count = swi_take_at_most(&parser, bytes.size);
    if (result->count == 0)
        return false;
    result->restarts =
        swi_take(&parser, (result->count - 1) / SWI_RESTART_INTERVAL * sizeof(uint16_t));
    result->entries = swi_take_rest(&parser);
    return !parser.failed;
}

static inline bool step_forward(swi_cursor *cursor) {
    swi_parser rest = cursor->rest;
    size_t shared = swi_take_at_most(&rest, cursor->key.size);
    sw_string suffix = swi_take_blob(&rest);
    cursor->value = swi_take_blob(&rest);
    if (rest.failed || suffix.size > SWI_MAX_KEY - shared)
        return false;
    cursor->rest = rest;
    cursor->key.size = shared + suffix.size;
    cursor->ordinal++;
    cursor->left_in_page--;
    swi_put(cursor->key_bytes + shared, suffix.data, suffix.size);
    return true;
}

static bool go_to_restart(const page *in, uint64_t restart, swi_cursor *cursor) {
    uint16_t offset = 0;
    if (restart > 0)
        memcpy(&offset, in->restarts.data + (restart - 1) * sizeof offset, sizeof offset);
    cursor->rest = swi_parse(in->entries);
    swi_take(&cursor->rest, offset);
    cursor->key = (sw_string){cursor->key_bytes, 0};
    cursor->ordinal = in->first_ordinal + restart * SWI_RESTART_INTERVAL - 1;
    cursor->left_in_page = in->count - restart * SWI_RESTART_INTERVAL;
    return step_forward(cursor);
}

static inline int compare_to_goal(const page *in, const swi_cursor *cursor, goal wanted) {
    if (wanted.key)
        return swi_compare(cursor->key, *wanted.key);
    swi_parser link = swi_parse(cursor->value);
    uint64_t ordinal = in->level == 0 ? cursor->ordinal : swi_take_varint(&link);
    return (ordinal > wanted.ordinal) - (ordinal < wanted.ordinal);
}

/* Goes to the last restart that is not past the goal, or to the first. */
static bool narrow(const page *in, goal wanted, swi_cursor *cursor) {
    uint64_t low = 0;
    for (uint64_t high = in->restarts.size / sizeof(uint16_t); low < high;) {
        uint64_t middle = (low + high + 1) / 2;
        if (!go_to_restart(in, middle, cursor))
            return false;
        if (compare_to_goal(in, cursor, wanted) <= 0)
            low = middle;
        else
            high = middle - 1;
    }
    return go_to_restart(in, low, cursor);
}

static sw_status descend(const swi_table *table, goal wanted, page *at, swi_cursor *cursor,
                         sw_error *error) {
    sw_string chosen = cursor->value;
    while (cursor->left_in_page > 0) {
        if (!step_forward(cursor))
            return malformed(table, error);
        if (compare_to_goal(at, cursor, wanted) > 0)
            break;
        chosen = cursor->value;
    }
    swi_parser link = swi_parse(chosen);
    unsigned level = at->level;
    sw_string child;
    at->first_ordinal = swi_take_at_most(&link, table->count);
    SW_TRY(swi_cache_page(table->cache, table->file, swi_take_ref(&link), &child, error));
    return parse_page(child, at) && at->level < level ? SW_OK : malformed(table, error);
}

/* Stops at the goal, or at the end of the only leaf that could hold it. */
static sw_status search(const swi_table *table, goal wanted, swi_cursor *cursor, bool *reached,
                        sw_error *error) {
    page at = {0};
    if (!parse_page(table->root, &at))
        return malformed(table, error);
    for (;;) {
        if (!narrow(&at, wanted, cursor))
            return malformed(table, error);
        if (at.level == 0)
            break;
        SW_TRY(descend(table, wanted, &at, cursor, error));
    }
    while (!(*reached = compare_to_goal(&at, cursor, wanted) >= 0) && cursor->left_in_page > 0)
        if (!step_forward(cursor))
            return malformed(table, error);
    return cursor->ordinal < table->count ? SW_OK : malformed(table, error);
}

sw_status swi_table_at(const swi_table *table, uint64_t ordinal, swi_cursor *cursor,
                       sw_error *error) {
    bool reached;
    cursor->valid = ordinal < table->count;
    if (!cursor->valid)
        return SW_OK;
    SW_TRY(search(table, (goal){.ordinal = ordinal}, cursor, &reached, error));
    return cursor->ordinal == ordinal ? SW_OK : malformed(table, error);
}

sw_status swi_table_seek(const swi_table *table, sw_string key, swi_cursor *cursor,
                         sw_error *error) {
    bool reached;
    cursor->valid = table->count > 0;
    if (!cursor->valid)
        return SW_OK;
    SW_TRY(search(table, (goal){.key = &key}, cursor, &reached, error));
    return reached ? SW_OK : swi_table_next(table, cursor, error);
}

sw_status swi_table_next(const swi_table *table, swi_cursor *cursor, sw_error *error) {
    if (cursor->left_in_page == 0 || cursor->ordinal + 1 == table->count)
        return swi_table_at(table, cursor->ordinal + 1, cursor, error);
    return step_forward(cursor) ? SW_OK : malformed(table, error);
}

uint64_t swi_table_upper_pages(const swi_table *table) {
    page root = {0};
    return parse_page(table->root, &root) && root.level > 1 ? root.count : 0;
}

sw_status swi_table_load_upper(const swi_table *table, uint64_t index, sw_error *error) {
    page root = {0};
    swi_cursor cursor;
    bool found = parse_page(table->root, &root) && go_to_restart(&root, 0, &cursor);
    for (; found && index > 0; index--)
        found = step_forward(&cursor);
    if (!found)
        return malformed(table, error);
    swi_parser link = swi_parse(cursor.value);
    swi_take_varint(&link);
    return swi_cache_page(table->cache, table->file, swi_take_ref(&link), &(sw_string){0}, error);
}
