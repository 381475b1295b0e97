/* Writes a table: sorted keys with values, as a B-tree built from the leaves up. A step's variables
 * and a run of the name index are both tables. Memory is one open page for each level. */
#ifndef SWI_TABLE_WRITER_H
#define SWI_TABLE_WRITER_H

#include "native/format/segmented.h"

#define SWI_MAX_KEY (SW_MAX_NAME + 16)
#define SWI_TABLE_LEVELS 48
/* A key is stored without the prefix that it shares with the one before. Every so many are stored
 * whole, so that a search can start there. */
#define SWI_RESTART_INTERVAL 16

typedef struct swi_open_page {
    swi_bytes entries, restarts, last_key;
    uint64_t count, first_ordinal;
} swi_open_page;

/* All zero but `out` is an empty table. */
typedef struct swi_table_writer {
    swi_appender *out;
    uint64_t count;
    unsigned height;
    swi_bytes page, link;
    swi_open_page levels[SWI_TABLE_LEVELS];
} swi_table_writer;

sw_status swi_table_add(swi_table_writer *table, sw_string key, sw_string value, sw_error *error);

/* Writes all pages except the root, which the caller stores. *root is valid until the table is
 * cleared. */
sw_status swi_table_finish(swi_table_writer *table, sw_string *root, sw_error *error);

void swi_table_clear(swi_table_writer *table);
void swi_table_free(swi_table_writer *table);

#endif
