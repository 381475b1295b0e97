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
    if (plan->nests_text)
        return FAIL(error, SW_E_UNSUPPORTED,
                    "CSV has no form for the sequences of strings in %s; use text",
                    QUOTED(plan->name));
    return SW_OK;
}

/* A column's title is the variable's name, and then the way to a value: "atoms.position[2]". */
typedef struct csv_titles {
    bool on_terminal, started;
    char text[SW_MAX_NAME + SW_MAX_TYPE_NAME + 16 * SW_MAX_FIELD_DIMS];
} csv_titles;

static size_t extend_title(csv_titles *titles, size_t size, const char *mark, const char *more) {
    (void)snprintf(titles->text + size, sizeof titles->text - size, "%s%s", mark, more);
    return size + strlen(titles->text + size);
}

static size_t add_indices(csv_titles *titles, size_t size, const sw_field *field, uint64_t index) {
    for (int axis = 0; axis < field->ndim; axis++) {
        uint64_t inner = count_elements(field->ndim - axis - 1, field->shape + axis + 1);
        char text[32];
        (void)snprintf(text, sizeof text, "[%" PRIu64 "]", index / inner % field->shape[axis]);
        size = extend_title(titles, size, "", text);
    }
    return size;
}

static void print_title(csv_titles *titles, size_t size, const char *suffix) {
    print_text(titles->started ? "," : "");
    titles->started = true;
    print_csv_field((sw_string){titles->text, size}, suffix, titles->on_terminal);
}

/* NOLINTBEGIN(misc-no-recursion): the library limits how deep types nest */

static void print_titles(csv_titles *titles, size_t size, sw_type type) {
    const sw_type_info *info = sw_type_describe(type);
    if (info->kind == SW_KIND_COMPLEX)
        print_title(titles, size, ".real");
    if (info->kind != SW_KIND_RECORD) {
        print_title(titles, size, info->kind == SW_KIND_COMPLEX ? ".imag" : "");
        return;
    }
    for (const sw_field *field = info->fields; field < info->fields + info->field_count; field++) {
        size_t named = extend_title(titles, size, ".", field->name);
        for (uint64_t i = 0; i < count_elements(field->ndim, field->shape); i++)
            print_titles(titles, add_indices(titles, named, field, i), field->type);
    }
}

static void print_cells(const dump_plan *plan, sw_type type, const char *element) {
    const sw_type_info *info = sw_type_describe(type);
    sw_string text;
    if (info->kind == SW_KIND_RECORD) {
        for (size_t i = 0; i < info->field_count; i++) {
            const sw_field *field = &info->fields[i];
            for (size_t at = 0; at < size_of_field(field); at += sw_type_size(field->type)) {
                print_text(i || at ? "," : "");
                print_cells(plan, field->type, element + field->offset + at);
            }
        }
    } else if (info->kind == SW_KIND_COMPLEX) {
        print("%s,%s", format_element(info->base, element).text,
              format_element(info->base, element + info->size / 2).text);
    } else if (element_text(type, element, &text)) {
        print_csv_field(text, "", plan->on_terminal);
    } else {
        print_text(info->kind == SW_KIND_SEQUENCE ? "\"" : "");
        print_element(type, element, AS_TEXT);
        print_text(info->kind == SW_KIND_SEQUENCE ? "\"" : "");
    }
}

/* NOLINTEND(misc-no-recursion) */

static void print_csv_header(const dump_plan *plan) {
    print_text(plan->step_axis ? "step," : "");
    print_text(plan->block_axis ? "block," : "");
    for (int axis = 0; axis < plan->array_ndim; axis++)
        print("i%d,", axis);
    csv_titles titles = {.on_terminal = plan->on_terminal};
    size_t size = extend_title(&titles, 0, "", plan->name);
    print_titles(&titles, plan->field ? extend_title(&titles, size, ".", plan->field) : size,
                 plan->type);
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
    print_cells(plan, part->info->type, element);
    print_text("\n");
}

static sw_status print_csv_values(void *context, const piece *values, sw_error *error) {
    (void)error;
    return print_elements(context, values, print_csv_row);
}

const dump_format csv_format = {
    .name = "csv", .check = check_csv, .begin = print_csv_header, .values = print_csv_values};
