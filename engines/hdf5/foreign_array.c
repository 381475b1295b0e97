#include "foreign_array.h"

#include <xxhash.h>

#include "texts.h"

/* An array is sparse if it lacks a quarter of its chunks, and they would take this much. */
#define LEAST_UNWRITTEN (256 * KIB)

/* HDF5 1.10 finds the nth chunk by passing over all before it, which is so many times quicker for
 * each than asking for one by its place. No search costs more than so many such questions. */
#define PASSED_PER_QUESTION 50
#define MOST_QUESTIONS 2e7

/* A pass over more strings than so many times what is stored would be over gaps. */
#define MOST_COMPRESSION 2000

/* Written chunks that are next to each other on the last axis, by their row-major numbers. */
typedef struct run {
    uint64_t first, count;
} run;

static void count_across(const values *stored, const uint64_t *part, uint64_t *across) {
    for (int axis = 0; axis < stored->ndim; axis++)
        across[axis] = stored->shape[axis] ? divide_up(stored->shape[axis], part[axis]) : 1;
}

/* The box of `count` parts of a grid, from number `first` on along the last axis. */
static void place_parts(const values *stored, const uint64_t *part, run which, box *block) {
    uint64_t across[SW_MAX_DIMS];
    count_across(stored, part, across);
    for (int axis = stored->ndim - 1; axis >= 0; which.first /= across[axis--], which.count = 1) {
        block->start[axis] = which.first % across[axis] * part[axis];
        block->count[axis] =
            least(which.count * part[axis], stored->shape[axis] - block->start[axis]);
    }
}

void foreign_array_block(const foreign_array *self, const values *stored, uint64_t index,
                         box *block) {
    if (self->is_sparse)
        place_parts(stored, stored->chunk, ((const run *)self->runs.data)[index], block);
    else
        place_parts(stored, stored->tile, (run){index, 1}, block);
}

/* ---- Which chunks were written ---- */

static int compare_runs(const void *one, const void *other) {
    uint64_t a = ((const run *)one)->first, b = ((const run *)other)->first;
    return (a > b) - (a < b);
}

static void join_runs(buffer *runs, uint64_t row) {
    run *all = (run *)runs->data;
    size_t count = runs->size / sizeof *all, kept = 0;
    if (count > 0)
        qsort(all, count, sizeof *all, compare_runs);
    for (size_t i = 0; i < count; i++) {
        if (kept > 0 && all[i].first % row != 0 &&
            all[kept - 1].first + all[kept - 1].count == all[i].first)
            all[kept - 1].count++;
        else
            all[kept++] = all[i];
    }
    runs->size = kept * sizeof *all;
}

static bool is_written(const values *stored, uint64_t number) {
    hsize_t start[SW_MAX_DIMS], size = 0;
    box chunk;
    place_parts(stored, stored->chunk, (run){number, 1}, &chunk);
    for (int axis = 0; axis < stored->ndim; axis++)
        start[axis] = chunk.start[axis];
    return H5Dget_chunk_storage_size(stored->id, start, &size) >= 0 && size > 0;
}

static sw_status find_nth(const values *stored, const uint64_t *across, uint64_t index,
                          uint64_t *number, sw_error *error) {
    hsize_t start[SW_MAX_DIMS];
    CHECK(H5Dget_chunk_info(stored->id, stored->space, index, start, NULL, NULL, NULL),
          "list the chunks");
    *number = 0;
    for (int axis = 0; axis < stored->ndim; axis++)
        *number =
            *number * across[axis] + least(start[axis] / stored->chunk[axis], across[axis] - 1);
    return SW_OK;
}

/* A chunk that is overlooked would read as the fill value. So the array counts as sparse only if as
 * many different chunks are found, each by its place, as HDF5 counts. */
static sw_status collect_chunks(const values *stored, const uint64_t *across, uint64_t written,
                                bool asks_all, survey *found, sw_error *error) {
    uint64_t questions = asks_all ? count_elements(stored->ndim, across) : written;
    found->runs.size = 0;
    for (uint64_t i = 0; i < questions; i++) {
        run chunk = {i, 1};
        if (!asks_all)
            TRY(find_nth(stored, across, i, &chunk.first, error));
        if (is_written(stored, chunk.first))
            TRY(buffer_append(&found->runs, &chunk, sizeof chunk, error));
    }
    bool has_all = found->runs.size / sizeof(run) == written;
    join_runs(&found->runs, across[stored->ndim - 1]);
    const run *all = (const run *)found->runs.data;
    for (size_t i = 1; i < found->runs.size / sizeof *all; i++)
        has_all &= all[i].first >= all[i - 1].first + all[i - 1].count;
    found->is_sparse = has_all;
    return SW_OK;
}

