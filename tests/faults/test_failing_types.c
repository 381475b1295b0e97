/* Fails allocation N while a record's type is made, written and read, for every N: the result is
 * right or SW_E_MEMORY, and nothing leaks. */
#include "seam.h"

#define TRY(call)                                                                                  \
    do {                                                                                           \
        if ((call) != SW_OK)                                                                       \
            return error->status;                                                                  \
    } while (0)

typedef struct record {
    int64_t id;
    struct {
        int64_t x, y;
    } at;
} record;

static const record records[] = {{1, {2, 3}}, {4, {5, 6}}};
static sw_type whole, some;

static sw_status make_type(sw_error *error) {
    static int made;
    char name[128];
    sw_type type;
    print_to(name, sizeof name, "{a: enum<int8>{n%d: 1}[2], b: sequence<char(%d)> @ 8}", made,
             made + 1);
    made++;
    TRY(sw_type_named(name, &type, error));
    REQUIRE(strcmp(sw_type_name(type), name) == 0);
    return SW_OK;
}

static sw_status write_step(sw_writer *writer, sw_error *error) {
    sw_attribute first = {"first", whole, .data = records, .size = sizeof *records};
    sw_definition definition = {SW_SIZED(sw_definition),
                                .name = "v",
                                .type = whole,
                                .ndim = 1,
                                .shape = (uint64_t[]){2},
                                .fill = &records[1],
                                .fill_size = sizeof *records,
                                .attributes = &first,
                                .attribute_count = 1};
    sw_block block = {SW_SIZED(sw_block), .ndim = 1, .count = (uint64_t[]){1}};
    TRY(sw_begin_step(writer, error));
    TRY(sw_write(writer, &definition, &block, records, sizeof *records, error));
    return sw_end_step(writer, error);
}

static sw_status write_records(sw_error *error) {
    sw_writer *writer;
    sw_options options = {SW_SIZED(sw_options), .params = "{\"sync\": \"none\"}"};
    TRY(sw_writer_open(DATASET, SW_REPLACE, &options, &writer, error));
    sw_status status = write_step(writer, error);
    sw_status closed = sw_writer_close(writer, status == SW_OK ? error : NULL);
    return status == SW_OK ? closed : status;
}

typedef struct handles {
    sw_reader *reader;
    sw_array *array, *at, *y;
    sw_series *series, *ids;
    sw_attributes *attributes;
} handles;

static sw_status read_through(handles *open, sw_error *error) {
    int64_t numbers[2];
    TRY(sw_reader_open(DATASET, NULL, &open->reader, error));
    TRY(sw_array_open(open->reader, 0, "v", &open->array, error));
    TRY(sw_array_attributes(open->array, &open->attributes, error));
    REQUIRE(memcmp(sw_attributes_at(open->attributes, 0)->data, records, sizeof *records) == 0);
    TRY(sw_get(open->array, NULL, some, numbers, sizeof numbers, error));
    REQUIRE(numbers[0] == 2 && numbers[1] == 5);
    TRY(sw_array_field(open->array, "at", &open->at, error));
    TRY(sw_array_field(open->at, "y", &open->y, error));
    TRY(sw_get(open->y, NULL, SW_INT64, numbers, sizeof numbers, error));
    REQUIRE(numbers[0] == 3 && numbers[1] == 6);
    TRY(sw_series_open(open->reader, "v", &open->series, error));
    TRY(sw_series_field(open->series, "id", &open->ids, error));
    TRY(sw_get_series(open->ids, 0, 1, 1, NULL, SW_INT64, numbers, sizeof numbers, error));
    REQUIRE(numbers[0] == 1 && numbers[1] == 4);
    return SW_OK;
}

static sw_status read_records(sw_error *error) {
    handles open = {0};
    sw_status status = read_through(&open, error);
    sw_attributes_free(open.attributes);
    sw_series_close(open.ids);
    sw_series_close(open.series);
    sw_array_close(open.y);
    sw_array_close(open.at);
    sw_array_close(open.array);
    sw_reader_close(open.reader);
    return status;
}

/* Only the types that `act` makes may outlive it. */
static void fail_each_allocation(const char *what, sw_status (*act)(sw_error *), size_t types) {
    for (uint64_t at = 1;; at++) {
        sw_error error;
        size_t allocations = live_allocations();
        begin_trial("%s, without allocation %" PRIu64, what, at);
        arm((struct fault){NO_MEMORY, at, false});
        sw_status status = act(&error);
        bool struck = disarm().call[0];
        if (status != SW_OK && (status != SW_E_MEMORY || !struck))
            give_up("status %d: %s", status, error.message);
        REQUIRE(live_allocations() <= allocations + types);
        if (!struck) {
            REQUIRE(at > 1);
            return;
        }
    }
}

int main(void) {
    sw_error error;
    enter_workroom();
    MUST(sw_type_named("{id: int64, at: {x: int64, y: int64}}", &whole, &error));
    MUST(sw_type_named("{at: {x: int64}}", &some, &error));
    fail_each_allocation("making a type", make_type, 4);
    fail_each_allocation("writing records", write_records, 0);
    fail_each_allocation("reading records", read_records, 0);
    leave_workroom();
    return 0;
}
