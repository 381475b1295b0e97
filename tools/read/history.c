/* A name index leads straight to a name's steps. Without one, each name would cost a search of all
 * steps, so names are gathered in batches of a fixed size, and one search serves a whole batch. */
#include "read/history.h"

#include "print/progress.h"
#include "read/dataset.h"

#define BATCH_NAMES 32768
#define BATCH_TEXT (4 * MIB)

typedef struct batch {
    size_t count, used;
    uint64_t step; /* that is being searched */
    history names[BATCH_NAMES];
    char text[BATCH_TEXT];
} batch;

typedef struct history_walk {
    sw_reader *reader;
    patterns *picked;
    history_visitor visit;
    void *context;
    batch *pending; /* NULL while the name index serves */
} history_walk;

/* As in sw_series_range: times have a unit, and a long double is in no range. */
static bool stands_apart(sw_type type) {
    const sw_type_info *info = sw_type_describe(type);
    return info->unit || (!info->number && info->kind == SW_KIND_FLOAT);
}

static sw_status add_block_range(void *range, const sw_block_info *block, sw_error *error) {
    (void)error;
    sw_range_merge(range, &block->range);
    return SW_OK;
}

sw_status history_add(history *past, const sw_array *array, sw_error *error) {
    const sw_array_info *info = sw_array_describe(array);
    sw_range range = info->range;
    if (!range.known && info->ranges_stored)
        TRY(sw_array_range(array, &range, error));
    else if (info->ranges_rough)
        TRY(visit_blocks(array, 0, UINT64_MAX, add_block_range, &range, error));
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
    past->has_no_range |=
        info->type != past->type && (stands_apart(info->type) || stands_apart(past->type));
    sw_range_merge(&past->range, &range);
    past->range.known &= !past->has_no_range;
    past->error = info->error > past->error ? info->error : past->error;
    past->jpeg |= info->jpeg;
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

/* ---- With a name index ---- */

static sw_status add_array(void *context, const sw_array *array, sw_error *error) {
    progress_add(0, 0);
    return history_add(context, array, error);
}

static sw_status start_batches(history_walk *walk, sw_error *error) {
    walk->pending = calloc(1, sizeof *walk->pending);
    return walk->pending ? SW_OK : NO_MEMORY(error);
}

/* If damage hides which steps hold the name, it and all later names are left to the batches. */
static sw_status follow_series(history_walk *walk, const char *name, sw_error *error) {
    history past = {.name = name};
    sw_series *series = NULL;
    sw_status status = sw_series_open(walk->reader, name, &series, error);
    if (is_damage(status, error))
        return start_batches(walk, error);
    for (uint64_t at = 0; status == SW_OK && at < sw_series_length(series); at++) {
        uint64_t step = 0;
        status = sw_series_step(series, at, &step, error);
        if (status == SW_OK)
            status = visit_array(walk->reader, step, name, 0, add_array, &past, error);
        if (status == SW_E_DROPPED) { /* A live writer has just dropped all steps up to here. */
            past = (history){.name = name};
            status = SW_OK;
        }
    }
    sw_series_close(series);
    bool dropped = status == SW_E_NO_VARIABLE && sw_first_step(walk->reader) > 0;
    if (dropped || (status == SW_OK && past.count == 0))
        return SW_OK;
    return walk->visit(walk->context, status == SW_OK ? &past : NULL, status, error);
}

/* ---- In batches ---- */

static int compare_name(const void *name, const void *past) {
    return strcmp(name, ((const history *)past)->name);
}

static history *find_pending(batch *pending, const char *name) {
    return bsearch(name, pending->names, pending->count, sizeof(history), compare_name);
}

static sw_status add_if_pending(void *context, const sw_array *array, sw_error *error) {
    const sw_array_info *info = sw_array_describe(array);
    history *past = find_pending(context, info->name);
    return past && info->step >= past->shown_from ? add_array(past, array, error) : SW_OK;
}

static sw_status forget_if_removed(void *context, const sw_correction *correction,
                                   sw_error *error) {
    (void)error;
    batch *pending = context;
    history *past = correction->remove ? find_pending(pending, correction->name) : NULL;
    if (past)
        *past = (history){.name = past->name, .shown_from = pending->step + !correction->keep_new};
    return SW_OK;
}

static sw_status search_step(sw_reader *reader, batch *pending, sw_error *error) {
    TRY(sw_visit_corrections(reader, pending->step, forget_if_removed, pending, error));
    return visit_arrays(reader, pending->step, add_if_pending, pending, error);
}

static sw_status finish_batch(const history_walk *walk, sw_error *error) {
    batch *pending = walk->pending;
    for (pending->step = sw_first_step(walk->reader);
         pending->count > 0 && pending->step < sw_step_count(walk->reader); pending->step++) {
        sw_status status = search_step(walk->reader, pending, error);
        if (status != SW_OK)
            TRY(walk->visit(walk->context, NULL, status, error));
    }
    for (history *past = pending->names; past < pending->names + pending->count; past++) {
        /* A value may have outlived its step. Any failure here has been reported above. */
        if (past->count == 0 && sw_first_step(walk->reader) > 0)
            (void)visit_array(walk->reader, SW_NEWEST, past->name, 0, add_array, past, error);
        if (past->count > 0)
            TRY(walk->visit(walk->context, past, SW_OK, error));
    }
    pending->count = pending->used = 0;
    return SW_OK;
}

static sw_status take_name(void *context, const char *name, sw_error *error) {
    history_walk *walk = context;
    progress_add(1, 0);
    if (!patterns_match(walk->picked, name))
        return SW_OK;
    if (!walk->pending)
        TRY(follow_series(walk, name, error));
    batch *pending = walk->pending;
    if (!pending)
        return SW_OK;
    size_t size = strlen(name) + 1;
    if (pending->count == BATCH_NAMES || size > BATCH_TEXT - pending->used)
        TRY(finish_batch(walk, error));
    pending->names[pending->count++] =
        (history){.name = memcpy(pending->text + pending->used, name, size)};
    pending->used += size;
    return SW_OK;
}

sw_status visit_histories(sw_reader *reader, patterns *picked, history_visitor visit, void *context,
                          sw_error *error) {
    history_walk walk = {reader, picked, visit, context, NULL};
    if (!describe_dataset(reader).has_name_index)
        TRY(start_batches(&walk, error));
    char prefix[SW_MAX_NAME + 1];
    patterns_prefix(picked, prefix);
    sw_status status = visit_names(reader, prefix, take_name, &walk, error);
    /* If damage ended the list of names, the last batch meets it again, and reports it. */
    if (walk.pending && (status == SW_OK || (walk.pending->count > 0 && is_damage(status, error))))
        status = finish_batch(&walk, error);
    free(walk.pending);
    return status;
}