static sw_status find_chunks(const values *stored, bool for_any_gap, survey *found,
                             sw_error *error) {
    uint64_t across[SW_MAX_DIMS];
    hsize_t written = 0;
    count_across(stored, stored->chunk, across);
    uint64_t total = count_elements(stored->ndim, across), bytes = stored->element.size;
    bytes *= count_elements(stored->ndim, stored->chunk);
    CHECK(H5Dget_num_chunks(stored->id, stored->space, &written), "count the chunks");
    if (for_any_gap
            ? written >= total
            : written > total - divide_up(total, 4) || total - written < LEAST_UNWRITTEN / bytes)
        return SW_OK;
    double listing = (double)written * (double)written / 2 / PASSED_PER_QUESTION;
    if (listing <= (double)total && listing <= MOST_QUESTIONS)
        TRY(collect_chunks(stored, across, written, false, found, error));
    /* HDF5 lists wrong places if the one unlimited axis is not the first. */
    if (!found->is_sparse && (double)total <= MOST_QUESTIONS)
        TRY(collect_chunks(stored, across, written, true, found, error));
    return SW_OK;
}

static bool may_have_fill(const values *stored) {
    return stored->element.form != FORM_RECORD && stored->element.size <= SW_MAX_FILL &&
           !stored->element.is_array && !stored->is_virtual;
}

/* HDF5 fails on an unwritten chunk of strings with a fill value, as netCDF's are, since it would
 * write that value to the file. */
static bool cannot_read_gaps(const values *stored) {
    H5D_fill_value_t state;
    if (!stored->chunk[0] || !holds_text(stored->element.type) ||
        stored->element.form == FORM_FIXED)
        return false;
    SCOPED_ID options = H5Dget_create_plist(stored->id);
    return H5Pfill_value_defined(options, &state) >= 0 && state == H5D_FILL_VALUE_USER_DEFINED;
}

static sw_status find_written(const values *stored, survey *found, sw_error *error) {
    uint64_t elements = count_elements(stored->ndim, stored->shape);
    bool for_any_gap = elements > 0 && cannot_read_gaps(stored);
    if ((elements * stored->element.size < LEAST_UNWRITTEN && !for_any_gap) ||
        !may_have_fill(stored))
        return SW_OK;
    if (stored->chunk[0])
        return find_chunks(stored, for_any_gap, found, error);
    found->is_sparse = stored->bytes == 0;
    return SW_OK;
}

/* ---- The fill value ---- */

static void set_default_of_netcdf(sw_type type, char *fill) {
    const sw_type_info *info = sw_type_describe(type);
    uint64_t top = (uint64_t)1 << (8 * least(info->size, 8) - 1), is_wide = info->size == 8;
    uint64_t bits = info->number == SW_INT64 ? top + 1 + is_wide : UINT64_MAX - is_wide;
    if (info->kind == SW_KIND_INTEGER)
        memcpy(fill, &bits, info->size);
    else if (type == SW_FLOAT32)
        memcpy(fill, &(float){0x1.ep122F}, sizeof(float));
    else if (type == SW_FLOAT64)
        memcpy(fill, &(double){0x1.ep122}, sizeof(double));
}

static sw_status read_fill(const values *stored, foreign_array *self, sw_error *error) {
    SCOPED(texts_free) texts held = {0};
    SCOPED_ID options = H5Dget_create_plist(stored->id);
    H5D_fill_value_t state;
    sw_type type = stored->element.type;
    TRY(texts_prepare(&held, &stored->element, 1, error));
    CHECK(H5Pfill_value_defined(options, &state), "read the fill value");
    if (state == H5D_FILL_VALUE_USER_DEFINED)
        CHECK(H5Pget_fill_value(options, stored->element.id, held.raw.data), "read the fill value");
    else if (self->file->how.netcdf && !self->is_sparse)
        set_default_of_netcdf(type, held.raw.data);
    sw_string fill = {held.raw.data, held.raw.size};
    if (is_text(type)) {
        TRY(texts_unpack(&held, error));
        fill = *(const sw_string *)held.unpacked.data;
        if (!held.is_utf8 || fill.size > SW_MAX_FILL)
            return FAIL(error, SW_E_UNSUPPORTED, "its fill value is not UTF-8, or over %d bytes",
                        SW_MAX_FILL);
    }
    return buffer_append(&self->fill, fill.data, fill.size, error);
}

