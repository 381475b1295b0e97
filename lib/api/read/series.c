/* One variable across steps. */
#include <inttypes.h>

#include "api/read/positions.h"
#include "base/types.h"
#include "exec/tasks.h"
#include "plan/plan.h"

#define STEPS_PER_BATCH 256
#define MOST_GUESSES 6 /* at the position of a row, before halving takes over */

struct sw_series {
    swi_positions positions;
    swi_bytes paths; /* to its field, as in sw_array */
    char name[];
};

static sw_status report(const sw_series *series, sw_status status, const sw_error *cause,
                        uint64_t step, sw_error *error) {
    return swi_reader_report(series->positions.reader, status, cause, step, series->name, error);
}

static sw_status new_series(sw_reader *reader, sw_string name, sw_series **series,
                            sw_error *error) {
    *series = swi_allocate_zeroed(1, sizeof **series + name.size + 1);
    if (!*series)
        return SW_NO_MEMORY(error);
    memcpy((*series)->name, name.data, name.size);
    (*series)->positions = (swi_positions){.reader = reader, .name = (*series)->name};
    reader->variables++;
    return SW_OK;
}

static sw_status open_series(sw_reader *reader, const char *given, sw_series **series,
                             sw_error *error) {
    sw_string name;
    SW_TRY(swi_check_name("variable", given, &name, error));
    SW_TRY(new_series(reader, name, series, error));
    return swi_positions_load(&(*series)->positions, error);
}

static sw_status copy_series(const sw_series *series, const char *field, sw_series **result,
                             sw_error *error) {
    SW_TRY(new_series(series->positions.reader, swi_string(series->name), result, error));
    sw_series *copy = *result;
    copy->positions = series->positions;
    copy->positions.name = copy->name;
    copy->positions.marks = (swi_bytes){0};
    SW_TRY(
        swi_bytes_assign(&copy->positions.marks, swi_bytes_view(&series->positions.marks), error));
    swi_add(&copy->paths, series->paths.data, series->paths.size);
    swi_add(&copy->paths, field, strlen(field) + 1);
    return swi_bytes_check(&copy->paths, error);
}

sw_status sw_series_field(const sw_series *series, const char *field, sw_series **result,
                          sw_error *error) {
    sw_error cause;
    if (!series || !field || !result)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(series->positions.reader);
    sw_status status = copy_series(series, field, result, &cause);
    if (status != SW_OK) {
        sw_series_close(*result);
        *result = NULL;
    }
    return report(series, status, &cause, SW_NEWEST, error);
}

sw_status sw_series_open(sw_reader *reader, const char *name, sw_series **series, sw_error *error) {
    sw_error cause;
    if (!reader || !name || !series)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    *series = NULL;
    sw_status status = open_series(reader, name, series, &cause);
    if (status != SW_OK) {
        sw_series_close(*series);
        *series = NULL;
    }
    return swi_reader_report(reader, status, &cause, SW_NEWEST, name, error);
}

void sw_series_close(sw_series *series) {
    if (!series)
        return;
    series->positions.reader->variables--;
    swi_bytes_free(&series->positions.marks);
    swi_bytes_free(&series->paths);
    swi_free(series);
}

uint64_t sw_series_length(const sw_series *series) {
    return series ? series->positions.length : 0;
}

static sw_status check_positions(const sw_series *series, uint64_t first, uint64_t count,
                                 uint64_t stride, sw_error *error) {
    uint64_t length = series->positions.length;
    if (stride == 0)
        return SW_FAIL(error, SW_E_ARGUMENT, "the stride between positions is 0");
    if (first > length || count > swi_divide_up(length - first, stride))
        return SW_FAIL(error, SW_E_BOUNDS,
                       "the positions from %" PRIu64 ", with count %" PRIu64 " and stride %" PRIu64
                       ", reach outside the %" PRIu64 " steps that hold it",
                       first, count, stride, length);
    return SW_OK;
}

sw_status sw_series_step(const sw_series *series, uint64_t position, uint64_t *step,
                         sw_error *error) {
    sw_error cause;
    if (!series || !step)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(series->positions.reader);
    sw_status status = check_positions(series, position, 1, 1, &cause);
    if (status == SW_OK)
        status = swi_positions_steps(&series->positions, position, 1, 1, step, &cause);
    return report(series, status, &cause, SW_NEWEST, error);
}

