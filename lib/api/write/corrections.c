/* Corrections go into the open step as markers (attributes/prefixed_name.h), so they share its
 * commit, and the name index finds them. */
#include "api/write/writer.h"
#include "attributes/prefixed_name.h"

static sw_status correct(sw_writer *writer, const sw_correction *given, sw_correction *copy,
                         sw_error *error) {
    sw_string name;
    SW_TRY(SWI_READ_SIZED(sw_correction, given, copy, error));
    SW_TRY(swi_check_name("variable", copy->name, &name, error));
    SW_TRY(swi_check_in_step(writer, "correction", error));
    if (!(writer->opened.engine.capabilities & SW_CAN_CORRECT))
        return SW_FAIL(error, SW_E_UNSUPPORTED, "engine %s cannot correct what it has stored",
                       writer->opened.engine.name);
    swi_removal before = swi_removal_of(&writer->removals, name);
    if (copy->remove && !copy->keep_new && before == SWI_IS_RENEWED)
        return SW_FAIL(error, SW_E_ORDER,
                       "it was removed and put again in this step; remove it in the next");
    /* Bad attributes are refused before anything has changed. */
    if (copy->attribute_count > 0 || !copy->remove)
        SW_TRY(swi_write_marker(writer, SWI_RELABELLED, copy, error));
    if (!copy->remove)
        return SW_OK;
    sw_correction bare = {.name = copy->name, .missing_ok = copy->missing_ok};
    sw_status status = SW_OK;
    if (before == SWI_NOT_REMOVED) {
        SW_TRY(swi_set_removal(&writer->removals, name, SWI_IS_REMOVED, error));
        status = swi_write_marker(writer, SWI_REMOVED, &bare, error);
    }
    SW_TRY(swi_fail_step(writer, status, error, copy->name));
    return copy->keep_new ? swi_renew(writer, copy->name, error) : SW_OK;
}

sw_status sw_correct(sw_writer *writer, const sw_correction *correction, sw_error *error) {
    sw_correction copy = {0};
    sw_error cause;
    if (!writer || !correction)
        return SWI_NULL_ARGUMENT(error);
    SWI_SCOPE(swi_writer_scope(writer, SW_MEMORY_STEP_METADATA));
    sw_status status = correct(writer, correction, &copy, &cause);
    return swi_writer_report(writer, status, &cause, copy.name, error);
}
