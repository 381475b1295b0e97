#include "write/newest.h"

#include "base/interrupt.h"
#include "print/progress.h"

typedef struct newest_walk {
    copier *copy;
    bool has_corrections;
} newest_walk;

static sw_status is_shown_row(const newest_walk *walk, const sw_array_info *info, bool *shown,
                              sw_error *error) {
    OWNED(sw_series) series = NULL;
    uint64_t first = 0;
    if (walk->has_corrections) {
        TRY(sw_series_open(walk->copy->reader, info->name, &series, error));
        TRY(sw_series_step(series, 0, &first, error));
    }
    *shown = info->step >= first;
    return SW_OK;
}

static sw_status copy_if_shown(void *context, const sw_array *array, sw_error *error) {
    const newest_walk *walk = context;
    copier *copy = walk->copy;
    const sw_array_info *info = sw_array_describe(array);
    OWNED(sw_array) newest = NULL;
    if (!patterns_match(copy->picked, info->name))
        return SW_OK;
    sw_status status = sw_array_open(copy->reader, SW_NEWEST, info->name, &newest, error);
    if (status != SW_OK)
        return status == SW_E_NO_VARIABLE ? SW_OK : status;
    bool shown = sw_array_describe(newest)->step == info->step;
    if (!shown && info->joined && sw_array_describe(newest)->joined)
        TRY(is_shown_row(walk, info, &shown, error));
    if (!shown)
        return SW_OK;
    if (!sw_writer_describe(team_writer(copy->writers, 0))->in_step)
        TRY(copy_begin_step(copy, info->step, error));
    return copy_array_as(copy, array, newest, error);
}

sw_status copy_newest(void *picked, copier *copy, sw_error *error) {
    sw_reader *reader = copy->reader;
    sw_writer *writer = team_writer(copy->writers, 0);
    newest_walk walk = {copy, describe_dataset(reader).has_corrections};
    copy->picked = picked;
    attribute_owner dataset = {.writer = writer, .without_late = true};
    TRY(match_attributes(&dataset, reader, NO_STEP, SW_NEWEST, &copy->attribute_bytes, error));
    TRY(sw_remove_attribute(writer, NULL, STEP_OFFSET, error));

    uint64_t end = sw_step_count(reader);
    progress_begin("converting", end - copy->first_step, "step");
    TRY(visit_kept_values(reader, copy_if_shown, &walk, error));
    for (uint64_t step = copy->first_step; step < end; step++) {
        TRY(check_interrupt());
        TRY(visit_arrays(reader, step, copy_if_shown, &walk, error));
        if (sw_writer_describe(writer)->in_step)
            TRY(team_call(copy->writers, TEAM_END_STEP, error));
        progress_reach(step + 1 - copy->first_step);
    }
    return SW_OK;
}
