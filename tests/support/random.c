#include "random.h"

#include "check.h"

#include <stdlib.h>
#include <string.h>

/* Vigna's SplitMix64. */
uint64_t random_bits(prng *random) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

uint64_t random_below(prng *random, uint64_t limit) {
    return limit ? random_bits(random) % limit : 0;
}

bool one_in(prng *random, uint64_t chances) {
    return random_below(random, chances) == 0;
}

uint64_t seed_count(uint64_t usual) {
    const char *wanted = getenv("STEPWELL_TEST_SEEDS");
    uint64_t count = wanted ? strtoull(wanted, NULL, 10) : usual;
    assert_true(count > 0);
    return count;
}

static sw_string random_string(prng *random, sw_type type) {
    static const char text[] = "The quick brown fox, 0123456789, jumps over the lazy dog!";
    static const char bytes[sizeof text] = "\xff\0\x80 any \0\0 bytes \xc3\x28\n\xfe go, even NULs";
    size_t start = random_below(random, sizeof text);
    size_t size = random_below(random, sizeof text - start);
    return (sw_string){(type == SW_STRING ? text : bytes) + start, size};
}

/* NOLINTBEGIN(misc-no-recursion): types nest only so deep */

bool holds_strings(sw_type type) {
    const sw_type_info *info = sw_type_describe(type);
    bool holds = info->kind == SW_KIND_STRING || info->kind == SW_KIND_SEQUENCE;
    for (size_t i = 0; i < info->field_count; i++)
        holds |= holds_strings(info->fields[i].type);
    return holds;
}

static size_t items_in(const sw_field *field) {
    size_t count = 1;
    for (int axis = 0; axis < field->ndim; axis++)
        count *= field->shape[axis];
    return count;
}

static void randomise(prng *random, sw_type type, char *elements, size_t count) {
    const sw_type_info *info = sw_type_describe(type);
    bool is_text = info->kind == SW_KIND_STRING || info->kind == SW_KIND_SEQUENCE;
    for (size_t i = 0; is_text && i < count; i++) {
        sw_string string = random_string(random, type);
        if (info->fields)
            string.size -=
                string.size % (items_in(info->fields) * sw_type_size(info->fields->type));
        memcpy(elements + i * sizeof string, &string, sizeof string);
    }
    uint64_t bits = 0;
    for (size_t i = 0; !is_text && i < count * info->size; i++) {
        bits = i % 8 ? bits >> 8 : random_bits(random);
        elements[i] = (char)(bits & (type == SW_BOOL ? 1 : 0xff));
    }
    for (size_t i = 0; info->kind == SW_KIND_RECORD && i < count * info->field_count; i++) {
        const sw_field *field = &info->fields[i % info->field_count];
        randomise(random, field->type,
                  elements + i / info->field_count * info->size + field->offset, items_in(field));
    }
}

/* NOLINTEND(misc-no-recursion) */

void *random_elements(uint64_t seed, sw_type type, size_t count) {
    void *elements = allocate(count * sw_type_size(type));
    randomise(&(prng){seed}, type, elements, count);
    return elements;
}
