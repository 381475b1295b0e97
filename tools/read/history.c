/* A native dataset's index leads straight to a name's steps. Without one, that would be a search of
 * all steps for each name, so one search serves as many names as a fixed budget holds. */
#include "read/history.h"

#include <stdlib.h>

#include "print/progress.h"
#include "read/dataset.h"

#define BATCH_NAMES 32768
#define BATCH_TEXT (4 * MIB)

typedef struct batch {
    size_t count, used;
    history names[BATCH_NAMES];
    char text[BATCH_TEXT];
} batch;

typedef struct survey {
    sw_reader *reader;
    patterns *picked;
    history_visitor visit;
    void *context;
    batch *waiting; /* NULL with an index */
} survey;

/* Exact, as long double has 64 bits of precision or more on 64-bit Linux. */
static long double value_of(sw_number number) {
    if (number.type == SW_FLOAT64)
        return number.as.float64;
    return number.type == SW_INT64 ? (long double)number.as.int64 : (long double)number.as.uint64;
}

static void widen(sw_range *range, const sw_range *more) {
    if (!more->known)
        return;
    if (!range->known || value_of(more->min) < value_of(range->min))
        range->min = more->min;
    if (!range->known || value_of(more->max) > value_of(range->max))
        range->max = more->max;
    range->known = true;
}

sw_status history_add(history *past, const sw_array *array, sw_error *error) {
    const sw_array_info *info = sw_array_describe(array);
    sw_range range = info->range;
    if (!range.known && info->ranges_stored)
        TRY(sw_array_range(array, &range, error));
    int axes = info->layout == SW_GLOBAL ? info->ndim : 0;
    if (past->count++ == 0) {
        past->first = info->step;
        past->type = info->type;
        past->layout = info->layout;
        past->ndim = info->ndim;
        for (int axis = 0; axis < axes; axis++)
            past->shape[axis] = info->shape[axis];
    }
    past->last = info->step;
    past->type_varies |= info->type != past->type;
    past->shape_varies |= info->layout != past->layout || info->ndim != past->ndim;
    for (int axis = 0; axis < axes; axis++)
        past->shape_varies |= info->shape[axis] != past->shape[axis];
    widen(&past->range, &range);
    if (!info->joined)
        return SW_OK;
    if (past->rows == 0)
        past->first_row = past->end_row = info->first_row;
    if (info->shape[0] > 0)
        past->end_row = info->first_row + info->shape[0];
    past->rows += info->shape[0];
    past->joined = true;
    return SW_OK;
}

/* ---- With an index ---- */

static sw_status add_array(void *context, const sw_array *array, sw_error *error) {
    progress_add(0, 0);
    return history_add(context, array, error);
}

static sw_status start_batches(survey *job, sw_error *error) {
    job->waiting = calloc(1, sizeof *job->waiting);
    return job->waiting ? SW_OK : NO_MEMORY(error);
}

/* Where damage hides which steps hold a name, this and later names are left to batches. */
static sw_status follow_series(survey *job, const char *name, sw_error *error) {
    history past = {.name = name};
    sw_series *series = NULL;
    sw_status status = sw_series_open(job->reader, name, &series, error);
    if (is_damage(status, error))
        return start_batches(job, error);
    for (uint64_t at = 0; status == SW_OK && at < sw_series_length(series); at++) {
        uint64_t step = 0;
        status = sw_series_step(series, at, &step, error);
        if (status == SW_OK)
            status = visit_array(job->reader, step, name, 0, add_array, &past, error);
        if (status == SW_E_DROPPED) { /* just now, and so were those before it */
            past = (history){.name = name};
            status = SW_OK;
        }
    }
    sw_series_close(series);
    bool dropped = status == SW_E_NO_VARIABLE && sw_first_step(job->reader) > 0;
    if (dropped || (status == SW_OK && past.count == 0))
        return SW_OK;
    return job->visit(job->context, status == SW_OK ? &past : NULL, status, error);
}

/* ---- Without ---- */

static int compare_name(const void *name, const void *past) {
    return strcmp(name, ((const history *)past)->name);
}

static sw_status add_if_waiting(void *context, const sw_array *array, sw_error *error) {
    batch *waiting = context;
    history *past = bsearch(sw_array_describe(array)->name, waiting->names, waiting->count,
                            sizeof *past, compare_name);
    return past ? add_array(past, array, error) : SW_OK;
}

static sw_status finish_batch(const survey *job, sw_error *error) {
    batch *waiting = job->waiting;
    for (uint64_t step = sw_first_step(job->reader);
         waiting->count > 0 && step < sw_step_count(job->reader); step++) {
        sw_status status = visit_arrays(job->reader, step, add_if_waiting, waiting, error);
        if (status != SW_OK)
            TRY(job->visit(job->context, NULL, status, error));
    }
    for (size_t i = 0; i < waiting->count; i++)
        if (waiting->names[i].count > 0)
            TRY(job->visit(job->context, &waiting->names[i], SW_OK, error));
    waiting->count = waiting->used = 0;
    return SW_OK;
}

static sw_status take_name(void *context, const char *name, sw_error *error) {
    survey *job = context;
    progress_add(1, 0);
    if (!patterns_match(job->picked, name))
        return SW_OK;
    if (!job->waiting)
        TRY(follow_series(job, name, error));
    batch *waiting = job->waiting;
    if (!waiting)
        return SW_OK;
    size_t size = strlen(name) + 1;
    if (waiting->count == BATCH_NAMES || size > BATCH_TEXT - waiting->used)
        TRY(finish_batch(job, error));
    waiting->names[waiting->count++] =
        (history){.name = memcpy(waiting->text + waiting->used, name, size)};
    waiting->used += size;
    return SW_OK;
}

sw_status visit_histories(sw_reader *reader, patterns *picked, history_visitor visit, void *context,
                          sw_error *error) {
    survey job = {reader, picked, visit, context, NULL};
    sw_dataset_info info = {SW_SIZED(sw_dataset_info)};
    if (sw_reader_describe(reader, &info, NULL, NULL) != SW_OK || !info.has_name_index)
        TRY(start_batches(&job, error));
    char prefix[SW_MAX_NAME + 1];
    patterns_prefix(picked, prefix);
    sw_status status = visit_names(reader, prefix, take_name, &job, error);
    /* A batch meets the damage that ended the names again, and reports it. */
    if (job.waiting && (status == SW_OK || (job.waiting->count > 0 && is_damage(status, error))))
        status = finish_batch(&job, error);
    free(job.waiting);
    return status;
}
