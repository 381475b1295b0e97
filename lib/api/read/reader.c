/* What a reader tells of the dataset as a whole: its steps, attributes and description. */
#include "api/read/reader.h"

#include <inttypes.h>
#include <math.h>

#include "attributes/list.h"
#include "base/system.h"

#define FIRST_PAUSE 0.0005
#define LONGEST_PAUSE 0.008
#define FAR_PAUSE 0.25 /* a bucket charges for each look */

bool swi_pause_until(double deadline, bool is_far, double *pause) {
    double left = deadline - swi_now();
    if (left <= 0)
        return false;
    *pause = is_far ? fmin(fmax(2 * *pause, LONGEST_PAUSE), FAR_PAUSE)
                    : fmin(fmax(2 * *pause, FIRST_PAUSE), LONGEST_PAUSE);
    swi_sleep(fmin(*pause, left));
    return true;
}

static bool can(const sw_reader *reader, uint32_t capability) {
    return reader->opened.engine.capabilities & capability;
}

uint64_t sw_step_count(const sw_reader *reader) {
    if (!reader)
        return 0;
    uint64_t count = swi_ops(reader)->step_count(reader->state);
    uint64_t limit = reader->opened.options.step_limit;
    return limit ? swi_min(count, limit) : count;
}

uint64_t swi_newest_attributes(const sw_reader *reader) {
    uint64_t count = sw_step_count(reader);
    return count < swi_ops(reader)->step_count(reader->state) ? count - 1 : SW_NEWEST;
}

uint64_t sw_first_step(const sw_reader *reader) {
    return reader && swi_ops(reader)->first_step ? swi_ops(reader)->first_step(reader->state) : 0;
}

sw_status swi_check_kept(const sw_reader *reader, uint64_t step, sw_error *error) {
    uint64_t first = sw_first_step(reader);
    if (step >= first)
        return SW_OK;
    swi_dropped(first, error);
    return can(reader, SW_CAN_SEEK) ? error->status
                                    : swi_add_context(error, "a stream is read in order");
}

sw_status swi_resolve_step(const sw_reader *reader, uint64_t *step, sw_error *error) {
    uint64_t count = sw_step_count(reader);
    if (count == 0 || (*step != SW_NEWEST && *step >= count))
        return SW_FAIL(error, SW_E_NO_STEP, "there is no such step; the dataset has %" PRIu64,
                       count);
    *step = swi_min(*step, count - 1);
    return swi_check_kept(reader, *step, error);
}

static sw_status refresh(sw_reader *reader, sw_writer_state *state, sw_error *error) {
    *state = SW_WRITER_CLOSED;
    if (can(reader, SW_CAN_FOLLOW))
        SW_TRY(swi_ops(reader)->refresh(reader->state, state, error));
    reader->saw_close = *state == SW_WRITER_CLOSED;
    return SW_OK;
}

sw_status sw_refresh(sw_reader *reader, sw_error *error) {
    sw_writer_state state;
    sw_error cause;
    if (!reader)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    return swi_reader_report(reader, refresh(reader, &state, &cause), &cause, SW_NEWEST, NULL,
                             error);
}

static sw_status check_wait(const sw_reader *reader, uint64_t step, double timeout,
                            sw_error *error) {
    if (isnan(timeout) || timeout < 0)
        return SW_FAIL(error, SW_E_ARGUMENT, "the timeout is negative or not a number");
    if (step == SW_NEWEST)
        return SW_FAIL(error, SW_E_ARGUMENT, "a wait needs a step's number, not SW_NEWEST");
    if (reader->opened.options.step_limit && step >= reader->opened.options.step_limit)
        return SW_FAIL(error, SW_E_CLOSED, "the step is past the reader's step_limit");
    return SW_OK;
}

static bool has_come(const sw_reader *reader, uint64_t step) {
    const sw_reader_ops *ops = swi_ops(reader);
    return step < sw_step_count(reader) && (step < sw_first_step(reader) || !ops->is_on_its_way ||
                                            !ops->is_on_its_way(reader->state, step));
}

static sw_status wait_for(sw_reader *reader, uint64_t step, double timeout, sw_error *error) {
    SW_TRY(check_wait(reader, step, timeout, error));
    if (swi_ops(reader)->wait)
        return swi_ops(reader)->wait(reader->state, step, timeout, error);
    if (has_come(reader, step))
        return swi_check_kept(reader, step, error);
    double deadline = swi_now() + timeout;
    double pause = 0;
    do {
        sw_writer_state state;
        SW_TRY(refresh(reader, &state, error));
        if (has_come(reader, step))
            return swi_check_kept(reader, step, error);
        if (step < sw_step_count(reader))
            continue;
        if (state == SW_WRITER_CLOSED)
            return SW_FAIL(error, SW_E_CLOSED, "the writer closed the dataset before this step");
        if (state == SW_WRITER_GONE)
            return SW_FAIL(error, SW_E_WRITER_GONE,
                           "the writer is gone: it ended without closing the dataset");
    } while (swi_pause_until(deadline, reader->is_far, &pause));
    return SW_FAIL(error, SW_E_TIMEOUT, "timed out: the step is not %sthere yet",
                   step < sw_step_count(reader) ? "all " : "");
}

