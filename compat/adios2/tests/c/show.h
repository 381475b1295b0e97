/* Prints what a program sees through ADIOS2's C API, one fact on a line. */
#ifndef SHOW_H
#define SHOW_H

#include <adios2_c.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIMS(...) ((size_t[]){__VA_ARGS__})

/* A call that must succeed. */
#define OK(call) succeed((call) == adios2_error_none, #call)
#define MADE(pointer) succeed((pointer) != NULL, #pointer)

/* A call whose code, or whose giving NULL, is itself the fact. */
#define CODE(call) printf("%s: %d\n", #call, (int)(call))
#define FOUND(call) printf("%s: %s\n", #call, (call) ? "found" : "NULL")

static inline void succeed(int succeeded, const char *call) {
    if (!succeeded)
        printf("FAILED %s\n", call);
}

/* Each element of a type as numbers: the parts of a complex one, or itself. */
static inline int parts_of(adios2_type type) {
    return type == adios2_type_float_complex || type == adios2_type_double_complex ? 2 : 1;
}

#define EACH_TYPE(DO)                                                                              \
    DO(float, float);                                                                              \
    DO(double, double);                                                                            \
    DO(float_complex, float);                                                                      \
    DO(double_complex, double);                                                                    \
    DO(int8_t, int8_t);                                                                            \
    DO(int16_t, int16_t);                                                                          \
    DO(int32_t, int32_t);                                                                          \
    DO(int64_t, int64_t);                                                                          \
    DO(uint8_t, uint8_t);                                                                          \
    DO(uint16_t, uint16_t);                                                                        \
    DO(uint32_t, uint32_t);                                                                        \
    DO(uint64_t, uint64_t);                                                                        \
    DO(long_double, long double)

