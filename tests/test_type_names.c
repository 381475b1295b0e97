/* Making types: a name and a type stand for each other, and a bad one is refused with its cause. */
#include "support.h"

#include <pthread.h>

/* A leading space keeps the library from knowing the name, so that it has to parse it. */
static sw_type parsed(const char *name) {
    char *spaced = allocate(strlen(name) + 2);
    spaced[0] = ' ';
    memcpy(spaced + 1, name, strlen(name) + 1);
    sw_type type = type_named(spaced);
    free(spaced);
    return type;
}

TEST(the_name_of_any_type_gives_that_type) {
    for (uint64_t seed = 0; seed < seed_count(500); seed++) {
        sw_type type = random_type(&(prng){seed}, 3);
        assert_int_equal(parsed(sw_type_name(type)), type);
    }
}

TEST(a_struct_is_described_as_the_compiler_laid_it_out) {
    typedef struct particle {
        int32_t id;
        double pos[3];
        bool alive;
    } particle;
    const sw_field fields[] = {{"id", SW_INT32, offsetof(particle, id), 0, NULL},
                               {"pos", SW_FLOAT64, offsetof(particle, pos), 1, DIMS(3)},
                               {"is alive", SW_BOOL, offsetof(particle, alive), 0, NULL}};
    sw_type type = 0;
    assert_ok(sw_record_type(fields, 3, sizeof(particle), &type, &failure));
    const sw_type_info *info = sw_type_describe(type);
    assert_string_equal(info->name, "{id: int32, pos: float64[3] @ 8, \"is alive\": bool; 40}");
    assert_int_equal(info->size, sizeof(particle));
    assert_int_equal(info->field_count, 3);
    assert_int_equal(info->fields[1].shape[0], 3);
    assert_int_equal(info->fields[2].offset, offsetof(particle, alive));
}

