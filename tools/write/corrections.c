/* A step cannot take corrections that contradict each other. So where it takes those of several
 * steps, each is first changed to agree with what the input shows in the end. */
#include "write/corrections.h"

#include "base/interrupt.h"
#include "print/output.h"
#include "read/dataset.h"

typedef struct correction_walk {
    correction_copy *copy;
    uint64_t step;   /* of the input, that has the correction */
    bool is_skipped; /* that step is not copied */
} correction_walk;

/* A kept value is below the first step, and is always copied. */
static bool is_copied(const correction_copy *copy, uint64_t step) {
    return step < sw_first_step(copy->reader) ||
           next_step(copy->steps, sw_step_count(copy->reader), step) == step;
}

static sw_status repeat(const correction_copy *copy, sw_correction correction, sw_error *error) {
    correction.missing_ok = true;
    return sw_correct(copy->writer, &correction, error);
}

/* Gives the step of the name's last value up to `step`, and of its newest. Each is SW_NEWEST if
 * there is none, or it has been removed. */
static sw_status find_values(const correction_walk *walk, const char *name, uint64_t *corrected,
                             uint64_t *newest, sw_error *error) {
    OWNED(sw_series) series = NULL;
    uint64_t position = 0;
    *corrected = *newest = SW_NEWEST;
    sw_status status = sw_series_open(walk->copy->reader, name, &series, error);
    if (status != SW_OK)
        return status == SW_E_NO_VARIABLE ? SW_OK : status;
    TRY(sw_series_position(series, walk->step + 1, &position, error));
    if (position > 0)
        TRY(sw_series_step(series, position - 1, corrected, error));
    return sw_series_step(series, sw_series_length(series) - 1, newest, error);
}

static sw_status repeat_with_last_values(const correction_copy *copy, sw_correction correction,
                                         sw_error *error) {
    OWNED(sw_array) array = NULL;
    OWNED(sw_attributes) last = NULL;
    TRY(sw_array_open(copy->reader, SW_NEWEST, correction.name, &array, error));
    TRY(sw_array_attributes(array, &last, error));
    const sw_attribute *given = correction.attributes;
    for (size_t i = 0, count = correction.attribute_count; i < count; i++) {
        correction.attributes = sw_attributes_find(last, given[i].name);
        correction.attribute_count = correction.attributes != NULL;
        TRY(repeat(copy, correction, error));
    }
    return SW_OK;
}

static sw_status repeat_among_some(const correction_walk *walk, sw_correction correction,
                                   sw_error *error) {
    correction_copy *copy = walk->copy;
    uint64_t corrected, newest;
    if (correction.remove && (walk->is_skipped || !correction.keep_new)) {
        correction.keep_new = false;
        return repeat(copy, correction, error);
    }
    TRY(find_values(walk, correction.name, &corrected, &newest, error));
    if (correction.remove) {
        correction.keep_new = corrected != SW_NEWEST;
        return repeat(copy, correction, error);
    }
    if (corrected != SW_NEWEST && !is_copied(copy, corrected))
        return SW_OK;
    if (corrected != SW_NEWEST && corrected == newest)
        return repeat_with_last_values(copy, correction, error);
    if (!walk->is_skipped)
        return repeat(copy, correction, error);
    if (corrected != SW_NEWEST && !is_copied(copy, newest) && !copy->warned_of_label) {
        copy->warned_of_label = true;
        complain("the copy has a replaced value of %s, without the attributes that step %" PRIu64
                 " set for it; other names may be so too",
                 QUOTED(correction.name), walk->step);
    }
    return SW_OK;
}

/* A user may pick steps to get around some damage, so that must not fail. */
static sw_status pass_damage(correction_copy *copy, sw_status status, const sw_error *error) {
    if (!is_damage(status, error))
        return status;
    if (!copy->warned_of_damage)
        complain("a damaged step may have removed names or changed their attributes, which the "
                 "copy then shows as they were: %s",
                 error->message);
    copy->warned_of_damage = true;
    return SW_OK;
}

static sw_status repeat_if_picked(void *context, const sw_correction *correction, sw_error *error) {
    const correction_walk *walk = context;
    correction_copy *copy = walk->copy;
    if (!patterns_include(copy->picked, correction->name))
        return SW_OK;
    if (!copy->steps)
        return repeat(copy, *correction, error);
    sw_status status = repeat_among_some(walk, *correction, error);
    if (!is_damage(status, error))
        return status;
    (void)pass_damage(copy, status, error);
    return walk->is_skipped ? SW_OK : repeat(copy, *correction, error);
}

sw_status copy_corrections(correction_copy *copy, uint64_t step, sw_error *error) {
    correction_walk walk = {copy, step, false};
    TRY(sw_visit_corrections(copy->reader, step, repeat_if_picked, &walk, error));
    if (!copy->steps)
        return SW_OK;
    uint64_t end = next_step(copy->steps, sw_step_count(copy->reader), step + 1);
    for (walk.is_skipped = true; ++walk.step < end;) {
        TRY(check_interrupt());
        TRY(pass_damage(
            copy, sw_visit_corrections(copy->reader, walk.step, repeat_if_picked, &walk, error),
            error));
    }
    return SW_OK;
}

typedef struct correction_search {
    const patterns *picked;
    bool found;
} correction_search;

static sw_status note_if_picked(void *context, const sw_correction *correction, sw_error *error) {
    (void)error;
    correction_search *search = context;
    search->found |= patterns_include(search->picked, correction->name);
    return SW_OK;
}

sw_status find_correction(sw_reader *reader, const patterns *picked, uint64_t *step,
                          sw_error *error) {
    correction_search search = {picked, false};
    uint64_t end = describe_dataset(reader).has_corrections ? sw_step_count(reader) : 0;
    for (*step = sw_first_step(reader); *step < end; ++*step) {
        TRY(sw_visit_corrections(reader, *step, note_if_picked, &search, error));
        if (search.found)
            return SW_OK;
    }
    *step = SW_NEWEST;
    return SW_OK;
}