sw_status sw_wait_step(sw_reader *reader, uint64_t step, double timeout, sw_error *error) {
    sw_error cause;
    if (!reader)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    return swi_reader_report(reader, wait_for(reader, step, timeout, &cause), &cause, step, NULL,
                             error);
}

/* Under step_limit, a stream that skipped ahead could leave the reader with no step that it sees.
 */
static sw_status wait_for_latest(sw_reader *reader, uint64_t *step, double timeout,
                                 sw_error *error) {
    const sw_reader_ops *ops = swi_ops(reader);
    SW_TRY(check_wait(reader, *step, timeout, error));
    if (!ops->wait)
        SW_TRY(refresh(reader, &(sw_writer_state){0}, error));
    uint64_t newest = swi_max(*step, swi_max(sw_step_count(reader), 1) - 1);
    sw_status status = ops->wait_latest && !reader->opened.options.step_limit
                           ? ops->wait_latest(reader->state, *step, timeout, error)
                           : wait_for(reader, newest, timeout, error);
    /* The step may have come and gone between two looks. */
    if (status == SW_OK ||
        (status == SW_E_DROPPED && sw_first_step(reader) < sw_step_count(reader))) {
        uint64_t last = sw_step_count(reader) - 1;
        *step = status != SW_OK || last == newest || has_come(reader, last) ? last : newest;
        return SW_OK;
    }
    return status;
}

sw_status sw_wait_latest(sw_reader *reader, uint64_t *step, double timeout, sw_error *error) {
    sw_error cause;
    if (!reader || !step)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    sw_status status = wait_for_latest(reader, step, timeout, &cause);
    return swi_reader_report(reader, status, &cause, *step, NULL, error);
}

void sw_release_step(sw_reader *reader) {
    if (!reader || !swi_ops(reader)->release_step)
        return;
    SWI_READING(reader);
    swi_ops(reader)->release_step(reader->state);
}

sw_status sw_reader_describe(sw_reader *reader, sw_dataset_info *info, char **params,
                             sw_error *error) {
    sw_error cause;
    if (!reader || !info)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    SW_TRY(swi_check_sized(info, "sw_dataset_info", error));
    sw_dataset_info found = {SW_SIZED(sw_dataset_info),
                             .engine = reader->opened.engine.name,
                             .steps = sw_step_count(reader),
                             .sequential = !(reader->opened.engine.capabilities & SW_CAN_SEEK),
                             .has_name_index =
                                 swi_ops(reader)->names_open && swi_ops(reader)->visit_steps,
                             .has_corrections = swi_has_corrections(reader)};
    if (params)
        *params = NULL;
    sw_status status = swi_ops(reader)->describe(reader->state, &found, params, &cause);
    swi_write_sized(info, &found, sizeof found);
    return swi_reader_report(reader, status, &cause, SW_NEWEST, NULL, error);
}

static sw_status take_fingerprint(sw_reader *reader, uint64_t *step, sw_fingerprint *fingerprint,
                                  sw_error *error) {
    if (!swi_ops(reader)->fingerprint)
        return SW_FAIL(error, SW_E_UNSUPPORTED, "engine %s cannot identify its steps",
                       reader->opened.engine.name);
    if (*step != SW_NEWEST || sw_step_count(reader) > 0)
        SW_TRY(swi_resolve_step(reader, step, error));
    return swi_ops(reader)->fingerprint(reader->state, *step, fingerprint, error);
}

sw_status sw_step_fingerprint(sw_reader *reader, uint64_t step, sw_fingerprint *fingerprint,
                              sw_error *error) {
    sw_error cause;
    if (!reader || !fingerprint)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    sw_status status = take_fingerprint(reader, &step, fingerprint, &cause);
    return swi_reader_report(reader, status, &cause, step, NULL, error);
}

static sw_status list_attributes(sw_reader *reader, uint64_t step, sw_attributes **list,
                                 sw_error *error) {
    if (step != SW_NEWEST)
        SW_TRY(swi_resolve_step(reader, &step, error));
    else
        step = swi_newest_attributes(reader);
    SW_TRY(swi_attributes_new(list, error));
    return swi_attributes_finish(
        list, swi_ops(reader)->attributes(reader->state, step, swi_attributes_add, *list, error));
}

sw_status sw_reader_attributes(sw_reader *reader, uint64_t step, sw_attributes **attributes,
                               sw_error *error) {
    sw_error cause;
    if (!reader || !attributes)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    *attributes = NULL;
    return swi_reader_report(reader, list_attributes(reader, step, attributes, &cause), &cause,
                             step, NULL, error);
}

sw_status sw_used_rows(sw_reader *reader, uint64_t *step, sw_row_end_visitor visit, void *context,
                       sw_error *error) {
    sw_error cause;
    if (!reader || !step || !visit)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    *step = swi_min(*step, sw_step_count(reader));
    if (!swi_ops(reader)->used_rows)
        return SW_OK;
    sw_status status = swi_ops(reader)->used_rows(reader->state, step, visit, context, &cause);
    return swi_reader_report(reader, status, &cause, SW_NEWEST, NULL, error);
}
