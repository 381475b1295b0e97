/* A dataset may appear at any moment while a reader is opening it. The reader's communicator is the
 * clock here: the dataset is moved into place at its call N, for every N. */
#include "support.h"

#include <stdio.h>
#include <stepwell_storage.h>

#define MOMENTS 32 /* several tries' worth of calls */
#define AWAITED "awaited"

static int calls_left;

static void move(const char *from, const char *to) {
    assert_ok(sw_file_rename(NULL, path_for(from).text, path_for(to).text, &failure));
}

static sw_status tick(void) {
    if (calls_left-- == 0)
        move(DATASET, AWAITED);
    return SW_OK;
}

static sw_status broadcast(sw_comm *comm, int root, void *data, size_t size, sw_error *error) {
    (void)comm, (void)root, (void)data, (void)size, (void)error;
    return tick();
}

static sw_status minimum(sw_comm *comm, int64_t *values, int count, sw_error *error) {
    return broadcast(comm, 0, values, (size_t)count * sizeof *values, error);
}

static void release(sw_comm *comm, bool alone) {
    (void)comm, (void)alone;
}

static void await_at_every_moment(bool starts_as_empty_file) {
    for (int moment = 0; moment < MOMENTS; moment++) {
        if (starts_as_empty_file)
            assert_int_equal(fclose(fopen(AWAITED, "w")), 0);
        sw_comm comm = {SW_SIZED(sw_comm), .size = 1, .broadcast = broadcast, .minimum = minimum,
                        .release = release};
        sw_reader *reader = NULL;
        calls_left = moment;
        assert_ok(sw_reader_open_on(&comm, path_for(AWAITED).text, OPTIONS(.timeout = 200), &reader,
                                    &failure));
        assert_int_equal(read_number(reader, 0, "n"), 7);
        sw_reader_close(reader);
        move(AWAITED, DATASET);
    }
}

TEST(a_waiting_reader_opens_a_dataset_whenever_it_appears) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    commit_number(writer, "n", 7);
    close_writer(writer);
    await_at_every_moment(false);
    sw_file_info info;
    assert_ok(sw_file_describe(NULL, path_for(DATASET).text, &info, &failure));
    if (info.kind == SW_FILE)
        await_at_every_moment(true);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_waiting_reader_opens_a_dataset_whenever_it_appears),
    };
    choose_engine(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