static inline void set_number(adios2_type type, void *data, size_t index, int value) {
#define SET(name, T)                                                                               \
    if (type == adios2_type_##name)                                                                \
    ((T *)data)[index] = (T)value
    EACH_TYPE(SET);
}

static inline void show_numbers(const char *label, adios2_type type, const void *data,
                                size_t count) {
    printf("%s:", label);
#define PRINT(name, T)                                                                             \
    if (type == adios2_type_##name)                                                                \
    printf(" %.20Lg", (long double)((const T *)data)[i])
    for (size_t i = 0; i < count * parts_of(type); i++) {
        EACH_TYPE(PRINT);
    }
    putchar('\n');
}

static inline void show_dims(const char *label, const size_t *dims, size_t ndims) {
    printf(" %s", label);
    for (size_t i = 0; dims && i < ndims; i++)
        printf(" %zd", dims[i]);
}

/* The buffer shows that nothing is written past the text, not even a terminator. */
#define SHOW_TEXT(getter, ...)                                                                     \
    do {                                                                                           \
        char text[64];                                                                             \
        size_t size = 0, again = 0;                                                                \
        memset(text, '#', sizeof text);                                                            \
        OK(getter(NULL, &size, __VA_ARGS__));                                                      \
        OK(getter(text, &again, __VA_ARGS__));                                                     \
        printf("%s: %zu %.*s\n", #getter, size, (int)again + 1, text);                             \
    } while (0)

static inline void show_variable(const adios2_variable *variable) {
    char name[64] = "", type_name[64] = "";
    size_t ndims = 0, size = 0, shape[8] = {0}, start[8] = {0}, count[8] = {0};
    adios2_type type = adios2_type_unknown;
    adios2_shapeid kind = adios2_shapeid_unknown;
    OK(adios2_variable_name(name, &size, variable));
    OK(adios2_variable_type_string(type_name, &size, variable));
    OK(adios2_variable_type(&type, variable));
    OK(adios2_variable_shapeid(&kind, variable));
    OK(adios2_variable_ndims(&ndims, variable));
    OK(adios2_variable_shape(shape, variable));
    OK(adios2_variable_start(start, variable));
    OK(adios2_variable_count(count, variable));
    OK(adios2_selection_size(&size, variable));
    printf("variable %s: %s (%d) kind %d", name, type_name, type, kind);
    show_dims("shape", shape, ndims);
    show_dims("start", start, ndims);
    show_dims("count", count, ndims);
    printf(" size %zu\n", size);
}

static inline void show_steps(const adios2_variable *variable) {
    size_t first = 99, steps = 99;
    OK(adios2_variable_steps_start(&first, variable));
    OK(adios2_variable_steps(&steps, variable));
    printf("steps of the variable: %zu from %zu\n", steps, first);
}

static inline void show_extremes(const adios2_variable *variable) {
    long double value[2] = {0};
    adios2_type type = adios2_type_unknown;
    OK(adios2_variable_type(&type, variable));
    OK(adios2_variable_min(value, variable));
    show_numbers("min", type, value, 1);
    OK(adios2_variable_max(value, variable));
    show_numbers("max", type, value, 1);
}

/* Gets and prints a variable's selection. */
static inline void show_data(adios2_engine *engine, adios2_variable *variable) {
    long double data[256] = {0};
    size_t size = 0;
    adios2_type type = adios2_type_unknown;
    OK(adios2_variable_type(&type, variable));
    OK(adios2_selection_size(&size, variable));
    OK(adios2_get(engine, variable, data, adios2_mode_sync));
    if (type == adios2_type_string)
        printf("data: %s\n", (char *)data);
    else
        show_numbers("data", type, data, size);
}

/* BP4 leaves out the extremes, the values, and the counts of local arrays. */
static inline void show_blocks(adios2_engine *engine, adios2_variable *variable, size_t step,
                               int in_full) {
    adios2_type type = adios2_type_unknown;
    OK(adios2_variable_type(&type, variable));
    adios2_varinfo *info = adios2_inquire_blockinfo(engine, variable, step);
    MADE(info);
    if (!info)
        return;
    printf("blocks: %zu", info->nblocks);
    if (in_full) {
        printf(" dims %d value %d reversed %d", info->Dims, info->IsValue, info->IsReverseDims);
        show_dims("shape", info->Shape, info->Dims);
    }
    putchar('\n');
    for (size_t i = 0; i < info->nblocks; i++) {
        const adios2_blockinfo *block = &info->BlocksInfo[i];
        printf("block %zu:", block->BlockID);
        if (in_full || info->Shape) {
            show_dims("start", block->Start, info->Dims);
            show_dims("count", block->Count, info->Dims);
        }
        putchar('\n');
        if (!in_full)
            continue;
        printf("writer: %d\n", block->WriterID);
        if (type == adios2_type_string) {
            printf("value: %s\n", block->Value.str);
        } else if (info->IsValue) {
            show_numbers("value", type, &block->Value, 1);
        } else if (block->Count[0] > 0) {
            show_numbers("min", type, &block->MinUnion, 1);
            show_numbers("max", type, &block->MaxUnion, 1);
        }
    }
    adios2_free_blockinfo(info);
}

static inline void show_attribute(const adios2_attribute *attribute) {
    char name[64] = "", type_name[64] = "", texts[4][32] = {""};
    char *buffers[] = {texts[0], texts[1], texts[2], texts[3]};
    long double data[16] = {0};
    size_t size = 0, given = 0, lengths[4] = {0};
    adios2_type type = adios2_type_unknown;
    adios2_bool single = adios2_false;
    OK(adios2_attribute_name(name, &size, attribute));
    OK(adios2_attribute_type_string(type_name, &size, attribute));
    OK(adios2_attribute_type(&type, attribute));
    OK(adios2_attribute_is_value(&single, attribute));
    OK(adios2_attribute_size(&size, attribute));
    printf("attribute %s: %s (%d) single %d size %zu\n", name, type_name, type, single, size);
    if (type != adios2_type_string) {
        OK(adios2_attribute_data(data, &given, attribute));
        show_numbers("data", type, data, given);
        return;
    }
    OK(adios2_attribute_data(single ? (void *)texts[0] : buffers, &given, attribute));
    printf("data: %zu [%s] [%s] [%s]\n", given, texts[0], texts[1], texts[2]);
    memset(texts, 0, sizeof texts);
    CODE(adios2_attribute_string_data(attribute, texts[3], &lengths[3]));
    CODE(adios2_attribute_string_data_array(attribute, buffers, lengths));
    for (int i = 0; i < 4; i++)
        printf("text: %zu [%s]\n", lengths[i], texts[i]);
}

static inline void show_names(const char *label, char **names, size_t count) {
    printf("%s:", label);
    for (size_t i = 0; i < count; i++) {
        printf(" %s", names[i]);
        free(names[i]);
    }
    putchar('\n');
    free(names);
}

#endif
