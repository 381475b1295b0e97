#include "types.h"

#include "support.h"

#define MOST_FIELDS 5
#define SAMPLE_ROWS 23
#define SAMPLE_COLUMNS 3

sw_type type_named(const char *name) {
    sw_type type = 0;
    assert_ok(sw_type_named(name, &type, &failure));
    return type;
}

bool takes_fill(sw_type type) {
    const sw_type_info *info = sw_type_describe(type);
    return info->size <= SW_MAX_FILL && (info->kind != SW_KIND_RECORD || !holds_strings(type));
}

sw_status make_wide_type(size_t count, sw_type *type) {
    sw_field *fields = allocate(count * sizeof *fields);
    short_text *names = allocate(count * sizeof *names);
    for (size_t i = 0; i < count; i++) {
        names[i] = formatted("f%zu", i);
        fields[i] = (sw_field){.name = names[i].text, .type = SW_INT8, .offset = i};
    }
    sw_status status = sw_record_type(fields, count, count, type, &failure);
    free(names);
    free(fields);
    return status;
}

static size_t size_of(const sw_field *field) {
    return element_count(field->ndim, field->shape) * sw_type_size(field->type);
}

/* NOLINTBEGIN(misc-no-recursion): types nest only so deep */

static sw_type random_record(prng *random, int depth) {
    static const char *const names[] = {"id", "x",       "two words", "a\"b\\c", "温度",
                                        "0",  "tab\tin", "{;}",       "float32", "a/b"};
    sw_field fields[MOST_FIELDS];
    uint64_t shapes[MOST_FIELDS][2];
    size_t count = 1 + random_below(random, MOST_FIELDS), size = 0, alignment = 1;
    size_t name = random_below(random, COUNT_OF(names)), turn = random_below(random, 2 * count);
    for (size_t i = 0; i < count; i++) {
        sw_field *field = &fields[(i + (turn < count ? turn : 0)) % count];
        sw_type type = random_type(random, depth - 1);
        size_t own = holds_strings(type) ? sizeof(size_t) : 1;
        size += one_in(random, 3) ? random_below(random, 9) : 0;
        size += -size % own;
        alignment = own > alignment ? own : alignment;
        for (size_t axis = 0; axis < 2; axis++)
            shapes[i][axis] = 1 + random_below(random, 3);
        int ndim = one_in(random, 3) ? 1 + (int)random_below(random, 2) : 0;
        *field = (sw_field){names[(name + i) % COUNT_OF(names)], type, size, ndim, shapes[i]};
        size += size_of(field);
    }
    size += one_in(random, 3) ? random_below(random, 9) : 0;
    sw_type type = 0;
    assert_ok(sw_record_type(fields, count, size + -size % alignment, &type, &failure));
    return type;
}

sw_type random_type(prng *random, int depth) {
    static const char *const made[] = {"datetime64[ns]",
                                       "timedelta64[10ms]",
                                       "datetime64",
                                       "char(5)",
                                       "ucs4(2)",
                                       "opaque(3)",
                                       "sequence<int16>",
                                       "sequence<float32[2]>",
                                       "enum<int8>{low: -128, \"not low\": 3}",
                                       "enum<uint64>{top: 18446744073709551615}"};
    if (depth > 1 || (depth == 1 && one_in(random, 4)))
        return depth > 1 && one_in(random, 2) ? random_type(random, 1)
                                              : random_record(random, depth);
    if (one_in(random, 3))
        return type_named(made[random_below(random, COUNT_OF(made))]);
    return (sw_type)(1 + random_below(random, SW_COMPLEX_QUAD));
}

