#include "write/steps.h"

#include "print/output.h"
#include "print/progress.h"
#include "write/corrections.h"

typedef struct step_walk {
    copier *copy;
    const slice_list *steps;
} step_walk;

uint64_t find_whole_from(const sw_reader *reader, const slice_list *steps) {
    uint64_t length = sw_step_count(reader);
    uint64_t step = length;
    while (step > sw_first_step(reader) && next_step(steps, length, step - 1) < step)
        step--;
    return step;
}

static sw_status copy_if_picked(void *context, const sw_array *array, sw_error *error) {
    copier *copy = context;
    if (!patterns_match(copy->picked, sw_array_describe(array)->name))
        return SW_OK;
    return copy_array(copy, array, error);
}

static sw_status check_newest(void *context, const char *name, bool *copied, sw_error *error) {
    const step_walk *walk = context;
    sw_reader *reader = walk->copy->reader;
    OWNED(sw_array) array = NULL;
    *copied = patterns_include(walk->copy->picked, name);
    sw_status status = *copied ? sw_array_open(reader, SW_NEWEST, name, &array, error) : SW_OK;
    if (array) {
        uint64_t step = sw_array_describe(array)->step;
        *copied = next_step(walk->steps, sw_step_count(reader), step) == step;
    }
    return status == SW_E_NO_VARIABLE || status == SW_E_NO_STEP ? SW_OK : status;
}

/* Attributes that were set after the last step are copied if that step is. */
static sw_status copy_last_attributes(step_walk *walk, sw_error *error) {
    copier *copy = walk->copy;
    uint64_t length = sw_step_count(copy->reader);
    bool has_last = length == 0 || copy->whole_from < length;
    if (has_last)
        TRY(copy_attributes(copy, SW_NEWEST, error));
    sw_status status = copy_late_attributes(copy->reader, team_writer(copy->writers, 0),
                                            check_newest, walk, error);
    /* A user may pick the steps before some damage to get around it, so that must not fail. */
    if (has_last || !is_damage(status, error))
        return status;
    complain("attributes that were set after a variable's last step, if any, are left out: %s",
             error->message);
    return SW_OK;
}

sw_status copy_steps(void *context, copier *copy, sw_error *error) {
    picks *picked = context;
    const slice_list *steps = picked->steps;
    copy->picked = &picked->names;
    copy->whole_from = find_whole_from(copy->reader, steps);
    bool corrects = describe_dataset(copy->reader).has_corrections;
    correction_copy corrections = {.reader = copy->reader,
                                   .writer = team_writer(copy->writers, 0),
                                   .picked = copy->picked,
                                   .steps = copy->whole_from > copy->first_step ? steps : NULL};
    uint64_t length = sw_step_count(copy->reader);
    uint64_t done = 0;
    progress_begin("converting", count_steps(steps, length, copy->first_step), "step");
    for (uint64_t step = copy->first_step; (step = next_step(steps, length, step)) < length;
         step++) {
        TRY(copy_step(copy, step, copy_if_picked, copy, error));
        if (corrects)
            TRY(copy_corrections(&corrections, step, error));
        TRY(team_call(copy->writers, TEAM_END_STEP, error));
        progress_reach(++done);
    }
    TRY(patterns_check(copy->picked, error));
    return copy_last_attributes(&(step_walk){copy, steps}, error);
}
