#include "chunk/quantise.h"

#include <fenv.h>
#include <float.h>
#include <math.h>

#include "base/view.h"
#include "kernels/transforms.h"

/* With this many binary digits, a step is on average within 2% of the largest that the bound
 * allows. With one, it wastes half a bit of each value, but serves all of the type's precision. */
#define STEP_DIGITS 5
#define PIECE 4096 /* bytes, on the stack */

size_t swi_float_width(sw_type type) {
    return type == SW_FLOAT16                            ? 2
           : type == SW_FLOAT32 || type == SW_COMPLEX64  ? 4
           : type == SW_FLOAT64 || type == SW_COMPLEX128 ? 8
                                                         : 0;
}

static sw_type real_type(size_t width) {
    return width == 2 ? SW_FLOAT16 : width == 4 ? SW_FLOAT32 : SW_FLOAT64;
}

static inline uint64_t load(const char *data, size_t width) {
    uint64_t bits = 0;
    memcpy(&bits, data, width);
    return bits;
}

/* A program may trap on overflow, round upwards or flush denormals, and none of it may count. */
static fenv_t use_default_arithmetic(void) {
    fenv_t callers;
    (void)fegetenv(&callers);
    (void)fesetenv(FE_DFL_ENV);
    return callers;
}

static void restore_arithmetic(const fenv_t *callers) {
    (void)fesetenv(callers);
}

#define DEFAULT_ARITHMETIC SWI_AUTO(restore_arithmetic) fenv_t callers_ = use_default_arithmetic()

/* ---- Steps ---- */

/* The step is 0 if its last digit would be too small for the type. */
static swi_quantiser quantiser_for(const sw_engine_put *put, int digits) {
    /* The digits of a level times its step; a float64's are as many as the kernels can round. */
    static const struct {
        int digits;
        double least, most;
    } types[] = {
        [2] = {11, 0x1p-24, 65504}, [4] = {24, FLT_MIN, FLT_MAX}, [8] = {50, DBL_MIN, DBL_MAX}};
    size_t width = swi_float_width(put->type);
    bool is_complex = width != put->view->element_size;
    double bound = fmin(put->error > 0 ? put->error : put->earlier_error, 0x1p1000);
    bound *= is_complex ? 0.707 : 1; /* for both parts together */
    double unit = bound > 0 ? ldexp(1, ilogb(bound) + 2 - digits) : 0;
    if (unit < types[width].least)
        return (swi_quantiser){0};
    swi_quantiser how = {floor(2 * bound / unit) * unit,
                         fmin(ldexp(unit, types[width].digits), types[width].most),
                         bound,
                         UINT64_MAX,
                         put->marks,
                         put->mark_count};
    if (put->error == 0) {
        how.tolerance = 0;
        how.kept = (uint64_t)1 << (8 * width - 1); /* -0 equals its level, but is not the same */
    }
    return how;
}

static bool holds(swi_quantiser how, const sw_range *range) {
    return fmax(-range->min.as.float64, range->max.as.float64) + how.step <= how.limit;
}

/* ---- Levels and patches ---- */

static inline __attribute__((always_inline)) void patch_at_width(char *levels, char *patches,
                                                                 sw_string values, size_t width) {
    const uint64_t none = (uint64_t)1 << (8 * width - 1);
    uint64_t last = 0;
    for (size_t at = 0; at < values.size; at += width) {
        uint64_t level = load(levels + at, width);
        uint64_t patch = level == none ? load(values.data + at, width) : 0;
        last = level == none ? last : level;
        memcpy(levels + at, &last, width);
        memcpy(patches + at, &patch, width);
    }
}

/* A patched value gets the level before it, which upsets prediction the least. */
static void make_patches(char *levels, char *patches, sw_string values, size_t width) {
    if (width == 2)
        patch_at_width(levels, patches, values, 2);
    else if (width == 4)
        patch_at_width(levels, patches, values, 4);
    else
        patch_at_width(levels, patches, values, 8);
}

static inline __attribute__((always_inline)) void
apply_at_width(char *data, size_t size, const char *patches, size_t width) {
    for (size_t at = 0; at < size; at += width) {
        uint64_t patch = load(patches + at, width), value = load(data + at, width);
        value = patch ? patch : value;
        memcpy(data + at, &value, width);
    }
}

void swi_dequantise(char *data, size_t size, size_t width, double step, const char *patches) {
    swi_kernels_for_floats(width)->dequantise(data, size / width, step);
    if (patches && width == 2)
        apply_at_width(data, size, patches, 2);
    else if (patches && width == 4)
        apply_at_width(data, size, patches, 4);
    else if (patches)
        apply_at_width(data, size, patches, 8);
}

static size_t find_levels(swi_codecs *codecs, size_t width, sw_string values, swi_quantiser how) {
    return swi_kernels_for_floats(width)->quantise(codecs->levels.data, values.data,
                                                   values.size / width, how);
}

