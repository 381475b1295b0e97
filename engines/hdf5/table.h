/* A table: the engine's own bytes about the file or one step, in attributes of that group, where
 * tools that list objects do not show them. Each page has a checksum. The last page is named
 * "stepwell", and those before it "stepwell.0" and so on. records.h says what the bytes mean. */
#ifndef HDF5_TABLE_H
#define HDF5_TABLE_H

#include "library.h"

typedef struct table_page {
    uint64_t number;
    buffer bytes;
} table_page;

/* All zero but the group is an empty table, ready for writing. */
typedef struct table {
    hid_t group; /* borrowed */
    uint64_t size;
    table_page pages[2]; /* the one used last comes first */
} table;

sw_status table_append(table *self, const void *data, size_t size, sw_error *error);
sw_status table_finish(table *self, sw_error *error);

sw_status table_exists(hid_t group, bool *exists, sw_error *error);
sw_status table_remove(hid_t group, sw_error *error);

sw_status table_open(hid_t group, table *self, sw_error *error);

/* Another reader of an open table, with pages of its own. */
table table_share(const table *self);

/* Reads at *offset, and moves it on. */
sw_status table_read(table *self, uint64_t *offset, void *data, size_t size, sw_error *error);
sw_status table_read_buffer(table *self, uint64_t *offset, uint64_t size, buffer *data,
                            sw_error *error);

void table_free(table *self);

#define BAD_TABLE(error) FAIL(error, SW_E_CORRUPT, "the attribute \"stepwell\" is damaged")

#endif
