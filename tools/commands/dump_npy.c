/* Dumps in NumPy's .npy format. Strings get the width of the longest. */

#include <stdarg.h>

#include "commands/dump.h"
#include "print/escape.h"
#include "print/output.h"
#include "print/values.h"

/* The header starts with its own size, so it is made twice: to count, and to print. */
typedef struct npy_header {
    bool prints;
    size_t size;
} npy_header;

__attribute__((format(printf, 2, 3))) static void add(npy_header *header, const char *format, ...) {
    char text[sizeof(shape_text) + 64];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(text, sizeof text, format, values);
    va_end(values);
    header->size += strlen(text);
    print_text(header->prints ? text : "");
}

/* Adds a Python string, in ASCII. */
static void add_name(npy_header *header, const char *name) {
    add(header, "'");
    for (sw_string rest = string_of(name); rest.size > 0;) {
        uint32_t c = take_character(&rest);
        if (c >= ' ' && c <= '~' && c != '\'' && c != '\\')
            add(header, "%c", (char)c);
        else
            add(header, "\\U%08" PRIx32, c);
    }
    add(header, "'");
}

static const sw_field *first_field_from(const sw_type_info *record, size_t offset) {
    const sw_field *first = NULL;
    for (const sw_field *at = record->fields; at < record->fields + record->field_count; at++)
        if (at->offset >= offset && (!first || at->offset < first->offset))
            first = at;
    return first;
}

/* NOLINTBEGIN(misc-no-recursion): the library limits how deep types nest */

static void add_descr(npy_header *header, sw_type type);

/* The format has no offsets: fields come in their order in memory, and padding has no name. */
static void add_fields(npy_header *header, const sw_type_info *record) {
    add(header, "[");
    for (size_t end = 0; end < record->size;) {
        const sw_field *field = first_field_from(record, end);
        size_t start = field ? field->offset : record->size;
        if (start > end)
            add(header, "('', '|V%zu'), ", start - end);
        if (!field)
            break;
        add(header, "(");
        add_name(header, field->name);
        add(header, ", ");
        add_descr(header, field->type);
        if (field->ndim > 0)
            add(header, ", %s", format_shape(field->ndim, field->shape, AS_TEXT).text);
        add(header, "), ");
        end = start + size_of_field(field);
    }
    add(header, "]");
}

static void add_descr(npy_header *header, sw_type type) {
    static const char letters[] = {
        [SW_KIND_BOOL] = 'b',     [SW_KIND_FLOAT] = 'f',     [SW_KIND_COMPLEX] = 'c',
        [SW_KIND_DATETIME] = 'M', [SW_KIND_TIMEDELTA] = 'm', [SW_KIND_CHAR] = 'S',
        [SW_KIND_UCS4] = 'U',     [SW_KIND_OPAQUE] = 'V'};
    const sw_type_info *info = sw_type_describe(type);
    if (info->kind == SW_KIND_RECORD)
        add_fields(header, info);
    else if (info->kind == SW_KIND_INTEGER || info->kind == SW_KIND_ENUM)
        add(header, "'<%c%zu'", info->number == SW_INT64 ? 'i' : 'u', info->size);
    else
        add(header, "'<%c%zu%s'", letters[info->kind],
            info->kind == SW_KIND_UCS4 ? info->size / sizeof(uint32_t) : info->size,
            info->unit ? info->name + strcspn(info->name, "[") : "");
}

/* Names a part of the type that .npy has no form for, or gives NULL. */
static const char *find_unfit(sw_type type) {
    const sw_type_info *info = sw_type_describe(type);
    sw_type part = component_type(type) ? component_type(type) : type;
    if (is_text(type))
        return info->kind == SW_KIND_SEQUENCE ? "sequences"
                                              : "fields that are strings of any length";
    if (part == SW_BFLOAT16)
        return "bfloat16";
    if ((part == SW_FLOAT80 || part == SW_QUAD) && !is_long_double(part))
        return "another machine's long double";
    const char *unfit = NULL;
    for (size_t i = 0; i < info->field_count && !unfit; i++)
        unfit = find_unfit(info->fields[i].type);
    return unfit;
}

/* NOLINTEND(misc-no-recursion) */