static void assert_same_element(sw_type type, const char *actual, const char *expected) {
    const sw_type_info *info = sw_type_describe(type);
    if (info->kind == SW_KIND_RECORD) {
        for (const sw_field *field = info->fields; field < info->fields + info->field_count;
             field++)
            assert_same_elements(field->type, actual + field->offset, expected + field->offset,
                                 element_count(field->ndim, field->shape));
    } else if (holds_strings(type)) {
        const sw_string *own = (const void *)actual, *wanted = (const void *)expected;
        assert_int_equal(own->size, wanted->size);
        assert_memory_equal(own->data, wanted->data, own->size);
        assert_int_equal(own->data[own->size], 0);
    } else if (type == SW_COMPLEX160) {
        assert_same_elements(SW_FLOAT80, actual, expected, 2);
    } else {
        assert_memory_equal(actual, expected, type == SW_FLOAT80 ? 10 : info->size);
    }
}

void assert_same_elements(sw_type type, const void *actual, const void *expected, size_t count) {
    for (size_t at = 0; at < count * sw_type_size(type); at += sw_type_size(type))
        assert_same_element(type, (const char *)actual + at, (const char *)expected + at);
}

/* Leaves the padding of records as it is. */
static void copy_values(sw_type type, char *target, const char *source, size_t count) {
    const sw_type_info *info = sw_type_describe(type);
    if (info->kind != SW_KIND_RECORD) {
        memcpy(target, source, count * info->size);
        return;
    }
    for (size_t at = 0; at < count * info->size; at += info->size)
        for (const sw_field *field = info->fields; field < info->fields + info->field_count;
             field++)
            copy_values(field->type, target + at + field->offset, source + at + field->offset,
                        element_count(field->ndim, field->shape));
}

/* Every other element on each axis, from the second on if there is one. */
static void assert_some(const sw_array *array, const char *expected) {
    const sw_array_info *info = sw_array_describe(array);
    uint64_t start[SW_MAX_DIMS], stride[SW_MAX_DIMS];
    size_t size = sw_type_size(info->type), count = element_count(info->ndim, info->shape),
           kept = 0;
    char *some = allocate(count * size);
    for (int axis = 0; axis < info->ndim; axis++) {
        start[axis] = info->shape[axis] > 1;
        stride[axis] = 2;
    }
    for (size_t i = 0; i < count; i++) {
        bool is_selected = true;
        size_t rest = i;
        for (int axis = info->ndim - 1; axis >= 0; rest /= info->shape[axis--])
            is_selected &= rest % info->shape[axis] % 2 == start[axis];
        if (is_selected)
            memcpy(some + size * kept++, expected + size * i, size);
    }
    assert_elements(array, SELECTION(.ndim = info->ndim, .start = start, .stride = stride), some,
                    kept);
    free(some);
}

void assert_records(const sw_array *array, const void *expected) {
    const sw_array_info *info = sw_array_describe(array);
    const sw_type_info *type = sw_type_describe(info->type);
    size_t count = element_count(info->ndim, info->shape);
    assert_elements(array, NULL, expected, count);
    assert_some(array, expected);
    for (size_t i = 0; type->kind == SW_KIND_RECORD && i < type->field_count; i++) {
        const sw_field *field = &type->fields[i];
        size_t size = size_of(field);
        char *values = allocate(count * size);
        for (size_t k = 0; k < count; k++)
            memcpy(values + k * size, (const char *)expected + k * type->size + field->offset,
                   size);
        sw_array *narrow = NULL;
        assert_ok(sw_array_field(array, field->name, &narrow, &failure));
        assert_int_equal(sw_array_describe(narrow)->type, field->type);
        assert_int_equal(sw_array_describe(narrow)->ndim, info->ndim + field->ndim);
        assert_records(narrow, values);
        sw_array_close(narrow);
        free(values);
    }
}

/* NOLINTEND(misc-no-recursion) */

static const char *const samples[] = {
    "bfloat16",
    "float80",
    "complex_quad",
    "datetime64[us]",
    "char(7)",
    "sequence<float64[3]>",
    "enum<int16>{down: -1, up: 1}",
    "{id: int32, pos: float64[3] @ 8, flag: bool; 40}",
    "{b: uint16 @ 9, a: {x: float32, t: timedelta64[s] @ 5; 14}[2, 2], z: complex160 @ 70}",
    "{n: int8, name: string @ 8, tags: {key: bytes, weight: float32; 24}[2], code: ucs4(2)}"};

