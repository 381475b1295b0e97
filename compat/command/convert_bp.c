#include "compat/command/convert_bp.h"

#include "python/handover.h"
#include "read/dataset.h"
#include "write/rows.h"

sw_status convert_to_bp(const arguments *given, sw_reader *input, patterns *picked,
                        uint64_t whole_from, sw_error *error) {
    uint64_t end = 0;
    TRY(rows_left_out(input, picked, whole_from, &end, error));
    char json[128];
    (void)snprintf(json, sizeof json,
                   "{\"length\": %" PRIu64 ", \"used_rows\": %" PRIu64 ", \"late\": %s}",
                   sw_step_count(input), end, has_late_attributes(input) ? "true" : "false");
    return export_in_python(given, asked_export(given), json, error);
}