static sw_status check_npy(const dump_plan *plan, sw_error *error) {
    if (plan->on_terminal)
        return FAIL(error, WRONG_USAGE, ".npy is binary; use --output, a pipe or a redirection");
    if (plan->types_differ || plan->shapes_differ)
        return FAIL(error, SW_E_MISMATCH,
                    "a .npy file holds one type and shape, but those of %s differ; pick with "
                    "--step or --block",
                    QUOTED(plan->name));
    const char *unfit = kind_of(plan->type) == SW_KIND_STRING ? NULL : find_unfit(plan->type);
    if (unfit)
        return FAIL(error, SW_E_UNSUPPORTED,
                    "a .npy file cannot hold %s, as in %s; use text or csv%s", unfit,
                    QUOTED(plan->name),
                    kind_of(plan->type) == SW_KIND_RECORD ? ", or pick a --field" : "");
    if (plan->ndim + plan->step_axis + plan->block_axis > SW_MAX_DIMS)
        return FAIL(error, SW_E_UNSUPPORTED, "a .npy file holds at most %d axes", SW_MAX_DIMS);
    return SW_OK;
}

static size_t width_of(sw_type type, sw_string text) {
    if (type == SW_BYTES)
        return text.size;
    size_t characters = 0;
    for (; text.size > 0; characters++)
        take_character(&text);
    return characters;
}

static sw_status measure_strings(void *context, const piece *values, sw_error *error) {
    dump_plan *plan = context;
    const sw_string *strings = (const void *)values->data;
    for (uint64_t i = 0; i < values->elements; i++) {
        if (strings[i].size > 0 && strings[i].data[strings[i].size - 1] == '\0')
            return FAIL(error, SW_E_UNSUPPORTED,
                        "a string of %s ends in a NUL, which .npy would drop; use text or csv",
                        QUOTED(plan->name));
        plan->width = greatest(plan->width, width_of(plan->type, strings[i]));
    }
    return SW_OK;
}

static void add_dictionary(npy_header *header, const dump_plan *plan) {
    uint64_t shape[SW_MAX_DIMS];
    int ndim = 0;
    if (plan->step_axis)
        shape[ndim++] = plan->steps;
    if (plan->block_axis)
        shape[ndim++] = plan->parts / plan->steps;
    for (int axis = 0; axis < plan->ndim; axis++)
        shape[ndim++] = plan->shape[axis];

    add(header, "{'descr': ");
    if (is_text(plan->type))
        add(header, "'<%c%zu'", plan->type == SW_STRING ? 'U' : 'S', plan->width);
    else
        add_descr(header, plan->type);
    add(header, ", 'fortran_order': False, 'shape': %s}", format_shape(ndim, shape, AS_TEXT).text);
}

/* After 8 bytes of magic and version, the size takes 2 bytes in version 1 and 4 in version 2. The
 * data starts at a multiple of 64. */
static void print_npy_header(const dump_plan *plan) {
    npy_header counted = {0};
    add_dictionary(&counted, plan);
    unsigned char version = counted.size + 64 <= UINT16_MAX ? 1 : 2;
    size_t size_bytes = 2 * (size_t)version, before = 8 + size_bytes;
    uint32_t padded = (uint32_t)(divide_up(before + counted.size + 1, 64) * 64 - before);
    print_bytes("\x93NUMPY", 6);
    print_bytes((unsigned char[]){version, 0}, 2);
    print_bytes(&padded, size_bytes);
    add_dictionary(&(npy_header){.prints = true}, plan);
    print("%*s\n", (int)(padded - 1 - counted.size), "");
}

static void print_padded(const dump_plan *plan, sw_string text) {
    for (size_t i = 0; i < plan->width; i++) {
        if (plan->type == SW_BYTES) {
            print_bytes(i < text.size ? text.data + i : "", 1);
            continue;
        }
        uint32_t character = text.size > 0 ? take_character(&text) : 0;
        print_bytes(&(uint32_t){character == NOT_UTF8 ? 0xfffd : character}, sizeof character);
    }
}

static sw_status print_npy_values(void *context, const piece *values, sw_error *error) {
    (void)error;
    const dump_plan *plan = context;
    if (!is_text(plan->type)) {
        print_bytes(values->data, values->size);
        return output_check();
    }
    const sw_string *strings = (const void *)values->data;
    for (uint64_t i = 0; i < values->elements; i++) {
        print_padded(plan, strings[i]);
        TRY(output_check());
    }
    return SW_OK;
}

const dump_format npy_format = {.name = "npy",
                                .check = check_npy,
                                .measure = measure_strings,
                                .begin = print_npy_header,
                                .values = print_npy_values};
