#include "native/format/table_writer.h"

#define PAGE_SIZE 4000

static sw_status add_entry(swi_open_page *page, sw_string key, sw_string value, uint64_t ordinal,
                           sw_error *error) {
    size_t shared = 0;
    if (page->count == 0) {
        page->first_ordinal = ordinal;
    } else if (page->count % SWI_RESTART_INTERVAL == 0) {
        uint16_t offset = (uint16_t)page->entries.size;
        swi_add(&page->restarts, &offset, sizeof offset);
    } else {
        shared = swi_common_prefix(key, swi_bytes_view(&page->last_key));
    }
    sw_string suffix = {key.data + shared, key.size - shared};
    char *at = swi_begin_record(&page->entries, 3, suffix.size + value.size);
    if (at)
        swi_end_record(&page->entries,
                       swi_put_blob(swi_put_blob(swi_put_varint(at, shared), suffix), value));
    page->last_key.size = shared;
    swi_add(&page->last_key, suffix.data, suffix.size);
    page->count++;
    bool failed = page->entries.failed || page->restarts.failed || page->last_key.failed;
    return failed ? SW_NO_MEMORY(error) : SW_OK;
}

static void clear_page(swi_open_page *page) {
    swi_bytes_clear(&page->entries);
    swi_bytes_clear(&page->restarts);
    swi_bytes_clear(&page->last_key);
    page->count = 0;
}

static sw_status encode_page(swi_table_writer *table, unsigned level, sw_error *error) {
    const swi_open_page *page = &table->levels[level];
    swi_bytes_clear(&table->page);
    swi_add_u8(&table->page, level);
    swi_add_varint(&table->page, page->count);
    swi_add(&table->page, page->restarts.data, page->restarts.size);
    swi_add(&table->page, page->entries.data, page->entries.size);
    return swi_bytes_check(&table->page, error);
}

/* Writes a page, and links it into the level above under its first key. */
static sw_status close_page(swi_table_writer *table, unsigned level, sw_error *error) {
    swi_open_page *page = &table->levels[level];
    swi_ref ref;
    if (level + 1 == SWI_TABLE_LEVELS)
        return SW_FAIL(error, SW_E_ARGUMENT, "a table has too many entries");
    SW_TRY(encode_page(table, level, error));
    SW_TRY(swi_append(table->out, swi_bytes_view(&table->page), &ref, error));
    swi_bytes_clear(&table->link);
    swi_add_varint(&table->link, page->first_ordinal);
    swi_add_ref(&table->link, ref);
    SW_TRY(swi_bytes_check(&table->link, error));
    swi_parser first = swi_parse(swi_bytes_view(&page->entries));
    swi_take_varint(&first);
    table->height = (unsigned)swi_max(table->height, level + 1);
    SW_TRY(add_entry(&table->levels[level + 1], swi_take_blob(&first), swi_bytes_view(&table->link),
                     page->first_ordinal, error));
    clear_page(page);
    return SW_OK;
}

/* A page above the leaves needs at least two entries, or long keys would make the tree grow for
 * ever. */
static bool is_full(const swi_table_writer *table, unsigned level) {
    const swi_open_page *page = &table->levels[level];
    return page->entries.size >= PAGE_SIZE && (level == 0 || page->count > 1);
}

sw_status swi_table_add(swi_table_writer *table, sw_string key, sw_string value, sw_error *error) {
    SW_TRY(add_entry(&table->levels[0], key, value, table->count++, error));
    for (unsigned level = 0; is_full(table, level); level++)
        SW_TRY(close_page(table, level, error));
    return SW_OK;
}

sw_status swi_table_finish(swi_table_writer *table, sw_string *root, sw_error *error) {
    for (unsigned level = 0; level < table->height; level++)
        if (table->levels[level].count > 0)
            SW_TRY(close_page(table, level, error));
    SW_TRY(encode_page(table, table->height, error));
    *root = swi_bytes_view(&table->page);
    return SW_OK;
}

void swi_table_clear(swi_table_writer *table) {
    for (unsigned level = 0; level <= table->height; level++)
        clear_page(&table->levels[level]);
    table->count = 0;
    table->height = 0;
}

void swi_table_free(swi_table_writer *table) {
    for (unsigned level = 0; level < SWI_TABLE_LEVELS; level++) {
        swi_bytes_free(&table->levels[level].entries);
        swi_bytes_free(&table->levels[level].restarts);
        swi_bytes_free(&table->levels[level].last_key);
    }
    swi_bytes_free(&table->page);
    swi_bytes_free(&table->link);
}
