/* Reading corrections. An engine has them as markers among a step's variables
 * (attributes/prefixed_name.h), and the caller never sees those. */
#include <inttypes.h>

#include "api/read/reader.h"
#include "attributes/list.h"
#include "attributes/prefixed_name.h"
#include "base/interval.h"

static sw_status has_marker(sw_reader *reader, uint64_t step, const char *prefix, const char *name,
                            bool *found, sw_error *error) {
    swi_prefixed_name marker;
    swi_prefix_name(prefix, swi_string(name), &marker);
    return swi_step_holds(reader, step, marker.text, found, error);
}

/* ---- By name ---- */

sw_status swi_find_removal(sw_reader *reader, const char *name, uint64_t from, uint64_t end,
                           swi_removal_found *found, sw_error *error) {
    *found = (swi_removal_found){SW_NEWEST, 0};
    if (!swi_has_corrections(reader) || from >= end)
        return SW_OK;
    swi_prefixed_name marker;
    swi_prefix_name(SWI_REMOVED, swi_string(name), &marker);
    SW_TRY(swi_find_steps_and_kept(reader, marker.text, from, end, swi_note_last_step, &found->step,
                                   error));
    if (found->step == SW_NEWEST)
        return SW_OK;
    bool is_renewed;
    SW_TRY(has_marker(reader, found->step, SWI_RENEWED, name, &is_renewed, error));
    found->shown_from = found->step + !is_renewed;
    return SW_OK;
}

sw_status swi_refuse_removed(uint64_t step, sw_error *error) {
    return SW_FAIL(error, SW_E_NO_VARIABLE, "it was removed in step %" PRIu64, step);
}

sw_status swi_find_shown(sw_reader *reader, const char *name, uint64_t *step, sw_error *error) {
    uint64_t end = sw_step_count(reader);
    swi_removal_found found;
    SW_TRY(swi_find_newest(reader, name, step, error));
    sw_status status =
        swi_find_removal(reader, name, *step, swi_max(end, *step + 1), &found, error);
    if (status == SW_OK && found.shown_from > *step)
        status = swi_refuse_removed(found.step, error);
    *step = status == SW_OK ? *step : SW_NEWEST;
    return status;
}

typedef struct relabelling {
    sw_reader *reader;
    const char *marker;
    sw_attribute_visitor visit;
    void *context;
    sw_status status;
    sw_error cause;
} relabelling;

static bool visit_markers(void *context, sw_interval steps) {
    relabelling *self = context;
    for (uint64_t i = 0; i < steps.count && self->status == SW_OK; i++) {
        sw_array marker;
        self->status = swi_open_array(self->reader, steps.first + i * steps.stride, self->marker, 0,
                                      &marker, &self->cause);
        if (self->status != SW_OK)
            break;
        self->status =
            swi_ops(self->reader)
                ->array_attributes(marker.state, self->visit, self->context, &self->cause);
        swi_close_array(&marker);
    }
    return self->status == SW_OK;
}

sw_status swi_visit_relabels(sw_reader *reader, const char *name, uint64_t from, uint64_t end,
                             sw_attribute_visitor visit, void *context, sw_error *error) {
    if (!swi_has_corrections(reader) || from >= end)
        return SW_OK;
    swi_prefixed_name marker;
    swi_prefix_name(SWI_RELABELLED, swi_string(name), &marker);
    relabelling self = {reader, marker.text, visit, context, SW_OK, {0}};
    SW_TRY(swi_find_steps_and_kept(reader, marker.text, from, end, visit_markers, &self, error));
    if (self.status != SW_OK)
        *error = self.cause;
    return self.status;
}

/* ---- By step ---- */

/* The first index from *index on whose name is past the prefix, or with `or_has` has it. */
static sw_status pass_names(sw_reader *reader, uint64_t step, uint64_t end, bool or_has,
                            uint64_t *index, sw_error *error) {
    /* Markers sort after nearly every name, so the last is tried first. */
    for (uint64_t middle = end - 1; *index < end; middle = *index + (end - *index) / 2) {
        sw_array array;
        SW_TRY(swi_open_array(reader, step, NULL, middle, &array, error));
        int order = strncmp(array.info.name, SW_CORRECTION_PREFIX, strlen(SW_CORRECTION_PREFIX));
        swi_close_array(&array);
        if (order > 0 || (or_has && order == 0))
            end = middle;
        else
            *index = middle + 1;
    }
    return SW_OK;
}

