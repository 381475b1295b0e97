#include "rows.h"

#include "array.h"
#include "bloom.h"

#define MOST_NAMES 1024

/* A step that cannot be read may have joined any name, and is taken to have held so many rows. */
#define ROWS_OF_LOST_STEP ((uint64_t)1 << 40)
#define MOST_SKIPPED ((uint64_t)1 << 62)

/* *passed is how many of the steps before `edge` a filter shows to lack the name. */
static sw_status pass_back(stored_step *last, uint64_t edge, const char *name, uint64_t *passed,
                           sw_error *error) {
    bool may_hold = true;
    for (int level = BLOOM_LEVELS - 1; level >= 0 && may_hold; level--)
        if (edge % (*passed = bloom_span(level)) == 0)
            TRY(bloom_may_hold(last, level, name, &may_hold, error));
    *passed = may_hold ? 0 : *passed;
    return SW_OK;
}

sw_status rows_find_step(step_opener open, void *context, const char *name, uint64_t *number,
                         uint64_t *end, sw_error *error) {
    SCOPED(stored_step_close) stored_step step = {0};
    SCOPED(buffer_free) buffer found = {0};
    sw_status status = SW_E_NO_VARIABLE;
    for (uint64_t passed; *number > 0 && status == SW_E_NO_VARIABLE;
         *number -= greatest(passed, 1)) {
        TRY(open(context, *number - 1, &step, error));
        TRY(pass_back(&step, *number, name, &passed, error));
        if (!passed)
            status = array_row_end(&step, name, 0, &found, end, error);
    }
    return status;
}

sw_status rows_find_end(step_opener open, void *context, uint64_t steps, const char *name,
                        uint64_t *end, sw_error *error) {
    sw_status status = SW_OK;
    for (*end = NONE; status == SW_OK && *end == NONE;)
        status = rows_find_step(open, context, name, &steps, end, error);
    *end = *end == NONE ? 0 : *end;
    return status == SW_E_NO_VARIABLE ? SW_OK : status;
}

static sw_status add_ends(stored_step *step, uint64_t skipped, row_ends *found, sw_error *error) {
    SCOPED(buffer_free) buffer name = {0};
    for (uint64_t index = 0, end; index < step->record.variables; index++) {
        TRY(array_row_end(step, NULL, index, &name, &end, error));
        if (end == NONE || is_among(&found->names, name.data))
            continue;
        end = greatest(end, least(end + skipped, MOST_SKIPPED));
        if (found->ends.size == MOST_NAMES * sizeof end) {
            found->others = greatest(found->others, end);
            continue;
        }
        TRY(buffer_append(&found->names, name.data, name.size, error));
        TRY(buffer_append(&found->ends, &end, sizeof end, error));
    }
    return SW_OK;
}

sw_status rows_list_ends(step_opener open, void *context, uint64_t steps, row_ends *found,
                         sw_error *error) {
    SCOPED(stored_step_close) stored_step step = {0};
    for (uint64_t skipped = 0; steps-- > 0;) {
        sw_status status = open(context, steps, &step, error);
        if (status == SW_OK)
            status = add_ends(&step, skipped, found, error);
        if (status == SW_E_CORRUPT)
            skipped = least(skipped + ROWS_OF_LOST_STEP, MOST_SKIPPED);
        else
            TRY(status);
        found->others = greatest(found->others, skipped);
    }
    return SW_OK;
}

static sw_status note_used(void *end, const sw_attribute *attribute, sw_error *error) {
    (void)error;
    if (attribute->type == SW_UINT64 && attribute->ndim == 0 &&
        strcmp(attribute->name, USED_ROWS_NAME) == 0)
        memcpy(end, attribute->data, sizeof(uint64_t));
    return SW_OK;
}

sw_status rows_used_up(const buffer *attributes, uint64_t *end, sw_error *error) {
    *end = 0;
    return changes_visit(attributes, note_used, end, error);
}
