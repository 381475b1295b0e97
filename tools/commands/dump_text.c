/* Dumps for people and numpy.loadtxt (text), and for spreadsheets and data frames (CSV). */

#include "commands/dump.h"
#include "print/escape.h"
#include "print/output.h"
#include "print/values.h"

typedef void (*element_printer)(const dump_plan *plan, const uint64_t *position,
                                const char *element);

static sw_status print_elements(const dump_plan *plan, const piece *values, element_printer show) {
    const sw_array_info *info = plan->part->info;
    size_t size = sw_type_size(info->type);
    uint64_t position[SW_MAX_DIMS];
    memcpy(position, values->at, sizeof position);
    for (uint64_t i = 0; i < values->elements; i++) {
        show(plan, position, values->data + i * size);
        TRY(output_check());
        int axis = info->ndim - 1;
        for (; axis >= 0 && ++position[axis] == plan->part->wanted.axes[axis].count; axis--)
            position[axis] = 0;
    }
    return SW_OK;
}

/* ---- Text: a line for each row, and a blank one between planes ---- */

static void begin_text_part(const dump_plan *plan) {
    const dump_part *part = plan->part;
    if (part->ndim == 0) {
        if (plan->step_axis)
            print("%" PRIu64 " ", part->info->step);
        if (plan->block_axis)
            print("%" PRIu64 " ", part->wanted.block);
        return;
    }
    bool block_axis = plan->block_axis && part->wanted.in_block;
    if (plan->step_axis)
        print("# step %" PRIu64 "%s", part->info->step, block_axis ? ", " : "\n");
    if (block_axis)
        print("%sblock %" PRIu64 "\n", plan->step_axis ? "" : "# ", part->wanted.block);
}

static void print_text_element(const dump_plan *plan, const uint64_t *position,
                               const char *element) {
    const dump_part *part = plan->part;
    print_element(part->info->type, element, AS_TEXT);
    int ended = 0;
    for (int axis = part->ndim - 1; axis >= 0; axis--, ended++)
        if (position[part->axes[axis]] + 1 < part->shape[axis])
            break;
    if (ended == 0 && part->ndim > 1)
        print_text(" ");
    else
        print_text(ended >= 2 && ended < part->ndim ? "\n\n" : "\n");
}

static sw_status print_text_values(void *context, const piece *values, sw_error *error) {
    (void)error;
    return print_elements(context, values, print_text_element);
}

const dump_format text_format = {
    .name = "text", .begin_part = begin_text_part, .values = print_text_values};

/* ---- CSV: a header, then a line for each element with its place in the array ---- */

static sw_status check_csv(const dump_plan *plan, sw_error *error) {
    if (plan->columns_differ)
        return FAIL(error, SW_E_MISMATCH,
                    "the steps of %s need different columns; pick fewer with --step",
                    QUOTED(plan->name));
    return SW_OK;
}

static void print_csv_header(const dump_plan *plan) {
    print_text(plan->step_axis ? "step," : "");
    print_text(plan->block_axis ? "block," : "");
    for (int axis = 0; axis < plan->array_ndim; axis++)
        print("i%d,", axis);
    if (component_type(plan->type)) {
        print_csv_field(string_of(plan->name), ".real", plan->on_terminal);
        print_text(",");
    }
    print_csv_field(string_of(plan->name), component_type(plan->type) ? ".imag" : "",
                    plan->on_terminal);
    print_text("\n");
}

static void print_csv_row(const dump_plan *plan, const uint64_t *position, const char *element) {
    const dump_part *part = plan->part;
    if (plan->step_axis)
        print("%" PRIu64 ",", part->info->step);
    if (plan->block_axis)
        print("%" PRIu64 ",", part->wanted.block);
    for (int axis = 0; axis < part->info->ndim; axis++) {
        const span *range = &part->wanted.axes[axis];
        uint64_t forward = range->reversed ? range->count - 1 - position[axis] : position[axis];
        print("%" PRIu64 ",", range->start + forward * range->stride);
    }
    sw_type type = part->info->type;
    sw_type half = component_type(type);
    if (type == SW_STRING)
        print_csv_field(*(const sw_string *)(const void *)element, "", plan->on_terminal);
    else if (half)
        print("%s,%s", format_element(half, element).text,
              format_element(half, element + sw_type_size(half)).text);
    else
        print_element(type, element, AS_TEXT);
    print_text("\n");
}

static sw_status print_csv_values(void *context, const piece *values, sw_error *error) {
    (void)error;
    return print_elements(context, values, print_csv_row);
}

const dump_format csv_format = {
    .name = "csv", .check = check_csv, .begin = print_csv_header, .values = print_csv_values};
