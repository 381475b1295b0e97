/* A way past the checksums. The linker finds these tables before the library's; in them every
 * stored checksum is one constant, so changed bytes reach the code that parses them. */
#include "kernels/kernels.h"

#define CHECKSUM UINT64_C(0x5555555555555555)
#define HEADER_SIZE 504
#define UUID_SIZE 16

extern const swi_kernels real;

/* The seed of the stored checksums is the hash of the UUID, with a step number in its low bits.
 * Other hashes, which only tell things apart in memory, stay as they are. */
static uint64_t hash(const void *data, size_t size, uint64_t seed) {
    bool stored = seed == 0 ? size == HEADER_SIZE || size == UUID_SIZE : !((seed ^ CHECKSUM) >> 56);
    return stored ? CHECKSUM : real.hash(data, size, seed);
}

static void hash_pieces(const char *data, size_t size, size_t piece, uint64_t seed,
                        uint64_t *hashes) {
    for (size_t at = 0; at < size; at += piece)
        *hashes++ = hash(data + at, size - at < piece ? size - at : piece, seed);
}

static sw_range range(sw_type type, const void *data, size_t count) {
    return real.range(type, data, count);
}

static void shuffle(char *target, const char *source, size_t count, size_t width) {
    real.shuffle(target, source, count, width);
}

static void unshuffle(char *target, const char *source, size_t count, size_t width) {
    real.unshuffle(target, source, count, width);
}

const swi_kernels swi_kernels_baseline = {hash, hash_pieces, range, shuffle, unshuffle};
const swi_kernels swi_kernels_avx2 = {hash, hash_pieces, range, shuffle, unshuffle};
const swi_kernels swi_kernels_avx512 = {hash, hash_pieces, range, shuffle, unshuffle};