sw_status swi_find_markers(sw_reader *reader, uint64_t step, swi_markers *markers,
                           sw_error *error) {
    SW_TRY(swi_ops(reader)->variable_count(reader->state, step, &markers->variables, error));
    markers->first = markers->end = swi_has_corrections(reader) ? 0 : markers->variables;
    SW_TRY(pass_names(reader, step, markers->variables, true, &markers->first, error));
    markers->end = markers->first;
    return pass_names(reader, step, markers->variables, false, &markers->end, error);
}

static sw_status read_name(const sw_array *marker, const char *shortened, char *name,
                           sw_error *error) {
    const sw_array_info *info = &marker->info;
    if (info->type != SW_UINT8 || info->ndim != 1 || !info->shape || info->shape[0] > SW_MAX_NAME ||
        !*shortened)
        return SWI_MALFORMED(error, "a correction");
    if (info->shape[0] == 0) {
        memcpy(name, shortened, strlen(shortened) + 1);
        return SW_OK;
    }
    name[info->shape[0]] = '\0';
    return swi_get(marker, &(sw_read_item){.type = SW_UINT8, .data = name, .size = info->shape[0]},
                   1, error);
}

static sw_status visit_relabel(const sw_array *marker, sw_correction *correction,
                               sw_correction_visitor visit, void *context, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes flat = {0};
    sw_attributes *list;
    SW_TRY(swi_attributes_new(&list, error));
    SW_TRY(swi_attributes_finish(
        &list,
        swi_ops(marker->reader)->array_attributes(marker->state, swi_attributes_add, list, error)));
    correction->attribute_count = sw_attributes_count(list);
    for (size_t i = 0; i < correction->attribute_count; i++)
        swi_add(&flat, sw_attributes_at(list, i), sizeof(sw_attribute));
    correction->attributes = (const sw_attribute *)flat.data;
    sw_status status = flat.failed ? SW_NO_MEMORY(error) : visit(context, correction, error);
    sw_attributes_free(list);
    return status;
}

static sw_status visit_marker(const sw_array *marker, sw_correction_visitor visit, void *context,
                              sw_error *error) {
    char name[SW_MAX_NAME + 1];
    const char *relabelled = swi_after_prefix(SWI_RELABELLED, marker->info.name);
    const char *removed = swi_after_prefix(SWI_REMOVED, marker->info.name);
    sw_correction correction = {SW_SIZED(sw_correction), .name = name, .remove = removed != NULL,
                                .missing_ok = marker->info.fill != NULL};
    if (!relabelled && !removed)
        return SW_OK;
    SW_TRY(read_name(marker, removed ? removed : relabelled, name, error));
    if (relabelled)
        return visit_relabel(marker, &correction, visit, context, error);
    SW_TRY(has_marker(marker->reader, marker->info.step, SWI_RENEWED, name, &correction.keep_new,
                      error));
    return visit(context, &correction, error);
}

static sw_status visit_step(sw_reader *reader, uint64_t *step, sw_correction_visitor visit,
                            void *context, sw_error *error) {
    swi_markers markers = {0};
    SW_TRY(swi_resolve_step(reader, step, error));
    if (swi_has_corrections(reader))
        SW_TRY(swi_find_markers(reader, *step, &markers, error));
    for (uint64_t index = markers.first; index < markers.end; index++) {
        sw_array marker;
        SW_TRY(swi_open_array(reader, *step, NULL, index, &marker, error));
        sw_status status = visit_marker(&marker, visit, context, error);
        swi_close_array(&marker);
        SW_TRY(status);
    }
    return SW_OK;
}

sw_status sw_visit_corrections(sw_reader *reader, uint64_t step, sw_correction_visitor visit,
                               void *context, sw_error *error) {
    sw_error cause;
    if (!reader || !visit)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    sw_status status = visit_step(reader, &step, visit, context, &cause);
    return swi_reader_report(reader, status, &cause, step, NULL, error);
}
