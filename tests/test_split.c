/* sw_split, and the table of types. */
#include "support.h"

static void assert_even_and_exact(uint64_t length, uint64_t parts) {
    uint64_t next = 0, start = 0, count = 0;
    for (uint64_t index = 0; index < parts; index++) {
        assert_ok(sw_split(length, parts, index, &start, &count, &failure));
        assert_int_equal(start, next);
        assert_in_range(count - length / parts, 0, 1);
        next += count;
    }
    assert_int_equal(next, length);
}

TEST(parts_follow_each_other_and_differ_by_at_most_one) {
    for (uint64_t parts = 1; parts <= 20; parts++) {
        for (uint64_t length = 0; length <= 45; length++)
            assert_even_and_exact(length, parts);
        assert_even_and_exact(512, parts);
        assert_even_and_exact(UINT64_MAX, parts);
    }
}

TEST(a_part_that_does_not_exist_is_refused) {
    uint64_t start = 0, count = 0;
    assert_fails(sw_split(10, 3, 3, &start, &count, &failure), SW_E_ARGUMENT, "index");
    assert_fails(sw_split(10, 0, 0, &start, &count, &failure), SW_E_ARGUMENT, "parts");
}

TEST(types_have_their_sizes_and_names) {
    assert_int_equal(sw_type_size(SW_BOOL), 1);
    assert_int_equal(sw_type_size(SW_FLOAT16), 2);
    assert_int_equal(sw_type_size(SW_COMPLEX128), 16);
    assert_int_equal(sw_type_size(SW_BYTES), sizeof(sw_string));
    assert_string_equal(sw_type_name(SW_UINT32), "uint32");
    const int unknown[] = {-1, 0, SW_COMPLEX_QUAD + 1};
    for (size_t i = 0; i < COUNT_OF(unknown); i++) {
        assert_int_equal(sw_type_size((sw_type)unknown[i]), 0);
        assert_null(sw_type_name((sw_type)unknown[i]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_follow_each_other_and_differ_by_at_most_one),
        cmocka_unit_test(a_part_that_does_not_exist_is_refused),
        cmocka_unit_test(types_have_their_sizes_and_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
