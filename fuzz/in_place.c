/* A mutator for libFuzzer. A dataset is full of offsets, which any insertion spoils, so most
 * changes should keep each byte in its place. */
#include "fuzz.h"

#define MOST_CHANGED 16

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    struct dice dice = {seed, 0};
    if (size <= MOST_CHANGED || roll(&dice, 16) == 0)
        return LLVMFuzzerMutate(data, size, capacity);
    size_t length = 1 + roll(&dice, MOST_CHANGED);
    (void)LLVMFuzzerMutate(data + lively_place(&dice, data, size - length), length, length);
    return size;
}
