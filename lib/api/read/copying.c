/* What a program needs to copy a dataset, beyond what it needs to read one. */
#include "api/read/reader.h"
#include "attributes/list.h"

static sw_status list_changes(sw_reader *reader, const char *name, uint64_t since, uint64_t *step,
                              sw_attributes **list, sw_error *error) {
    SW_TRY(swi_resolve_step(reader, step, error));
    if (since > *step)
        return SW_FAIL(error, SW_E_ARGUMENT, "the changes are asked for since a later step");
    if (!swi_ops(reader)->attribute_changes || since < sw_first_step(reader))
        return SW_OK;
    bool known = false;
    SW_TRY(swi_attributes_new(list, error));
    sw_status status = swi_ops(reader)->attribute_changes(reader->state, name, since, *step, &known,
                                                          swi_attributes_add, *list, error);
    SW_TRY(swi_attributes_finish(list, status));
    if (!known) {
        sw_attributes_free(*list);
        *list = NULL;
    }
    return SW_OK;
}

sw_status sw_attribute_changes(sw_reader *reader, const char *name, uint64_t since, uint64_t step,
                               sw_attributes **changes, sw_error *error) {
    sw_error cause;
    if (!reader || !changes)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    *changes = NULL;
    sw_status status = list_changes(reader, name, since, &step, changes, &cause);
    return swi_reader_report(reader, status, &cause, step, name, error);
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
