/* Each instruction set's kernels give the bytes that plain loops over single elements do. */
#include <math.h>

#include "kernels/transforms.h"
#include "support.h"

#define MOST 700 /* elements */

static size_t runnable(const swi_transforms *tables[3], const swi_kernels *basics[3]) {
    size_t count = 0;
    tables[count] = &swi_transforms_baseline;
    basics[count++] = &swi_kernels_baseline;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        tables[count] = &swi_transforms_avx2;
        basics[count++] = &swi_kernels_avx2;
    }
    if (__builtin_cpu_supports("avx512bw")) {
        tables[count] = &swi_transforms_avx512;
        basics[count++] = &swi_kernels_avx512;
    }
#endif
    return count;
}

/* Through volatile bytes, so that the compiler makes no vectors of the plain loops. */
static uint64_t get(const volatile char *data, size_t index, size_t width) {
    uint64_t value = 0;
    for (size_t k = 0; k < width; k++)
        value |= (uint64_t)(uint8_t)data[index * width + k] << 8 * k;
    return value;
}

static void set(volatile char *data, size_t index, size_t width, uint64_t value) {
    for (size_t k = 0; k < width; k++)
        data[index * width + k] = (char)(value >> 8 * k);
}

static int64_t signed_value(uint64_t bits, size_t width) {
    return (int64_t)(bits << (64 - 8 * width)) >> (64 - 8 * width);
}

static void check_integers(const swi_integer_kernels *kernels, size_t width, prng random) {
    char given[MOST * 8], expected[sizeof given], unaligned[sizeof given + 1],
        *data = unaligned + 1;
    size_t count = 2 + random_below(&random, MOST - 1), size = count * width;
    size_t lag = 1 + random_below(&random, one_in(&random, 2) && count > 3 ? 3 : count - 1);
    size_t first = lag + (one_in(&random, 2) ? 0 : random_below(&random, count - lag));
    for (size_t i = 0; i < count; i++)
        set(given, i, width, random_bits(&random));
    memcpy(data, given, size);
    for (size_t i = 0; i < count; i++)
        set(expected, i, width,
            get(given, i, width) - (i < first ? 0 : get(given, i - lag, width)));
    kernels->subtract(data, first, count, lag);
    assert_memory_equal(data, expected, size);
    kernels->accumulate(data, first, count, lag);
    assert_memory_equal(data, given, size);
    for (size_t i = 0; i < count; i++) {
        int64_t value = signed_value(get(given, i, width), width);
        set(expected, i, width, value < 0 ? 2 * (0 - (uint64_t)value) - 1 : 2 * (uint64_t)value);
    }
    kernels->zigzag(data, count);
    assert_memory_equal(data, expected, size);
    kernels->unzigzag(data, count);
    assert_memory_equal(data, given, size);
}

static void check_shuffle(const swi_kernels *kernels, prng random) {
    char given[MOST * 16], expected[sizeof given], planes[sizeof given], back[sizeof given];
    size_t width = 1 + random_below(&random, 16), count = 1 + random_below(&random, MOST);
    for (size_t i = 0; i < count * width; i++) {
        given[i] = (char)random_bits(&random);
        set(expected, i % width * count + i / width, 1, get(given, i, 1));
    }
    kernels->shuffle(planes, given, count, width);
    assert_memory_equal(planes, expected, count * width);
    kernels->unshuffle(back, planes, count, width);
    assert_memory_equal(back, given, count * width);
}

static const int fraction_bits[] = {[2] = 10, [4] = 23, [8] = 52};

static double float_value(uint64_t bits, size_t width) {
    int fraction = fraction_bits[width], top = (1 << (8 * (int)width - 1 - fraction)) - 1;
    int exponent = (int)(bits >> fraction) & top;
    double digits =
        (double)(bits & (((uint64_t)1 << fraction) - 1)) + ldexp(exponent > 0, fraction);
    double size =
        exponent == top ? INFINITY : ldexp(digits, exponent + !exponent - top / 2 - fraction);
    return signed_value(bits, width) < 0 ? -size : size;
}

static void check_floats(const swi_float_kernels *kernels, size_t width, prng random) {
    char given[MOST * 8], expected[sizeof given], levels[sizeof given];
    const uint64_t none = (uint64_t)1 << (8 * width - 1);
    size_t count = 1 + random_below(&random, MOST), missing = 0;
    int fraction = fraction_bits[width];
    /* Most values are from 1/8 to 32, and the others are any bits. */
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = random_bits(&random), one = ((none >> 1) - 1) >> fraction;
        uint64_t usual = (bits & (none | (((uint64_t)1 << fraction) - 1))) |
                         (one - 3 + random_below(&random, 8)) << fraction;
        set(given, i, width, one_in(&random, 8) ? bits : usual);
    }
    double step = (double)(16 + random_below(&random, 16)) / 128;
    double marks[] = {float_value(get(given, count - 1, width), width), step};
    swi_quantiser how = {step, 16, step * 0.49, get(given, 0, width), marks, 2};
    for (size_t i = 0; i < count; i++) {
        double value = float_value(get(given, i, width), width), level = nearbyint(value / step);
        bool fits = fabs(value) <= 16 && fabs(level * step) <= 16 &&
                    fabs(value - level * step) <= how.tolerance && get(given, i, width) != how.kept;
        for (size_t m = 0; m < 2; m++)
            fits &= (value == marks[m]) == (level * step == marks[m]);
        set(expected, i, width, fits ? (uint64_t)(int64_t)level : none);
        missing += !fits;
    }
    assert_int_equal(kernels->quantise(levels, given, count, how), missing);
    assert_memory_equal(levels, expected, count * width);
    kernels->dequantise(levels, count, step);
    for (size_t i = 0; i < count; i++)
        if (get(expected, i, width) != none)
            assert_true(float_value(get(levels, i, width), width) ==
                        (double)signed_value(get(expected, i, width), width) * step);
}

TEST(vector_kernels_give_the_bytes_of_plain_loops) {
    const swi_transforms *tables[3];
    const swi_kernels *basics[3];
    size_t count = runnable(tables, basics);
    for (uint64_t seed = 0; seed < seed_count(500); seed++)
        for (size_t i = 0; i < count; i++) {
            check_shuffle(basics[i], (prng){seed});
            for (size_t row = 0; row < 4; row++) {
                check_integers(&tables[i]->integers[row], (size_t)1 << row, (prng){seed});
                if (row > 0)
                    check_floats(&tables[i]->floats[row], (size_t)1 << row, (prng){seed});
            }
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vector_kernels_give_the_bytes_of_plain_loops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
