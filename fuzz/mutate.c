/* Drives a fuzz target without libFuzzer, and so with any compiler.
 *
 *   mutate_TARGET COUNT       tries COUNT seeded changes to the target's seeds
 *   mutate_TARGET 0 FOLDER    writes the seeds into FOLDER, an absolute path, for libFuzzer */
#include <limits.h>

#include "fuzz.h"

#define MOST_SEEDS 32

static void try_change(struct blob seed, struct dice *dice) {
    static const uint8_t edges[] = {0, 1, 0x7f, 0x80, 0xff};
    size_t size = seed.size - roll(dice, 8);
    uint8_t *input = malloc(size);
    REQUIRE(input);
    memcpy(input, seed.data, size);
    for (uint64_t changes = 1 + roll(dice, 4); changes > 0; changes--) {
        uint8_t *byte = &input[lively_place(dice, input, size)];
        *byte = roll(dice, 2) ? edges[roll(dice, sizeof edges)] : *byte ^ 1 << roll(dice, 8);
    }
    (void)LLVMFuzzerTestOneInput(input, size);
    free(input);
}

int main(int argc, char **argv) {
    uint64_t tries = number_argument(argc, argv, 1);
    struct blob seeds[MOST_SEEDS];
    size_t count = 0;
    while (count < MOST_SEEDS && (seeds[count] = make_seed(count)).data)
        count++;
    for (uint64_t try = 0; try < tries; try++) {
        struct dice dice = {try, 0};
        begin_trial("change %" PRIu64, try);
        try_change(seeds[roll(&dice, count)], &dice);
    }
    for (size_t i = 0; i < count; i++) {
        char path[PATH_MAX];
        if (argc > 2) {
            print_to(path, sizeof path, "%s/seed%zu", argv[2], i);
            save_file(path, seeds[i].data, seeds[i].size);
        }
        free(seeds[i].data);
    }
    return 0;
}
