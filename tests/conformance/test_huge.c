/* Sizes past what an int, or one system call, can hold. It needs 2 GiB of memory and of disk. */
#include "support.h"

#define BOUNDARY ((size_t)2 << 30)
#define SIZE (BOUNDARY + 4 * KIB)

/* Every word differs, so a piece that lands in the wrong place shows. */
static uint64_t word_at(size_t index) {
    return (index + 1) * 0x9e3779b97f4a7c15U;
}

TEST(a_block_of_over_2_gib_comes_back) {
    require(CAN_FLUSH);
    uint64_t *words = allocate(SIZE);
    for (size_t i = 0; i < SIZE / 8; i++)
        words[i] = word_at(i);
    store_array(NULL, DEFINITION(.name = "v", .type = SW_UINT8, .ndim = 1, .shape = DIMS(SIZE)),
                words, SIZE);
    sw_reader *reader = open_reader();
    sw_array *array = open_array(reader, 0, "v");
    assert_elements(array, SELECTION(.ndim = 1, .start = DIMS(BOUNDARY - 5), .count = DIMS(10)),
                    (char *)words + BOUNDARY - 5, 10);
    memset(words, 0, SIZE);
    assert_ok(sw_get(array, NULL, SW_UINT8, words, SIZE, &failure));
    size_t right = 0;
    while (right < SIZE / 8 && words[right] == word_at(right))
        right++;
    assert_int_equal(right, SIZE / 8);
    sw_array_close(array);
    sw_reader_close(reader);
    free(words);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_block_of_over_2_gib_comes_back),
    };
    choose_engine(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
