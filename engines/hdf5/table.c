#include "table.h"

#include <xxhash.h>

#include "attributes.h"
#include "names.h"

#define PAGE_BYTES (16 * KIB)

typedef struct page_end {
    uint64_t end; /* of the page's bytes in the table */
    uint64_t checksum;
} page_end;

static short_name page_name(uint64_t number) {
    return number == NONE ? (short_name){TABLE_NAME} : numbered(TABLE_NAME ".", number);
}

static sw_status write_page(table *self, uint64_t number, sw_error *error) {
    buffer *bytes = &self->pages[0].bytes;
    page_end end = {self->size, XXH3_64bits_withSeed(bytes->data, bytes->size, self->size)};
    TRY(buffer_append(bytes, &end, sizeof end, error));
    uint64_t length = bytes->size;
    bytes->size = 0;
    sw_attribute page = {.type = SW_UINT8, .ndim = 1, .shape = &length, .data = bytes->data};
    return attribute_write(self->group, page_name(number).text, &page, error);
}

sw_status table_append(table *self, const void *data, size_t size, sw_error *error) {
    buffer *bytes = &self->pages[0].bytes;
    for (size_t done = 0, part; done < size; done += part) {
        if (bytes->size == PAGE_BYTES)
            TRY(write_page(self, self->size / PAGE_BYTES - 1, error));
        part = least(size - done, PAGE_BYTES - bytes->size);
        TRY(buffer_append(bytes, (const char *)data + done, part, error));
        self->size += part;
    }
    return SW_OK;
}

sw_status table_finish(table *self, sw_error *error) {
    return write_page(self, NONE, error);
}

sw_status table_exists(hid_t group, bool *exists, sw_error *error) {
    htri_t found = H5Aexists(group, TABLE_NAME);
    CHECK(found, "look for an attribute");
    *exists = false;
    if (!found)
        return SW_OK;
    SCOPED_ID id = H5Aopen(group, TABLE_NAME, H5P_DEFAULT);
    CHECK(id, "open an attribute");
    SCOPED_ID type = H5Aget_type(id);
    CHECK(type, "read a type");
    *exists = H5Tequal(type, H5T_STD_U8LE) > 0;
    return SW_OK;
}

sw_status table_remove(hid_t group, sw_error *error) {
    for (uint64_t number = 0;; number++) {
        htri_t exists = H5Aexists(group, page_name(number).text);
        CHECK(exists, "look for an attribute");
        TRY(attribute_remove(group, page_name(exists ? number : NONE).text, error));
        if (!exists)
            return SW_OK;
    }
}

/* Reads a page, by its number or as the last one, and tells where it ends. */
static sw_status read_page(hid_t group, uint64_t number, table_page *page, uint64_t *end,
                           sw_error *error) {
    page_end stored;
    page->number = NONE;
    SCOPED_ID id = H5Aopen(group, page_name(number).text, H5P_DEFAULT);
    CHECK(id, "open the attribute \"" TABLE_NAME "\"");
    SCOPED_ID space = H5Aget_space(id);
    size_t size = (size_t)H5Sget_simple_extent_npoints(space);
    if (size <= sizeof stored || size > PAGE_BYTES + sizeof stored)
        return BAD_TABLE(error);
    TRY(buffer_resize(&page->bytes, size, error));
    CHECK(H5Aread(id, H5T_NATIVE_UINT8, page->bytes.data), "read an attribute");
    size = page->bytes.size -= sizeof stored;
    memcpy(&stored, page->bytes.data + size, sizeof stored);
    if (stored.checksum != XXH3_64bits_withSeed(page->bytes.data, size, stored.end) ||
        stored.end < size || (stored.end - size) % PAGE_BYTES != 0)
        return BAD_TABLE(error);
    page->number = (stored.end - size) / PAGE_BYTES;
    *end = stored.end;
    return SW_OK;
}

sw_status table_open(hid_t group, table *self, sw_error *error) {
    self->group = group;
    self->size = 0;
    self->pages[1].number = NONE;
    return read_page(group, NONE, &self->pages[0], &self->size, error);
}

table table_share(const table *self) {
    table copy = {self->group, self->size, {{.number = NONE}, {.number = NONE}}};
    const table_page *page = &self->pages[0];
    if (buffer_append(&copy.pages[0].bytes, page->bytes.data, page->bytes.size, NULL) == SW_OK)
        copy.pages[0].number = page->number;
    return copy;
}

static sw_status turn_to(table *self, uint64_t number, sw_error *error) {
    if (self->pages[0].number == number)
        return SW_OK;
    table_page other = self->pages[1];
    self->pages[1] = self->pages[0];
    self->pages[0] = other;
    if (other.number == number)
        return SW_OK;
    uint64_t end = 0;
    bool is_last = number == (self->size - 1) / PAGE_BYTES;
    TRY(read_page(self->group, is_last ? NONE : number, &self->pages[0], &end, error));
    if (end == least(self->size, (number + 1) * PAGE_BYTES))
        return SW_OK;
    self->pages[0].number = NONE;
    return BAD_TABLE(error);
}

static bool holds(const table *self, uint64_t offset, uint64_t size) {
    return offset <= self->size && size <= self->size - offset;
}

sw_status table_read(table *self, uint64_t *offset, void *data, size_t size, sw_error *error) {
    if (!holds(self, *offset, size))
        return BAD_TABLE(error);
    for (size_t done = 0, part; done < size; done += part, *offset += part) {
        TRY(turn_to(self, *offset / PAGE_BYTES, error));
        part = least(size - done, PAGE_BYTES - *offset % PAGE_BYTES);
        memcpy((char *)data + done, self->pages[0].bytes.data + *offset % PAGE_BYTES, part);
    }
    return SW_OK;
}

sw_status table_read_buffer(table *self, uint64_t *offset, uint64_t size, buffer *data,
                            sw_error *error) {
    if (!holds(self, *offset, size))
        return BAD_TABLE(error);
    TRY(buffer_resize(data, size, error));
    return table_read(self, offset, data->data, size, error);
}

void table_free(table *self) {
    buffer_free(&self->pages[0].bytes);
    buffer_free(&self->pages[1].bytes);
}