sw_status sw_series_position(const sw_series *series, uint64_t step, uint64_t *position,
                             sw_error *error) {
    sw_error cause;
    if (!series || !position)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(series->positions.reader);
    return report(series, swi_positions_before(&series->positions, step, position, &cause), &cause,
                  SW_NEWEST, error);
}

typedef sw_status (*array_visitor)(void *context, const sw_array *array, bool *stop,
                                   sw_error *error);

static sw_status visit_step(const sw_series *series, uint64_t step, array_visitor visit,
                            void *context, bool *stop, sw_error *error) {
    sw_array array;
    SW_TRY(swi_resolve_step_of(series->positions.reader, series->name, &step, error));
    SW_TRY(swi_open_array(series->positions.reader, step, series->name, 0, &array, error));
    sw_status status = swi_narrow_by_all(&array, swi_bytes_view(&series->paths), error);
    if (status == SW_OK)
        status = visit(context, &array, stop, error);
    swi_close_array(&array);
    return status;
}

typedef struct rehearsal {
    const sw_series *series;
    const uint64_t *steps;
} rehearsal;

static sw_status rehearse_step(void *context, size_t index, sw_error *error) {
    const rehearsal *self = context;
    sw_array array;
    SW_TRY(swi_open_array(self->series->positions.reader, self->steps[index], self->series->name, 0,
                          &array, error));
    swi_close_array(&array);
    return SW_OK;
}

/* *step gets the step at which it has failed, or SW_NEWEST. */
static sw_status visit_arrays(const sw_series *series, uint64_t first, uint64_t count,
                              uint64_t stride, array_visitor visit, void *context, uint64_t *step,
                              sw_error *error) {
    uint64_t steps[STEPS_PER_BATCH];
    const sw_reader *reader = series->positions.reader;
    unsigned in_flight = reader->is_far && reader->reading.plans ? reader->reading.threads : 0;
    bool stop = false;
    *step = SW_NEWEST;
    SW_TRY(check_positions(series, first, count, stride, error));
    for (uint64_t done = 0, batch; done < count && !stop; done += batch, *step = SW_NEWEST) {
        batch =
            swi_min(count - done, swi_min(STEPS_PER_BATCH, in_flight ? 4 * in_flight : SIZE_MAX));
        SW_TRY(swi_positions_steps(&series->positions, first + done * stride, batch, stride, steps,
                                   error));
        swi_rehearse(rehearse_step, &(rehearsal){series, steps}, batch, in_flight);
        for (uint64_t i = 0; i < batch && !stop; i++)
            SW_TRY(visit_step(series, *step = steps[i], visit, context, &stop, error));
    }
    return SW_OK;
}

/* The same, and it reports a failure with its step. */
static sw_status each_array(const sw_series *series, uint64_t first, uint64_t count,
                            uint64_t stride, array_visitor visit, void *context, sw_error *error) {
    SWI_READING(series->positions.reader);
    sw_error cause;
    uint64_t step;
    sw_status status = visit_arrays(series, first, count, stride, visit, context, &step, &cause);
    return report(series, status, &cause, step, error);
}

typedef struct getting {
    const sw_selection *selection;
    sw_type type;
    char *target;
    size_t left;
    uint64_t steps;
    sw_plan *plan;

    bool started; /* the rest is the first step's */
    uint64_t step;
    int ndim;
    uint64_t shape[SW_MAX_DIMS];
} getting;

/* What must not change is the shape of whatever is selected from: the array, or one block. */
static sw_status check_same_shape(getting *self, const sw_array *array, sw_error *error) {
    swi_selected all;
    sw_selection whole = {.in_block = self->selection->in_block, .block = self->selection->block};
    SW_TRY(swi_select(array, &whole, &all, error));
    size_t size = (size_t)all.ndim * sizeof *all.count;
    if (!self->started) {
        self->started = true;
        self->step = array->info.step;
        self->ndim = all.ndim;
        memcpy(self->shape, all.count, size);
    }
    if (all.ndim == self->ndim && memcmp(self->shape, all.count, size) == 0)
        return SW_OK;
    return SW_FAIL(error, SW_E_MISMATCH,
                   "its shape is %s here, but %s in step %" PRIu64 "; read such steps one by one",
                   swi_format_dims(all.ndim, all.count).text,
                   swi_format_dims(self->ndim, self->shape).text, self->step);
}

/* This is checked at the first step, so that a short buffer costs no reading and the message has
 * the full size. */
