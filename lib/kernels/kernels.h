/* The loops that touch every byte. kernels.c is compiled once for each instruction set, and
 * swi_best_kernels picks among them at run time; all give the same results. */
#ifndef SWI_KERNELS_H
#define SWI_KERNELS_H

#include <stepwell.h>

typedef struct swi_kernels {
    /* XXH3, 64 bits. */
    uint64_t (*hash)(const void *data, size_t size, uint64_t seed);
    /* The same for each `piece` bytes, and for what is left at the end. */
    void (*hash_pieces)(const char *data, size_t size, size_t piece, uint64_t seed,
                        uint64_t *hashes);
    /* The data need not be aligned. */
    sw_range (*range)(sw_type type, const void *data, size_t count);
    /* Puts byte k of each element into plane k, and back. */
    void (*shuffle)(char *target, const char *source, size_t count, size_t width);
    void (*unshuffle)(char *target, const char *source, size_t count, size_t width);
} swi_kernels;

extern const swi_kernels swi_kernels_baseline, swi_kernels_avx2, swi_kernels_avx512;

/* Of the tables with this name in front, the one that suits the processor. */
#ifdef __x86_64__
#define SWI_BEST(table)                                                                            \
    (__builtin_cpu_supports("avx512bw") ? &table##_avx512                                          \
     : __builtin_cpu_supports("avx2")   ? &table##_avx2                                            \
                                        : &table##_baseline)
#else
#define SWI_BEST(table) (&table##_baseline)
#endif

static inline const swi_kernels *swi_best_kernels(void) {
    return SWI_BEST(swi_kernels);
}

static inline uint64_t swi_hash(sw_string bytes, uint64_t seed) {
    return swi_best_kernels()->hash(bytes.data, bytes.size, seed);
}

static inline void swi_hash_pieces(sw_string bytes, size_t piece, uint64_t seed, uint64_t *hashes) {
    if (bytes.size <= piece)
        *hashes = swi_hash(bytes, seed);
    else
        swi_best_kernels()->hash_pieces(bytes.data, bytes.size, piece, seed, hashes);
}

#endif