static sw_attribute sample_attribute(sw_type type, const void *values) {
    static const uint64_t two[] = {2};
    return (sw_attribute){"first", type, 1, two, values, 2 * sw_type_size(type)};
}

void write_samples(sw_writer *writer) {
    const sw_writer_info *info = sw_writer_describe(writer);
    uint64_t top = 0, rows = 0;
    assert_ok(sw_split(SAMPLE_ROWS, info->ranks, info->rank, &top, &rows, &failure));
    for (size_t turn = 0; turn < COUNT_OF(samples); turn++) {
        size_t i = (turn + 3 * (size_t)info->rank) % COUNT_OF(samples);
        sw_type type = type_named(samples[i]);
        size_t row = SAMPLE_COLUMNS * sw_type_size(type);
        char *values = random_elements(i, type, (size_t)SAMPLE_ROWS * SAMPLE_COLUMNS);
        char *own = allocate(sw_type_size(type) * 2);
        /* Ranks agree on values whatever their padding holds. */
        memset(own, info->rank, sw_type_size(type) * 2);
        copy_values(type, own, values, 2);
        sw_attribute attribute = sample_attribute(type, own);
        assert_ok(
            sw_write(writer,
                     DEFINITION(.name = formatted("rows%zu", i).text, .type = type, .ndim = 2,
                                .shape = DIMS(SAMPLE_ROWS, SAMPLE_COLUMNS),
                                .attributes = &attribute, .attribute_count = 1),
                     BLOCK(.ndim = 2, .start = DIMS(top, 0), .count = DIMS(rows, SAMPLE_COLUMNS)),
                     values + top * row, rows * row, &failure));
        assert_ok(sw_write(writer, DEFINITION(.name = formatted("one%zu", i).text, .type = type),
                           NULL, own, sw_type_size(type), &failure));
        if (takes_fill(type))
            assert_ok(
                sw_write(writer,
                         DEFINITION(.name = formatted("gap%zu", i).text, .type = type, .ndim = 1,
                                    .shape = DIMS(2), .fill = own, .fill_size = sw_type_size(type)),
                         SPAN(1, 1), own + sw_type_size(type), sw_type_size(type), &failure));
        free(own);
        free(values);
    }
}

static void check_sample(sw_reader *reader, uint64_t step, const char *name, sw_type type,
                         const void *values) {
    sw_array *array = open_array(reader, step, name);
    sw_attributes *attributes = NULL;
    assert_int_equal(sw_array_describe(array)->type, type);
    assert_records(array, values);
    assert_ok(sw_array_attributes(array, &attributes, &failure));
    if (sw_array_describe(array)->ndim == 2) {
        const sw_attribute *first = sw_attributes_find(attributes, "first");
        assert_non_null(first);
        assert_int_equal(first->type, type);
        assert_int_equal(first->size, 2 * sw_type_size(type));
        assert_same_elements(type, first->data, values, 2);
    }
    sw_attributes_free(attributes);
    sw_array_close(array);
}

/* The fill value of an array field is many values, so only the whole record is sure to have one. */
static void check_gap(sw_reader *reader, uint64_t step, const char *name, sw_type type,
                      const void *values) {
    sw_array *array = open_array(reader, step, name);
    assert_same_elements(type, sw_array_describe(array)->fill, values, 1);
    assert_elements(array, NULL, values, 2);
    sw_array_close(array);
}

void check_samples(sw_reader *reader, uint64_t step) {
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        sw_array *first = open_array(reader, step, formatted("one%zu", i).text);
        sw_type type = sw_array_describe(first)->type;
        sw_array_close(first);
        assert_string_equal(sw_type_name(type), samples[i]);
        void *values = random_elements(i, type, (size_t)SAMPLE_ROWS * SAMPLE_COLUMNS);
        check_sample(reader, step, formatted("rows%zu", i).text, type, values);
        check_sample(reader, step, formatted("one%zu", i).text, type, values);
        if (takes_fill(type))
            check_gap(reader, step, formatted("gap%zu", i).text, type, values);
        free(values);
    }
}