static sw_status check_room(const getting *self, const sw_array *array, sw_error *error) {
    swi_selected selected;
    SWI_AUTO(swi_array_view_free) swi_array_view view = {0};
    SW_TRY(swi_view_as(&array, self->type, &view, error));
    SW_TRY(swi_select(array, self->selection, &selected, error));
    if (self->selection->memory_strides)
        return SW_FAIL(error, SW_E_ARGUMENT, "a selection from a series takes no memory_strides");
    uint64_t elements = selected.elements;
    if (self->selection->memory_shape)
        SW_TRY(swi_check_shape(selected.ndim, self->selection->memory_shape, self->type, &elements,
                               error));
    uint64_t bytes = elements * sw_type_size(self->type);
    if (bytes <= self->left / self->steps)
        return SW_OK;
    return SW_FAIL(error, SW_E_ARGUMENT,
                   "the buffer is too short: %" PRIu64 " steps take %" PRIu64
                   " bytes each, but it has %zu in all",
                   self->steps, bytes, self->left);
}

static sw_status get_one(void *context, const sw_array *array, bool *stop, sw_error *error) {
    getting *self = context;
    uint64_t bytes;
    *stop = false;
    if (!self->started)
        SW_TRY(check_room(self, array, error));
    SW_TRY(check_same_shape(self, array, error));
    SW_TRY(swi_plan_get(array, self->selection, self->type, self->target, self->left, self->plan,
                        &bytes, error));
    if (bytes > 0) {
        self->target += bytes;
        self->left -= bytes;
    }
    return SW_OK;
}

sw_status sw_get_series(const sw_series *series, uint64_t first, uint64_t count, uint64_t stride,
                        const sw_selection *selection, sw_type type, void *data, size_t size,
                        sw_error *error) {
    sw_selection wanted;
    sw_plan plan;
    sw_error cause;
    if (!series)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(series->positions.reader);
    SW_TRY(report(series, SWI_READ_SIZED(sw_selection, selection, &wanted, &cause), &cause,
                  SW_NEWEST, error));
    getting self = {&wanted, type, data, size, count, .plan = &plan};
    uint64_t step;
    swi_plan_init(&plan, series->positions.reader->reading.threads);
    sw_status status = visit_arrays(series, first, count, stride, get_one, &self, &step, &cause);
    status = swi_plan_finish(&plan, NULL, status, &cause);
    return report(series, status, &cause, plan.failed_step == SW_NEWEST ? step : plan.failed_step,
                  error);
}

typedef struct row_span {
    uint64_t first, end;
} row_span;

static sw_status note_rows(void *span, const sw_array *array, bool *stop, sw_error *error) {
    const sw_array_info *info = &array->info;
    *stop = false;
    if (!info->joined)
        return SW_FAIL(error, SW_E_MISMATCH, "it is not joined, so its rows have no numbers");
    *(row_span *)span = (row_span){info->first_row, info->first_row + info->shape[0]};
    return SW_OK;
}

static sw_status rows_at(const sw_series *series, uint64_t position, row_span *span,
                         sw_error *error) {
    return each_array(series, position, 1, 1, note_rows, span, error);
}

/* Here a dropped step is no failure, so it must not touch the caller's error. */
static sw_status rows_if_kept(const sw_series *series, uint64_t position, bool *kept,
                              row_span *span, sw_error *error) {
    sw_error cause;
    sw_status status = rows_at(series, position, span, &cause);
    *kept = status != SW_E_DROPPED;
    return *kept ? swi_report(status, &cause, NULL, SW_NEWEST, NULL, error) : SW_OK;
}

/* A position whose step was looked at. */
typedef struct probe {
    uint64_t position;
    row_span rows;
} probe;

/* Steps mostly hold like numbers of rows, so two probes tell about where a row is. */
static double guess_position(uint64_t row, probe last, probe earlier) {
    probe low = last.position < earlier.position ? last : earlier;
    probe high = last.position < earlier.position ? earlier : last;
    double rows = (double)swi_max(high.rows.end - low.rows.first, 1);
    double steps = (double)(high.position + 1 - low.position);
    if (row < last.rows.first)
        return (double)last.position - ((double)(last.rows.first - row) - 0.5) * steps / rows;
    return (double)last.position + 1 + ((double)(row - last.rows.end) + 0.5) * steps / rows;
}

/* Finds the first position whose step has not been dropped since the series was opened, and, if a
 * row is given, whose rows end after it. *position is the series' length if there is none. */
