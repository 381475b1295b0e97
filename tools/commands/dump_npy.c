/* Dumps in NumPy's .npy format, version 1.0. Strings get the width of the longest. */

#include "commands/dump.h"
#include "print/escape.h"
#include "print/output.h"
#include "print/values.h"

static sw_status check_npy(const dump_plan *plan, sw_error *error) {
    if (plan->on_terminal)
        return FAIL(error, WRONG_USAGE, ".npy is binary; use --output, a pipe or a redirection");
    if (plan->types_differ || plan->shapes_differ)
        return FAIL(error, SW_E_MISMATCH,
                    "a .npy file holds one type and shape, but those of %s differ; pick with "
                    "--step or --block",
                    QUOTED(plan->name));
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

static void print_npy_header(const dump_plan *plan) {
    static const char kinds[] = "?biiiiuuuufffccUS"; /* by sw_type */
    uint64_t shape[SW_MAX_DIMS];
    int ndim = 0;
    if (plan->step_axis)
        shape[ndim++] = plan->steps;
    if (plan->block_axis)
        shape[ndim++] = plan->parts / plan->steps;
    for (int axis = 0; axis < plan->ndim; axis++)
        shape[ndim++] = plan->shape[axis];

    char header[sizeof(shape_text) + 128];
    int size =
        snprintf(header, sizeof header, "{'descr': '<%c%zu', 'fortran_order': False, 'shape': %s}",
                 kinds[plan->type], is_text(plan->type) ? plan->width : sw_type_size(plan->type),
                 format_shape(ndim, shape, AS_TEXT).text);
    /* The magic, version and length take 10 bytes, and the data starts at a multiple of 64. */
    int padded = (10 + size + 1 + 63) / 64 * 64 - 10;
    print_bytes("\x93NUMPY\x01\x00", 8);
    print_bytes((unsigned char[]){padded & 0xff, padded >> 8}, 2);
    print("%-*s\n", padded - 1, header);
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
