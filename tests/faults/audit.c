#include "audit.h"

#include "base/error.h"

static bool passed(const struct auditor *self, sw_status status, const sw_error *error,
                   uint64_t step, const char *name) {
    if (status == SW_OK)
        return true;
    if (!self->excuse)
        give_up("a read failed: %s", error->message);
    REQUIRE(error->status == status);
    self->excuse(error, step, name);
    return false;
}

static bool has_attribute(const sw_attributes *attributes, const char *name, uint64_t value) {
    const sw_attribute *found = sw_attributes_find(attributes, name);
    REQUIRE(!found || (found->size == sizeof value && !memcmp(found->data, &value, sizeof value)));
    return found;
}

/* These two free the list. */
static void check_own_attributes(sw_attributes *attributes, struct take take, size_t number) {
    bool titled = number == HELD && take.titled;
    REQUIRE(has_attribute(attributes, "stamp", stamp_of(take)) == (number == FIELD));
    REQUIRE(has_attribute(attributes, "title", TITLE) == titled);
    REQUIRE(sw_attributes_count(attributes) == (number == FIELD || titled));
    sw_attributes_free(attributes);
}

/* The title and the notes may be an earlier writer's. */
static void check_dataset_attributes(sw_attributes *attributes, struct take take) {
    bool titled = has_attribute(attributes, "title", TITLE);
    bool noted = sw_attributes_find(attributes, "notes");
    REQUIRE(has_attribute(attributes, "stamp", stamp_of(take)) && titled >= take.titled);
    REQUIRE(sw_attributes_count(attributes) == 1U + titled + noted);
    sw_attributes_free(attributes);
}

static sw_status check_numbers(const sw_array *array, const struct variable *variable,
                               const sw_selection *selection, uint64_t row, uint64_t rows,
                               sw_error *error) {
    uint64_t numbers[MOST_ELEMENTS];
    memset(numbers, 0, rows * COLUMNS * sizeof *numbers);
    SW_TRY(sw_get(array, selection, SW_UINT64, numbers, sizeof numbers, error));
    for (uint64_t i = 0; i < rows * COLUMNS; i++)
        REQUIRE(numbers[i] == number_at(variable, row * COLUMNS + i));
    return SW_OK;
}

static sw_status check_strings(const sw_array *array, const struct variable *variable,
                               sw_error *error) {
    sw_string strings[64];
    char text[2 * KIB];
    SW_TRY(sw_get_strings(array, NULL, strings, sizeof strings, text, sizeof text, NULL, error));
    for (uint64_t i = 0; i < variable->rows * COLUMNS; i++) {
        sw_string expected = string_at(variable, i);
        REQUIRE(strings[i].size == expected.size);
        REQUIRE(memcmp(strings[i].data, expected.data, expected.size) == 0);
    }
    return SW_OK;
}

static sw_status check_blocks(const sw_array *array, const struct variable *variable,
                              struct take take, sw_error *error) {
    REQUIRE(sw_array_describe(array)->blocks == take.ranks);
    for (uint64_t block = 0; block < take.ranks; block++) {
        uint64_t row;
        uint64_t rows;
        sw_selection selection = {SW_SIZED(sw_selection), .in_block = true, .block = block};
        SW_TRY(sw_split(variable->rows, take.ranks, block, &row, &rows, error));
        SW_TRY(check_numbers(array, variable, &selection, row, rows, error));
    }
    return SW_OK;
}

static sw_status check_array(const sw_array *array, size_t number, const struct variable *variable,
                             struct take take, sw_error *error) {
    const sw_array_info *info = sw_array_describe(array);
    sw_attributes *attributes;
    REQUIRE(info->type == variable->type && info->ndim == 2);
    REQUIRE((info->joined ? SW_JOINED : info->layout) == variable->layout);
    REQUIRE(info->first_row == (info->joined ? take.first_row : 0));
    SW_TRY(sw_array_attributes(array, &attributes, error));
    check_own_attributes(attributes, take, number);
    if (variable->layout == SW_LOCAL)
        return check_blocks(array, variable, take, error);
    REQUIRE(info->shape[0] == variable->rows && info->shape[1] == COLUMNS);
    if (variable->type == SW_STRING)
        return check_strings(array, variable, error);
    REQUIRE(info->range.known && info->range.min.as.uint64 == number_at(variable, 0));
    return check_numbers(array, variable, NULL, 0, variable->rows, error);
}