static sw_status find_kept(const sw_series *series, const uint64_t *row, uint64_t *position,
                           row_span *span, sw_error *error) {
    probe earlier = {0};
    double guess = -1;
    *position = series->positions.length;
    for (uint64_t low = 0, guesses = 0; low < *position;) {
        bool is_near = guess >= (double)low && guess < (double)*position;
        probe last = {is_near ? (uint64_t)guess : low + (*position - low) / 2, {0}};
        bool kept;
        SW_TRY(rows_if_kept(series, last.position, &kept, &last.rows, error));
        if (!kept || (row && *row >= last.rows.end)) {
            low = last.position + 1;
        } else {
            *position = last.position;
            *span = last.rows;
            if (row && *row >= span->first)
                break;
        }
        guess = -1;
        if (row && kept && last.rows.end > last.rows.first && guesses < MOST_GUESSES) {
            guess = guess_position(*row, last, guesses++ ? earlier : last);
            earlier = last;
        }
    }
    return SW_OK;
}

sw_status sw_series_rows(const sw_series *series, uint64_t *first, uint64_t *end, sw_error *error) {
    row_span oldest = {0};
    row_span newest = {0};
    if (!series || !first || !end)
        return SWI_NULL_ARGUMENT(error);
    bool kept;
    SW_TRY(rows_if_kept(series, 0, &kept, &oldest, error));
    if (!kept)
        SW_TRY(find_kept(series, NULL, &(uint64_t){0}, &oldest, error));
    SW_TRY(rows_at(series, series->positions.length - 1, &newest, error));
    *first = oldest.first;
    *end = newest.end;
    return SW_OK;
}

sw_status sw_series_find_row(const sw_series *series, uint64_t row, uint64_t *position,
                             sw_error *error) {
    if (!series || !position)
        return SWI_NULL_ARGUMENT(error);
    row_span span = {0};
    SW_TRY(find_kept(series, &row, position, &span, error));
    if (*position < series->positions.length && row >= span.first)
        return SW_OK;
    uint64_t first = 0;
    if (sw_first_step(series->positions.reader) > 0)
        SW_TRY(sw_series_rows(series, &first, &(uint64_t){0}, error));
    sw_error cause;
    if (row < first)
        sw_fail(&cause, SW_E_DROPPED, 0,
                "row %" PRIu64 " was dropped; the oldest that is kept is %" PRIu64, row, first);
    else
        sw_fail(&cause, SW_E_BOUNDS, 0, "no step holds row %" PRIu64, row);
    return report(series, cause.status, &cause, SW_NEWEST, error);
}

typedef struct ranging {
    sw_range *range;
    sw_type type; /* of the step before */
} ranging;

/* Times have a unit, and a long double would be left out of the others' range. */
static bool stands_apart(sw_type type) {
    const sw_type_info *info = sw_type_describe(type);
    return info->unit || (!info->number && info->kind == SW_KIND_FLOAT);
}

static sw_status include_range(void *context, const sw_array *array, bool *stop, sw_error *error) {
    ranging *self = context;
    sw_type type = array->info.type;
    *stop = false;
    if (self->type && self->type != type && (stands_apart(type) || stands_apart(self->type)))
        return SW_FAIL(error, SW_E_MISMATCH, "it is %s here but %s before, so it has no one range",
                       swi_type_label(type).text, swi_type_label(self->type).text);
    self->type = type;
    return swi_include_range(array, self->range, error);
}

sw_status sw_series_range(const sw_series *series, sw_range *range, sw_error *error) {
    if (!series || !range)
        return SWI_NULL_ARGUMENT(error);
    *range = (sw_range){0};
    return each_array(series, 0, series->positions.length, 1, include_range, &(ranging){range, 0},
                      error);
}

typedef struct finding {
    const sw_range *values;
    uint64_t position;
} finding;

static sw_status look_in(void *context, const sw_array *array, bool *stop, sw_error *error) {
    finding *self = context;
    SW_TRY(swi_array_may_contain(array, self->values, stop, error));
    self->position += !*stop;
    return SW_OK;
}

sw_status sw_series_find(const sw_series *series, uint64_t first, const sw_range *values,
                         uint64_t *position, sw_error *error) {
    sw_error cause;
    if (!series || !values || !position)
        return SWI_NULL_ARGUMENT(error);
    SW_TRY(report(series, swi_check_range(values, &cause), &cause, SW_NEWEST, error));
    finding self = {values, swi_min(first, series->positions.length)};
    SW_TRY(each_array(series, self.position, series->positions.length - self.position, 1, look_in,
                      &self, error));
    *position = self.position;
    return SW_OK;
}
