/* Describes each step's variables and attributes. Single values go along, and arrays do not. */
#include "worker.h"

typedef struct element_type {
    const char *name;
    sw_type ours;
    size_t size;
} element_type;

static const element_type types[] = {
    {"char", CHAR_TYPE, 1},
    {"int8_t", SW_INT8, 1},
    {"int16_t", SW_INT16, 2},
    {"int32_t", SW_INT32, 4},
    {"int64_t", SW_INT64, 8},
    {"uint8_t", SW_UINT8, 1},
    {"uint16_t", SW_UINT16, 2},
    {"uint32_t", SW_UINT32, 4},
    {"uint64_t", SW_UINT64, 8},
    {"float", SW_FLOAT32, 4},
    {"double", SW_FLOAT64, 8},
    {"float complex", SW_COMPLEX64, 8},
    {"double complex", SW_COMPLEX128, 16},
#ifdef SW_LONG_DOUBLE
    {"long double", SW_LONG_DOUBLE, sizeof(long double)},
#endif
    {"string", SW_STRING, 0},
};

#define UNKNOWN_TYPE "ADIOS2's C library does not read its type"

/* NULL if the library has no handle for the object, or if we have no such type. */
static const element_type *type_of(const void *object,
                                   int (*spell)(char *, size_t *, const void *)) {
    char name[64] = "";
    size_t size = 0;
    if (!object)
        return NULL;
    check(spell(NULL, &size, object));
    if (size < sizeof name)
        check(spell(name, &size, object));
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (strcmp(name, types[i].name) == 0)
            return &types[i];
    return NULL;
}

static void send_omission(message_kind kind, const char *name, const char *reason) {
    send_header(kind, name, strlen(reason) + 1);
    send_bytes(reason, strlen(reason) + 1);
}

/* ---- Variables ---- */

typedef struct variable {
    const cursor *in;
    bool is_bp5; /* The C library gives no ranges of the blocks of BP3 and BP4. */
    void *handle;
    const element_type *type;
    const adios2_blocks *list;
    variable_record record;
    uint64_t shape[SW_MAX_DIMS];
    char *values; /* one for each block, or NULL for an array */
} variable;

static void get_string(variable *self) {
    check(adios2.get_string(self->in->engine, self->handle, NULL, &self->record.value_size));
    self->values = allocate(self->record.value_size + 1, 1);
    check(
        adios2.get_string(self->in->engine, self->handle, self->values, &self->record.value_size));
}

static void get_numbers(variable *self) {
    size_t count = self->record.blocks;
    self->values = allocate(count, self->type->size);
    if (self->record.ndim > 0)
        check(adios2.set_selection(self->handle, 1, &(size_t){0}, &count));
    get_selection(self->in, self->handle, count, self->values);
    self->record.value_size = self->type->size;
}

static void send_block(const variable *self, size_t index) {
    static const uint64_t origin[SW_MAX_DIMS];
    const adios2_block *block = &self->list->blocks[index];
    block_record record = {.rank = block->writer > 0 ? (uint64_t)block->writer : 0};
    const uint64_t *start = self->record.layout == SW_LOCAL ? origin : block->start;
    const uint64_t *count = block->count;
    const uint64_t one = 1;
    if (self->values) {
        start = &index;
        count = &one;
    } else if (!start || !count) {
        fail("a block has no place in its array");
    } else if (self->is_bp5 && self->type->size <= sizeof record.min) {
        record.has_range = true;
        memcpy(record.min, block->min.bytes, self->type->size);
        memcpy(record.max, block->max.bytes, self->type->size);
    }
    send_bytes(&record, sizeof record);
    send_bytes(start, self->record.ndim * sizeof *start);
    send_bytes(count, self->record.ndim * sizeof *count);
}

/* Fills the record and the shape, or returns why the variable is left out. */
static const char *describe(variable *self) {
    int kind = 0;
    size_t ndim = 0;
    check(adios2.variable_shapeid(&kind, self->handle));
    check(adios2.variable_ndims(&ndim, self->handle));
    bool is_value = self->list->is_value;
    if (ndim > (is_value ? 1 : SW_MAX_DIMS))
        return "it has too many axes";
    if (ndim == 0 && !is_value)
        return "where a variable starts empty, ADIOS2 reads no dimensions from BP3 and BP4";
    if (self->type->ours == SW_STRING && ndim > 0)
        return "ADIOS2's C library reads no local strings";
    /* Every writer may have put a scalar, and ADIOS2 shows the first. */
    self->record =
        (variable_record){self->type->ours, kind == SHAPE_LOCAL_ARRAY ? SW_LOCAL : SW_GLOBAL, ndim,
                          ndim ? self->list->count : 1, .has_values = is_value};
    if (is_value)
        self->shape[0] = self->record.blocks;
    else if (self->record.layout == SW_GLOBAL)
        check(adios2.variable_shape(self->shape, self->handle));
    return NULL;
}

static void send_record(variable *self, const char *name) {
    const variable_record *record = &self->record;
    if (record->has_values)
        (self->type->ours == SW_STRING ? get_string : get_numbers)(self);
    size_t value_bytes = record->blocks * self->record.value_size;
    size_t shape_bytes = record->ndim * sizeof *self->shape;
    send_header(VARIABLE, name,
                sizeof *record + shape_bytes + record->blocks * size_of_block_record(record->ndim) +
                    value_bytes);
    send_bytes(record, sizeof *record);
    send_bytes(self->shape, shape_bytes);
    for (size_t i = 0; i < record->blocks; i++)
        send_block(self, i);
    send_bytes(self->values, value_bytes);
    free(self->values);
}