static bool audit_variable(const struct auditor *self, uint64_t step, size_t number) {
    struct variable variable;
    sw_array *array;
    sw_error error;
    bool held = describe_variable(self->takes[step], number, &variable);
    sw_status status = sw_array_open(self->reader, step, variable.name, &array, &error);
    if (status == SW_OK) {
        REQUIRE(held);
        status = check_array(array, number, &variable, self->takes[step], &error);
        sw_array_close(array);
    }
    return (!held && status == SW_E_NO_VARIABLE) ||
           passed(self, status, &error, step, variable.name);
}

bool audit_step(const struct auditor *self, uint64_t step) {
    struct take take = self->takes[step];
    uint64_t count;
    sw_attributes *attributes;
    sw_error error;
    if (!passed(self, sw_variable_count(self->reader, step, &count, &error), &error, step, NULL))
        return false;
    REQUIRE(count == variables_in(take));
    if (count == 0)
        return true;
    bool whole = passed(self, sw_reader_attributes(self->reader, step, &attributes, &error), &error,
                        step, NULL);
    if (whole)
        check_dataset_attributes(attributes, take);
    for (size_t number = 0; number < CROWD + (size_t)take.crowd; number++)
        whole &= audit_variable(self, step, number);
    return whole;
}

/* The steps that hold a name. */
struct holders {
    uint64_t count, steps[MOST_STEPS];
};

static sw_status check_series(const sw_series *series, const struct holders *holders,
                              sw_error *error) {
    REQUIRE(sw_series_length(series) == holders->count);
    for (uint64_t position = 0; position < holders->count; position++) {
        uint64_t step;
        SW_TRY(sw_series_step(series, position, &step, error));
        REQUIRE(step == holders->steps[position]);
    }
    return SW_OK;
}

static bool audit_search(const struct auditor *self, const char *name,
                         const struct holders *holders) {
    sw_series *series;
    sw_array *array;
    sw_error error;
    sw_status absent = holders->count ? SW_OK : SW_E_NO_VARIABLE;
    sw_status status = sw_series_open(self->reader, name, &series, &error);
    if (status == SW_OK) {
        status = check_series(series, holders, &error);
        sw_series_close(series);
    }
    bool whole = status == absent || passed(self, status, &error, NO_STEP, name);
    status = sw_array_open(self->reader, SW_NEWEST, name, &array, &error);
    if (status == SW_OK) {
        REQUIRE(holders->count > 0 &&
                sw_array_describe(array)->step == holders->steps[holders->count - 1]);
        sw_array_close(array);
    }
    return (status == absent || passed(self, status, &error, NO_STEP, name)) && whole;
}

static bool is_in_story(const struct auditor *self, uint64_t steps, const char *name) {
    static const char prefix[] = "crowd ";
    bool in_crowd = strncmp(name, prefix, strlen(prefix)) == 0;
    char *rest = NULL;
    uint64_t id = in_crowd ? strtoull(name + strlen(prefix), &rest, 10) : 0;
    size_t first = in_crowd ? strtoull(rest, NULL, 10) : 0;
    struct variable variable;
    for (uint64_t step = sw_first_step(self->reader); step < steps; step++)
        for (size_t number = first; number <= (in_crowd ? first : CROWD - 1); number++)
            if ((!in_crowd || self->takes[step].id == id) &&
                describe_variable(self->takes[step], number, &variable) &&
                strcmp(variable.name, name) == 0)
                return true;
    return false;
}