TEST(other_spellings_give_the_one_name) {
    const char *const pairs[][2] = {
        {"{ \"a\" :int8@0,b : int8 @ 1 ;2 }", "{a: int8, b: int8}"},
        {"{\"\\x41\\x0a\": int8}", "{\"A\\x0a\": int8}"},
        {"enum<int8>{b: 2, a: -1, c: -0}", "enum<int8>{a: -1, c: 0, b: 2}"},
        {"datetime64[1s]", "datetime64[s]"},
        {"{t: datetime64 [3], u: datetime64[3s][2]}", "{t: datetime64[3], u: datetime64[3s][2]}"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_string_equal(sw_type_name(type_named(pairs[i][0])), pairs[i][1]);
}

TEST(a_bad_name_is_refused_with_its_cause) {
    const char *const pairs[][2] = {
        {"", "expected a type"},
        {"float", "expected a type"},
        {"int8[3]", "expected the end at byte 4"},
        {"{}", "expected \":\""},
        {"{a: int8", "expected \"}\""},
        {"{: int8}", "needs a name"},
        {"{\"a: int8}", "quoted name"},
        {"{\"\\x00\": int8}", "quoted name"},
        {"{\"\\xff\": int8}", "UTF-8"},
        {"{a: int8, a: int8}", "given twice"},
        {"{a: int16, b: int8 @ 1}", "overlaps"},
        {"{a: int16; 1}", "reaches past"},
        {"{a: int8 @ 18446744073709551615}", "reaches past"},
        {"{a: int8 @ 18446744073709551616}", "below 2^64"},
        {"{a: int8[0]}", "from 1 to"},
        {"{a: int8[4294967296, 4294967296]}", "from 1 to"},
        {"{a: int8; 1048577}", "at most 1048576"},
        {"{a: int8[1, 1, 1, 1, 1, 1, 1, 1, 1]}", "expected \"]\""},
        {"{a: char(2)[1, 1, 1, 1, 1, 1, 1, 1]}", "at most 7 dimensions"},
        {"{a: int8, b: string}", "multiples of 8"},
        {"{a: {b: int8; 2}[70000]}", "at most 65536"},
        {"char(0)", "from 1 to"},
        {"ucs4(262145)", "from 1 to"},
        {"datetime64[0s]", "a time counts"},
        {"datetime64[week]", "a time counts"},
        {"sequence<string>", "no padding or strings"},
        {"sequence<{a: int8; 2}>", "no padding or strings"},
        {"enum<float32>{a: 0}", "of integers"},
        {"enum<int8>{a: 128}", "cannot hold"},
        {"enum<int8>{a: -129}", "cannot hold"},
        {"enum<uint64>{a: -1}", "cannot hold"},
        {"enum<int8>{a: 1, b: 1}", "same value"}};
    sw_type type;
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_fails(sw_type_named(pairs[i][0], &type, &failure), SW_E_ARGUMENT, pairs[i][1]);
    assert_int_equal(sw_type_named("{", &type, NULL), SW_E_ARGUMENT);
    assert_fails(sw_type_named(NULL, &type, &failure), SW_E_ARGUMENT, "null");
    assert_fails(sw_record_type(NULL, 1, 1, &type, &failure), SW_E_ARGUMENT, "no field");
    assert_fails(sw_record_type(&(sw_field){.name = "a", .type = 99}, 1, 1, &type, &failure),
                 SW_E_ARGUMENT, "99 is not a type");
    assert_null(sw_type_describe(SW_LAST_TYPE));
    assert_null(sw_type_describe((sw_type)-1));
}

TEST(whatever_depth_can_be_made_can_be_parsed) {
    sw_type type = type_named("enum<int8>{a: 0}"), deeper;
    while (sw_record_type(&(sw_field){.name = "a", .type = type}, 1, 1, &deeper, &failure) == SW_OK)
        type = deeper;
    assert_non_null(strstr(failure.message, "nest at most"));
    assert_int_equal(parsed(sw_type_name(type)), type);

    char *endless = allocate(3 * MIB + 1);
    for (size_t i = 0; i < 3 * MIB; i++)
        endless[i] = "{a:"[i % 3];
    assert_fails(sw_type_named(endless, &type, &failure), SW_E_ARGUMENT, "nest at most");
    free(endless);
}

TEST(a_type_too_long_to_spell_is_refused) {
    sw_type type = 0;
    assert_fails(make_wide_type(6000, &type), SW_E_ARGUMENT, "60000");
    assert_ok(make_wide_type(4000, &type));
    assert_int_equal(parsed(sw_type_name(type)), type);
}

#define RACED 2000

static void *make_many(void *types) {
    for (int i = 0; i < RACED; i++)
        (void)sw_type_named(formatted("opaque(%d)", 1000 + i).text, (sw_type *)types + i, NULL);
    return NULL;
}

TEST(threads_get_one_number_for_one_type) {
    static sw_type types[2][RACED];
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, make_many, types[1]), 0);
    make_many(types[0]);
    assert_int_equal(pthread_join(other, NULL), 0);
    assert_memory_equal(types[0], types[1], sizeof types[0]);
    assert_int_equal(sw_type_size(types[0][RACED - 1]), 999 + RACED);
}

static void use_up_types(void *context) {
    (void)context;
    sw_type first = type_named("char(1)"), type;
    int length = 2;
    while (sw_type_named(formatted("char(%d)", length).text, &type, &failure) == SW_OK)
        length++;
    assert_fails(failure.status, SW_E_MEMORY, "65536 different types");
    assert_in_range(length, 50000, 65538);
    assert_int_equal(type_named("char(1)"), first);
}

TEST(a_process_that_has_used_up_its_types_keeps_those_it_has) {
    run_in_child(use_up_types, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_that_has_used_up_its_types_keeps_those_it_has),
        cmocka_unit_test(the_name_of_any_type_gives_that_type),
        cmocka_unit_test(a_struct_is_described_as_the_compiler_laid_it_out),
        cmocka_unit_test(other_spellings_give_the_one_name),
        cmocka_unit_test(a_bad_name_is_refused_with_its_cause),
        cmocka_unit_test(whatever_depth_can_be_made_can_be_parsed),
        cmocka_unit_test(a_type_too_long_to_spell_is_refused),
        cmocka_unit_test(threads_get_one_number_for_one_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