/* Values that were rounded before may have had either step, and the one with fewer patches wins. */
static void choose_levels(swi_codecs *codecs, const sw_engine_put *put, sw_string values,
                          swi_quantised *result) {
    size_t width = swi_float_width(put->type);
    swi_quantiser fine = quantiser_for(put, STEP_DIGITS);
    swi_quantiser coarse = quantiser_for(put, 1);
    bool is_fine = fine.step > 0 && (put->error == 0 || holds(fine, &result->range));
    result->step = is_fine ? fine.step : coarse.step;
    result->too_large = !holds(coarse, &result->range);
    if (result->step == 0)
        return;
    result->patches = find_levels(codecs, width, values, is_fine ? fine : coarse);
    if (put->error > 0 || result->patches == 0 || result->step == coarse.step)
        return;
    size_t patches = find_levels(codecs, width, values, coarse);
    result->step = patches < result->patches ? coarse.step : fine.step;
    result->patches =
        patches < result->patches ? patches : find_levels(codecs, width, values, fine);
}

sw_status swi_quantise(swi_codecs *codecs, const sw_engine_put *put, sw_string values,
                       swi_quantised *result, sw_error *error) {
    DEFAULT_ARITHMETIC;
    size_t width = swi_float_width(put->type);
    sw_range *range = &result->range;
    *result = (swi_quantised){0};
    SW_TRY(swi_bytes_resize(&codecs->levels, values.size, error));
    sw_range_add(range, real_type(width), values.data, values.size / width);
    choose_levels(codecs, put, values, result);
    if (result->step == 0)
        return SW_OK;
    if (result->patches == 0) {
        range->min.as.float64 = nearbyint(range->min.as.float64 / result->step) * result->step + 0;
        range->max.as.float64 = nearbyint(range->max.as.float64 / result->step) * result->step + 0;
        range->known = width == put->view->element_size;
        return SW_OK;
    }
    SW_TRY(swi_bytes_resize(&codecs->patches, values.size, error));
    make_patches(codecs->levels.data, codecs->patches.data, values, width);
    swi_bytes *as_read = &codecs->residuals;
    SW_TRY(swi_bytes_assign(as_read, swi_bytes_view(&codecs->levels), error));
    swi_dequantise(as_read->data, values.size, width, result->step, codecs->patches.data);
    *range = (sw_range){0};
    sw_range_add(range, put->type, as_read->data, values.size / put->view->element_size);
    return SW_OK;
}

void sw_round_values(const sw_engine_put *put, void *values, size_t count) {
    DEFAULT_ARITHMETIC;
    size_t width = swi_float_width(put->type);
    swi_quantiser how = width && put->error > 0 ? quantiser_for(put, 1) : (swi_quantiser){0};
    char levels[PIECE], patches[PIECE];
    for (size_t at = 0, size = count * put->view->element_size; how.step > 0 && at < size;
         at += PIECE) {
        sw_string piece = {(char *)values + at, swi_min(size - at, PIECE)};
        bool has_patches =
            swi_kernels_for_floats(width)->quantise(levels, piece.data, piece.size / width, how);
        if (has_patches)
            make_patches(levels, patches, piece, width);
        swi_dequantise(levels, piece.size, width, how.step, has_patches ? patches : NULL);
        memcpy((char *)values + at, levels, piece.size);
    }
}

/* ---- A relative bound ---- */

static bool counts(const sw_engine_put *put, double value) {
    for (size_t i = 0; i < put->mark_count; i++)
        if (value == put->marks[i])
            return false;
    return !isinf(value);
}

static double value_at(const char *data, size_t width) {
    float narrow;
    double wide;
    sw_range half = {0};
    if (width == 8)
        return *(double *)memcpy(&wide, data, sizeof wide);
    if (width == 4)
        return *(float *)memcpy(&narrow, data, sizeof narrow);
    sw_range_add(&half, SW_FLOAT16, data, 1);
    return half.known ? half.min.as.float64 : NAN;
}

/* What does not count is turned into NaN, which a range leaves out. */
static void include_floats(const sw_engine_put *put, char *data, size_t count, sw_range *all) {
    size_t width = swi_float_width(put->type);
    sw_range own = {0};
    sw_range_add(&own, real_type(width), data, count);
    if (own.known && !(counts(put, own.min.as.float64) && counts(put, own.max.as.float64))) {
        for (char *at = data; at < data + count * width; at += width)
            if (!counts(put, value_at(at, width)))
                memset(at, 0xff, width);
        own.known = false;
        sw_range_add(&own, real_type(width), data, count);
    }
    sw_range_merge(all, &own);
}

double swi_absolute_error(const sw_engine_put *put, double relative_error) {
    DEFAULT_ARITHMETIC;
    const sw_view *view = put->view;
    size_t width = swi_float_width(put->type), parts = view->element_size / width;
    sw_range all[2] = {{0}};
    char piece[PIECE], apart[PIECE];
    for (uint64_t done = 0, count; done < view->elements; done += count) {
        count = swi_min(view->elements - done, PIECE / view->element_size);
        sw_view_copy(view, done, count, piece);
        for (size_t part = 0; part < parts; part++) {
            if (parts > 1)
                swi_copy_strided(apart, (int64_t)width, piece + part * width,
                                 (int64_t)view->element_size, count, width);
            include_floats(put, parts > 1 ? apart : piece, count, &all[part]);
        }
    }
    double half = 0;
    for (size_t part = 0; part < parts; part++)
        if (all[part].known)
            half = fmax(half, all[part].max.as.float64 / 2 - all[part].min.as.float64 / 2);
    /* An earlier rounding may have widened the range. */
    return fmin(fmax(half - put->earlier_error, 0) * relative_error * 2, DBL_MAX);
}