static sw_status check_listing(const struct auditor *self, sw_names *names, uint64_t steps,
                               uint64_t expected, sw_error *error) {
    char previous[SW_MAX_NAME + 1] = "";
    for (uint64_t count = 0;; count++) {
        const char *name;
        SW_TRY(sw_names_next(names, &name, error));
        REQUIRE((name != NULL) == (count < expected));
        if (!name)
            return SW_OK;
        REQUIRE(strcmp(previous, name) < 0 && is_in_story(self, steps, name));
        memcpy(previous, name, strlen(name) + 1);
    }
}

bool audit_names(const struct auditor *self, uint64_t steps) {
    struct variable variable;
    uint64_t first = sw_first_step(self->reader);
    uint64_t count = 0;
    bool whole = audit_search(self, "nowhere", &(struct holders){0});
    for (size_t number = 0; number < CROWD; number++) {
        struct holders holders = {0};
        for (uint64_t step = first; step < steps; step++)
            if (describe_variable(self->takes[step], number, &variable))
                holders.steps[holders.count++] = step;
        (void)describe_variable((struct take){0}, number, &variable);
        whole &= audit_search(self, variable.name, &holders);
        count += holders.count > 0;
    }
    for (uint64_t step = 0; step < steps; step++) {
        struct take take = self->takes[step];
        if (describe_variable(take, CROWD + take.id % (take.crowd + 1), &variable))
            whole &= audit_search(self, variable.name, &(struct holders){step >= first, {step}});
        count += step >= first ? take.crowd : 0;
    }
    sw_names *names;
    sw_error error;
    sw_status status = sw_names_open(self->reader, NULL, &names, &error);
    if (status == SW_OK) {
        status = check_listing(self, names, steps, count, &error);
        sw_names_close(names);
    }
    return passed(self, status, &error, NO_STEP, NULL) && whole;
}

uint64_t audit_all(const struct auditor *self) {
    uint64_t steps = sw_step_count(self->reader);
    uint64_t unread = 0;
    REQUIRE(steps <= MOST_STEPS);
    uint64_t first = sw_first_step(self->reader);
    REQUIRE(first == 0 ||
            sw_variable_count(self->reader, first - 1, &(uint64_t){0}, NULL) == SW_E_DROPPED);
    for (uint64_t step = first; step < steps; step++)
        unread |= audit_step(self, step) ? 0 : STEP_BIT(step);
    (void)audit_names(self, steps);
    return unread;
}

void audit_dataset(struct history *history) {
    struct auditor self = {.takes = history->takes};
    sw_error error;
    settle_replacement(history);
    sw_status status = sw_reader_open(DATASET, NULL, &self.reader, &error);
    if (status == SW_E_NO_DATASET && !history->exists) {
        settle(history, 0);
        return;
    }
    MUST(status);
    REQUIRE(check_first_step(history, sw_first_step(self.reader)) <= sw_step_count(self.reader));
    settle(history, sw_step_count(self.reader));
    history->drop_limit = sw_first_step(self.reader);
    if (history->rewound_at > history->drop_limit)
        history->rewound_at = history->drop_limit;
    (void)audit_all(&self);
    MUST(sw_verify(self.reader, 0, history->steps, NULL, NULL, &error));
    /* A crash may tear what is kept twice or can be made again, but this file is neither. */
    REQUIRE(sw_verify_files(self.reader, NULL, NULL, &error) == SW_OK ||
            !strstr(error.message, "\"rows\""));
    sw_reader_close(self.reader);
}

void audit_tidiness(const struct history *history, int segment_kib) {
    struct snapshot left;
    size_t bytes = 0;
    take_snapshot(&left);
    for (size_t i = 0; i < left.count; i++)
        bytes += strncmp(left.names[i], "names", 5) ? left.files[i].size : 0;
    free_snapshot(&left);
    REQUIRE(history->drop_limit + RETAINED == history->steps);
    /* Header and steps; a segment each of three shards and of the step index; two of the catalog.
     */
    if (bytes > 40 * KIB + 6 * (size_t)segment_kib * KIB)
        give_up("%zu bytes are left on the disk", bytes);
}
