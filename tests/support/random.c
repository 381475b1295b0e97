#include "random.h"

#include "check.h"

#include <stdlib.h>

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

void *random_elements(uint64_t seed, sw_type type, size_t count) {
    prng random = {seed};
    size_t size = count * sw_type_size(type);
    void *elements = allocate(size);
    if (type == SW_STRING || type == SW_BYTES) {
        for (size_t i = 0; i < count; i++)
            ((sw_string *)elements)[i] = random_string(&random, type);
        return elements;
    }
    uint64_t bits = 0;
    for (size_t i = 0; i < size; i++) {
        bits = i % 8 ? bits >> 8 : random_bits(&random);
        ((uint8_t *)elements)[i] = bits & (type == SW_BOOL ? 1 : 0xff);
    }
    return elements;
}