/* ---- Opening ---- */

static void count_blocks(const values *stored, foreign_array *self) {
    uint64_t across[SW_MAX_DIMS];
    count_across(stored, stored->tile, across);
    self->blocks = self->is_sparse ? self->runs.size / sizeof(run)
                   : count_elements(stored->ndim, stored->shape)
                       ? count_elements(stored->ndim, across)
                       : 1;
}

/* Damage is for a read to report. */
static bool has_bytes(const values *stored, const foreign_array *self) {
    const sw_parts *parts = sw_parts_of(stored->element.type);
    bool has_strings = false, is_utf8 = true;
    for (size_t i = 0; i < parts->string_count; i++)
        has_strings |= parts->strings[i].type == SW_STRING;
    if (!self->is_sparse && count_elements(stored->ndim, stored->shape) * stored->element.size >
                                MOST_COMPRESSION * (stored->bytes + KIB))
        return false;
    for (uint64_t i = 0; has_strings && is_utf8 && i < self->blocks; i++) {
        box block;
        foreign_array_block(self, stored, i, &block);
        if (values_check_utf8(stored, &block, &is_utf8, &(sw_error){0}) != SW_OK)
            return false;
    }
    return !is_utf8;
}

static sw_status take_survey(const foreign_step *step, const char *name, values *stored,
                             foreign_array *self, sw_error *error) {
    uint64_t of = XXH3_64bits_withSeed(name, strlen(name), step->number) | (uint64_t)1 << 63;
    survey *found = &step->file->surveys[of % SURVEYS];
    bool is_known = found->of == of;
    if (!is_known) {
        buffer_free(&found->runs);
        *found = (survey){0};
        TRY(find_written(stored, found, error));
    }
    self->is_sparse = found->is_sparse;
    TRY(buffer_append(&self->runs, found->runs.data, self->is_sparse ? found->runs.size : 0,
                      error));
    count_blocks(stored, self);
    if (!is_known)
        found->has_bytes = has_bytes(stored, self);
    found->of = of;
    if (!found->has_bytes)
        return SW_OK;
    dialect how = step->file->how;
    SCOPED_ID type = H5Dget_type(stored->id);
    how.bytes = true;
    element_type_free(&stored->element);
    return element_type_of(type, how, &stored->element, error);
}

/* netCDF shows a variable as long as its unlimited dimensions, whether it was written so far or
 * not. */
static sw_status find_shape(const values *stored, foreign_array *self, sw_error *error) {
    axis_names found = {0};
    if (self->file->how.netcdf && may_have_fill(stored))
        TRY(scales_find(&self->file->dimensions, self->file->how, stored->id, stored->ndim,
                        stored->shape, &found, error));
    for (int axis = 0; axis < stored->ndim; axis++) {
        self->shape[axis] = greatest(stored->shape[axis], found.lengths[axis]);
        self->has_gaps |= self->shape[axis] > stored->shape[axis];
    }
    return SW_OK;
}

sw_status foreign_array_open(foreign_step *step, const char *name, values *stored,
                             foreign_array *self, sw_error *error) {
    SCOPED(location_close) location where = {0};
    self->file = step->file;
    TRY(foreign_open_values(step, name, &where, stored, error));
    TRY(find_shape(stored, self, error));
    if (count_elements(stored->ndim, self->shape) >
        INT64_MAX / greatest(stored->element.size, sizeof(sw_string)))
        return FAIL(error, SW_E_CORRUPT, "the shape of %s is impossibly large", QUOTED(name));
    TRY(values_plan_tiles(where.parent, where.name.data, stored, error));
    TRY(take_survey(step, name, stored, self, error));
    self->has_gaps |= self->is_sparse;
    return self->has_gaps ? read_fill(stored, self, error) : SW_OK;
}

void foreign_array_close(foreign_array *self) {
    buffer_free(&self->runs);
    buffer_free(&self->fill);
}
