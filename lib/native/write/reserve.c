/* sw_reserve_rows: adds to the file that a drop keeps, in a dataset that no writer has open. */
#include "base/utf8.h"
#include "native/format/dropped_rows.h"
#include "native/read/dataset.h"

typedef struct reserving {
    swi_dataset *dataset;
    swi_file folder, header_file;
    swi_header header;
    swi_dropped_rows rows;
} reserving;

static sw_status claim(reserving *self, const char *path, sw_error *error) {
    SW_TRY(swi_dataset_new(path, true, &self->dataset, error));
    sw_status status = swi_pool_folder(&self->dataset->pool, &self->folder, error);
    if (status != SW_OK && error->os_errno == ENOENT)
        return sw_fail(error, SW_E_NO_DATASET, ENOENT, "there is no dataset");
    if (status != SW_OK && error->os_errno == ENOTDIR)
        return SW_FAIL(error, SW_E_UNSUPPORTED, "only a native dataset joins rows");
    SW_TRY(status);
    SW_TRY(swi_dataset_start(self->dataset, &self->header, error));
    SW_TRY(swi_file_open(&self->folder, SWI_HEADER_NAME, SWI_UPDATE, &self->header_file, error));
    return self->header.closed ? SW_OK : SW_FAIL(error, SW_E_ORDER, "it is not closed");
}

/* Raises the ends of `rows` to those of `more`. A name that one of them does not list is among its
 * others. */
static sw_status merge(swi_dropped_rows *rows, const swi_dropped_rows *more, sw_error *error) {
    uint64_t others = rows->others;
    for (swi_map_node *node = NULL; (node = swi_map_next(&rows->ends, node));)
        SW_TRY(
            swi_dropped_rows_note(rows, node->key, swi_dropped_rows_end(more, node->key), error));
    for (swi_map_node *node = NULL; (node = swi_map_next(&more->ends, node));)
        if (!swi_map_find(&rows->ends, node->key))
            SW_TRY(swi_dropped_rows_note(rows, node->key,
                                         swi_max(others, ((swi_named_end *)node)->end), error));
    rows->others = swi_max(rows->others, more->others);
    rows->step = swi_max(rows->step, more->step);
    return SW_OK;
}

static sw_status take_ends(const sw_row_end *ends, size_t count, swi_dropped_rows *rows,
                           sw_error *error) {
    for (size_t i = 0; i < count; i++) {
        sw_string name = swi_string(ends[i].name ? ends[i].name : "");
        if ((ends[i].name && !swi_is_name(name.data, name.size)) || ends[i].end > INT64_MAX)
            return SW_FAIL(error, SW_E_ARGUMENT,
                           "entry %zu needs a variable's name, and an end below 2^63", i);
        SW_TRY(swi_dropped_rows_note(rows, name, ends[i].end, error));
    }
    return SW_OK;
}

static sw_status reserve(reserving *self, const char *path, swi_dropped_rows *wanted,
                         sw_error *error) {
    SW_TRY(claim(self, path, error));
    uint64_t seed = self->dataset->seed;
    if (self->header.has_dropped_rows)
        SW_TRY(swi_dropped_rows_read(&self->folder, seed, &self->rows, error));
    wanted->step = swi_min(wanted->step, self->dataset->steps);
    SW_TRY(merge(&self->rows, wanted, error));
    SW_TRY(swi_dropped_rows_write(&self->folder, seed, &self->rows, error));
    self->header.has_dropped_rows = true;
    SW_TRY(swi_header_write(&self->header_file, &self->header, true, error));
    return swi_file_finish(&self->header_file, error);
}

sw_status sw_reserve_rows(const char *path, uint64_t step, const sw_row_end *ends, size_t count,
                          sw_error *error) {
    if (!path || (count > 0 && !ends))
        return SW_FAIL(error, SW_E_ARGUMENT, "the path or the list of ends is null");
    reserving self = {0};
    swi_dropped_rows wanted = {.step = step};
    sw_error cause;
    sw_status status = take_ends(ends, count, &wanted, &cause);
    if (status == SW_OK)
        status = reserve(&self, path, &wanted, &cause);
    swi_dropped_rows_free(&wanted);
    swi_dropped_rows_free(&self.rows);
    swi_file_close(&self.header_file);
    swi_dataset_free(self.dataset);
    if (status != SW_OK && error) {
        *error = cause;
        swi_add_context(error, "dataset %s", swi_quote(path).text);
    }
    return status;
}