/* Only BP5 tells what each writer has put in a scalar, and of a string only where it is. */
static bool writers_differ(const variable *self) {
    const adios2_block *blocks = self->list->blocks;
    size_t size = self->type->size <= sizeof blocks->value.bytes ? self->type->size : 0;
    for (size_t i = 1; self->is_bp5 && self->record.ndim == 0 && i < self->list->count; i++)
        if (memcmp(blocks[i].value.bytes, blocks[0].value.bytes, size) != 0)
            return true;
    return false;
}

static void send_variable(const cursor *in, const bp_data *data, const char *name) {
    variable self = {.in = in,
                     .is_bp5 = strcmp(data->engine, "BP5") == 0,
                     .handle = adios2.inquire_variable(in->io, name)};
    self.type = type_of(self.handle, adios2.variable_type_string);
    if (!self.type) {
        send_omission(OMITTED_VARIABLE, name, UNKNOWN_TYPE);
        return;
    }
    adios2_blocks *list = need(adios2.inquire_blockinfo(in->engine, self.handle, in->steps - 1));
    self.list = list;
    const char *obstacle = list->count > 0 ? describe(&self) : "it has no blocks";
    if (obstacle)
        send_omission(OMITTED_VARIABLE, name, obstacle);
    else
        send_record(&self, name);
    if (!obstacle && writers_differ(&self))
        send_omission(OMITTED_VARIABLE, name, "ADIOS2 reads only the first of its writers' values");
    adios2.free_blockinfo(list);
}

/* ---- Attributes ---- */

static void send_strings(const void *attribute, const char *name, attribute_record record) {
    size_t *sizes = allocate(record.count, sizeof *sizes);
    char **texts = allocate(record.count, sizeof *texts);
    size_t bytes = 0;
    check(record.ndim ? adios2.attribute_string_data_array(attribute, NULL, sizes)
                      : adios2.attribute_string_data(attribute, NULL, sizes));
    for (size_t i = 0; i < record.count; i++) {
        texts[i] = allocate(sizes[i] + 1, 1);
        bytes += sizeof *sizes + sizes[i];
    }
    check(record.ndim ? adios2.attribute_string_data_array(attribute, texts, sizes)
                      : adios2.attribute_string_data(attribute, *texts, sizes));
    send_header(ATTRIBUTE, name, sizeof record + bytes);
    send_bytes(&record, sizeof record);
    send_bytes(sizes, record.count * sizeof *sizes);
    for (size_t i = 0; i < record.count; i++) {
        send_bytes(texts[i], sizes[i]);
        free(texts[i]);
    }
    free(texts);
    free(sizes);
}

static void send_attribute(const cursor *in, const bp_data *data, const char *name) {
    (void)data;
    const void *attribute = adios2.inquire_attribute(in->io, name);
    const element_type *type = type_of(attribute, adios2.attribute_type_string);
    int is_value = 0;
    size_t count = 1;
    if (!type) {
        send_omission(OMITTED_ATTRIBUTE, name, UNKNOWN_TYPE);
        return;
    }
    check(adios2.attribute_is_value(&is_value, attribute));
    if (!is_value)
        check(adios2.attribute_size(&count, attribute));
    attribute_record record = {.type = type->ours, .ndim = !is_value, .count = count};
    if (type->ours == SW_STRING) {
        send_strings(attribute, name, record);
        return;
    }
    void *numbers = allocate(count, type->size);
    check(adios2.attribute_data(numbers, &(size_t){0}, attribute));
    send_header(ATTRIBUTE, name, sizeof record + count * type->size);
    send_bytes(&record, sizeof record);
    send_bytes(numbers, count * type->size);
    free(numbers);
}

/* ---- Steps ---- */

static int by_name(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Returns how many there were. */
static size_t send_each(const cursor *in, const bp_data *data, char **(*list)(void *, size_t *),
                        void (*send)(const cursor *, const bp_data *, const char *)) {
    size_t count = SIZE_MAX;
    char **names = list(in->io, &count);
    if (count > 0)
        qsort(need(names), count, sizeof *names, by_name);
    for (size_t i = 0; i < count; i++) {
        send(in, data, names[i]);
        free(names[i]);
    }
    free(names);
    return count;
}

/* The library lists no struct and tells no name of one. In BP5, the IO has only the step's
 * variables, so they can be counted. */
static void send_structs(const cursor *in, size_t listed) {
    void **all = NULL;
    size_t count = 0;
    check(adios2.inquire_all_variables(&all, &count, in->io));
    free(all);
    if (count > listed)
        send_omission(OMITTED_VARIABLE, "(structs)",
                      "ADIOS2's C library reads no variables of a struct type");
}

void survey(const bp_data *data, const request *asked) {
    static cursor in;
    int status = STEP_OK;
    for (uint64_t step = asked->step; step < asked->end; step++) {
        if ((status = enter_step(&in, data, step)) != STEP_OK)
            break;
        size_t steps = 0, listed = send_each(&in, data, adios2.available_variables, send_variable);
        if (strcmp(data->engine, "BP5") == 0)
            send_structs(&in, listed);
        if (listed == 0 && strcmp(data->engine, "BP3") == 0)
            check(adios2.steps(&steps, in.engine));
        if (steps > 1)
            fail("step %" PRIu64 " is empty, so it would miss later ones of BP3", step);
        send_each(&in, data, adios2.available_attributes, send_attribute);
        send_header(END_OF_STEP, "", 0);
    }
    if (status != STEP_OK && status != STEP_END_OF_STREAM &&
        (status != STEP_NOT_READY || asked->is_closed))
        fail("it cannot begin step %" PRIu64, in.steps);
    send_header(END_OF_SURVEY, "", 0);
}
