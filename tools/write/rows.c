#include "write/rows.h"

#include "base/interrupt.h"
#include "read/dataset.h"
#include "read/omissions.h"
#include "write/attributes.h"

#define MOST_NAMES 1024 /* A dataset reserves rows by name for this many. */

typedef struct row_list {
    patterns *picked;   /* NULL takes all */
    sw_reader *showing; /* unless NULL, only the names that this shows are taken */
    size_t count;
    uint64_t others; /* the end for all names that are not listed */
    sw_row_end ends[MOST_NAMES + 1];
} row_list;

static sw_status list_add(void *context, const sw_row_end *rows, sw_error *error) {
    row_list *list = context;
    if (rows->name && !patterns_include(list->picked, rows->name))
        return SW_OK;
    if (rows->name && list->showing) {
        OWNED(sw_array) newest = NULL;
        sw_status status = sw_array_open(list->showing, SW_NEWEST, rows->name, &newest, error);
        if (status != SW_OK)
            return status == SW_E_NO_VARIABLE ? SW_OK : status;
    }
    size_t at = rows->name ? 0 : MOST_NAMES;
    while (at < list->count && strcmp(list->ends[at].name, rows->name) != 0)
        at++;
    if (at == list->count && at < MOST_NAMES) {
        if (!(list->ends[at].name = strdup(rows->name)))
            return NO_MEMORY(error);
        list->count++;
    }
    uint64_t *end = at < MOST_NAMES ? &list->ends[at].end : &list->others;
    *end = greatest(*end, rows->end);
    return SW_OK;
}

/* Reserves the listed rows in the dataset at `path` if `status` is SW_OK, and frees the list. */
static sw_status list_finish(row_list *list, sw_status status, const char *path, uint64_t step,
                             sw_error *error) {
    list->ends[list->count] = (sw_row_end){NULL, list->others};
    if (status == SW_OK && (list->count > 0 || list->others > 0))
        status = sw_reserve_rows(path, step, list->ends, list->count + 1, error);
    while (list->count > 0)
        free((char *)list->ends[--list->count].name);
    return status;
}

/* Gives USED_ROWS, or 0 if there is none or damage has taken it. */
static sw_status get_used_rows(sw_reader *reader, uint64_t *used, sw_error *error) {
    OWNED(sw_attributes) attributes = NULL;
    sw_status status = sw_reader_attributes(reader, SW_NEWEST, &attributes, error);
    if (!get_number(sw_attributes_find(attributes, USED_ROWS), used) || *used > INT64_MAX)
        *used = 0;
    return is_damage(status, error) ? SW_OK : status;
}

/* A native dataset may have the attributes too, but has reserved their rows already. */
static bool keeps_rows_in_attributes(sw_reader *reader) {
    return strcmp(describe_dataset(reader).engine, "hdf5") == 0 || is_bp(reader);
}

typedef struct missing_rows {
    sw_reader *input;
    patterns *picked;
    uint64_t whole_from, end;
} missing_rows;

/* If a name's newest rows are copied, the copy tells where they end, so it needs nothing more. */
static sw_status add_if_left_out(void *context, const sw_row_end *rows, sw_error *error) {
    missing_rows *job = context;
    OWNED(sw_array) newest = NULL;
    if (rows->name && !patterns_include(job->picked, rows->name))
        return SW_OK;
    const sw_array_info *info = NULL;
    if (rows->name && sw_array_open(job->input, SW_NEWEST, rows->name, &newest, error) == SW_OK)
        info = sw_array_describe(newest);
    if (!info || !info->joined || info->step < job->whole_from)
        job->end = greatest(job->end, rows->end);
    return SW_OK;
}

sw_status rows_left_out(sw_reader *input, patterns *picked, uint64_t whole_from, uint64_t *end,
                        sw_error *error) {
    missing_rows job = {input, picked, whole_from, 0};
    if (keeps_rows_in_attributes(input))
        TRY(get_used_rows(input, &job.end, error));
    TRY(sw_used_rows(input, &job.whole_from, add_if_left_out, &job, error));
    *end = job.end;
    return SW_OK;
}

static sw_status add_first_row(void *list, const sw_array *array, sw_error *error) {
    const sw_array_info *info = sw_array_describe(array);
    OWNED(sw_attributes) attributes = NULL;
    uint64_t first = 0;
    if (info->layout != SW_GLOBAL || info->ndim == 0)
        return SW_OK;
    TRY(sw_array_attributes(array, &attributes, error));
    bool marked = get_number(sw_attributes_find(attributes, FIRST_ROW), &first);
    if (!marked || first > INT64_MAX || info->shape[0] > INT64_MAX - first)
        return SW_OK;
    return list_add(list, &(sw_row_end){info->name, first + info->shape[0]}, error);
}

/* FIRST_ROW is read from the copy, which has no damage, and USED_ROWS from its input, since a copy
 * of some steps may lack it. */
static sw_status add_from_attributes(sw_reader *input, sw_reader *copy, row_list *list,
                                     sw_error *error) {
    for (uint64_t step = 0; step < sw_step_count(copy); step++) {
        TRY(check_interrupt());
        TRY(visit_arrays(copy, step, add_first_row, list, error));
    }
    uint64_t used = 0;
    TRY(get_used_rows(input, &used, error));
    list->others = greatest(list->others, used);
    for (size_t i = 0; i < list->count; i++)
        list->ends[i].end = greatest(list->ends[i].end, used);
    return SW_OK;
}

sw_status rows_reserve(sw_reader *input, patterns *picked, uint64_t whole_from, bool only_shown,
                       const char *path, sw_error *error) {
    row_list list = {.picked = picked, .showing = only_shown ? input : NULL};
    sw_reader *output = NULL;
    bool has_attributes = keeps_rows_in_attributes(input);
    /* USED_ROWS also binds the names that the copied steps join, so it is reserved after them all.
     */
    if (has_attributes || only_shown)
        whole_from = sw_step_count(input);
    sw_status status = sw_used_rows(input, &whole_from, list_add, &list, error);
    if (status == SW_OK && (has_attributes || list.count > 0 || list.others > 0))
        status = sw_reader_open(path, NULL, &output, error);
    if (status == SW_OK && has_attributes)
        status = add_from_attributes(input, output, &list, error);
    uint64_t step = sw_step_count(output) - (sw_step_count(input) - whole_from);
    sw_reader_close(output);
    return list_finish(&list, status, path, step, error);
}
