/* Attributes as a reader shows them. An array opened by name alone also has its late attributes,
 * and then those of corrections. */
#include "api/read/reader.h"
#include "attributes/late_entry.h"
#include "attributes/list.h"
#include "attributes/map.h"
#include "attributes/set.h"

/* The dataset's newest late entries. They change only with a step or a close, so the reader keeps
 * them, and does not read them all again for each variable. */
typedef struct swi_late_entries {
    uint64_t stamp;
    sw_attributes *list;
} late_entries;

/* It changes whenever the entries may, and is never 0. */
static uint64_t late_stamp(const sw_reader *reader) {
    return 2 * sw_step_count(reader) + reader->saw_close + 1;
}

void swi_free_late_entries(late_entries *entries) {
    if (entries)
        sw_attributes_free(entries->list);
    swi_free(entries);
}

static sw_status add_if_late(void *list, const sw_attribute *attribute, sw_error *error) {
    return swi_is_late(attribute->name) ? swi_attributes_add(list, attribute, error) : SW_OK;
}

/* A call takes them from the reader while it uses them, so that threads need no lock. */
static sw_status take_entries(sw_reader *reader, late_entries **taken, sw_error *error) {
    late_entries now = {late_stamp(reader), NULL};
    late_entries *entries = *taken = atomic_exchange(&reader->late_entries, NULL);
    if (entries && entries->stamp == now.stamp)
        return SW_OK;
    swi_free_late_entries(entries);
    if (!(entries = *taken = swi_allocate(sizeof *entries)))
        return SW_NO_MEMORY(error);
    *entries = now;
    /* Under step_limit, those that were stored at a close are only in the step after the last. */
    uint64_t step = swi_newest_attributes(reader);
    SW_TRY(swi_attributes_new(&entries->list, error));
    return swi_attributes_finish(
        &entries->list, swi_ops(reader)->attributes(reader->state, step + (step != SW_NEWEST),
                                                    add_if_late, entries->list, error));
}

static sw_status put_in_map(void *map, const sw_attribute *attribute, sw_error *error) {
    return swi_attr_map_set(map, attribute, SWI_COMMITTED, 0, error);
}

static sw_status list_of_step(const sw_array *array, sw_attributes **list, sw_error *error) {
    SW_TRY(swi_attributes_new(list, error));
    return swi_attributes_finish(
        list,
        swi_ops(array->reader)->array_attributes(array->state, swi_attributes_add, *list, error));
}

/* Copies the changes of the array's late entry, if it has one. */
static sw_status find_in_entries(const sw_array *array, const sw_attributes *entries,
                                 swi_bytes *late, sw_error *error) {
    swi_prefixed_name name;
    sw_string variable;
    sw_string changes;
    uint64_t newest = array->info.step;
    if (sw_attributes_count(entries) == 0)
        return SW_OK;
    swi_prefix_name(SW_LATE_PREFIX, swi_string(array->info.name), &name);
    if (!swi_parse_late_entry(sw_attributes_find(entries, name.text), &variable, &changes))
        return SW_OK;
    /* Since the array was opened, a refresh may have brought a step to which the entry belongs. */
    if (sw_step_count(array->reader) != array->steps_seen)
        SW_TRY(swi_find_newest(array->reader, array->info.name, &newest, error));
    return newest == array->info.step ? swi_bytes_assign(late, changes, error) : SW_OK;
}

static sw_status find_late(const sw_array *array, swi_bytes *late, sw_error *error) {
    sw_reader *reader = array->reader;
    late_entries *entries;
    if (reader->no_late_at == late_stamp(reader))
        return SW_OK;
    sw_status status = take_entries(reader, &entries, error);
    if (status == SW_OK) {
        if (sw_attributes_count(entries->list) == 0)
            reader->no_late_at = entries->stamp;
        status = find_in_entries(array, entries->list, late, error);
        entries = atomic_exchange(&reader->late_entries, entries);
    }
    swi_free_late_entries(entries);
    return status;
}

static sw_status visit_by_name(const sw_array *array, sw_string late, sw_attribute_visitor visit,
                               void *context, sw_error *error) {
    SW_TRY(swi_ops(array->reader)->array_attributes(array->state, visit, context, error));
    SW_TRY(swi_set_visit(late, visit, context, error));
    return swi_visit_relabels(array->reader, array->info.name, array->info.step, array->steps_seen,
                              visit, context, error);
}

static sw_status list_by_name(const sw_array *array, sw_attributes **list, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes late = {0};
    SWI_AUTO(swi_attr_map_free) swi_attr_map map = {0};
    SW_TRY(find_late(array, &late, error));
    if (late.size == 0 && !swi_has_corrections(array->reader))
        return list_of_step(array, list, error);
    SW_TRY(visit_by_name(array, swi_bytes_view(&late), put_in_map, &map, error));
    return swi_attr_map_list(&map, list, error);
}

static sw_status visit_newest(sw_reader *reader, uint64_t *step, const char *name,
                              sw_attribute_visitor visit, void *context, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes late = {0};
    sw_array array;
    SW_TRY(swi_check_name("variable", name, &(sw_string){0}, error));
    SW_TRY(swi_resolve_step_of(reader, name, step, error));
    SW_TRY(swi_open_array(reader, *step, name, 0, &array, error));
    array.steps_seen = sw_step_count(reader);
    sw_status status = find_late(&array, &late, error);
    if (status == SW_OK)
        status = visit_by_name(&array, swi_bytes_view(&late), visit, context, error);
    swi_close_array(&array);
    return status;
}

sw_status sw_visit_attributes(sw_reader *reader, uint64_t newest, const char *name,
                              sw_attribute_visitor visit, void *context, sw_error *error) {
    sw_error cause;
    if (!reader || !name || !visit)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    sw_status status = visit_newest(reader, &newest, name, visit, context, &cause);
    return swi_reader_report(reader, status, &cause, newest, name, error);
}

sw_status sw_array_attributes(const sw_array *array, sw_attributes **attributes, sw_error *error) {
    sw_error cause;
    if (!array || !attributes)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(array->reader);
    *attributes = NULL;
    sw_status status = (array->by_name ? list_by_name : list_of_step)(array, attributes, &cause);
    return swi_array_report(array, status, &cause, error);
}

static sw_status list_changes(sw_reader *reader, const char *name, uint64_t since, uint64_t *step,
                              sw_attributes **list, sw_error *error) {
    SW_TRY(swi_resolve_step(reader, step, error));
    if (since > *step)
        return SW_FAIL(error, SW_E_ARGUMENT, "the changes are asked for since a later step");
    /* A stream may remember enough of a step that it has released. */
    bool is_gone =
        since < sw_first_step(reader) && reader->opened.engine.capabilities & SW_CAN_SEEK;
    if (!swi_ops(reader)->attribute_changes || is_gone)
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
