#include "play.h"

#include "team.h"

static void note(struct player *self) {
    self->history.events++;
    if (self->record)
        self->record(&self->history);
}

static bool succeeded(struct player *self, sw_status status, const sw_error *error) {
    if (self->review)
        self->review(status, error);
    else if (status != SW_OK)
        give_up("the writer failed: %s", error->message);
    return status == SW_OK;
}

static bool syncs_at(const struct scene *scene, const char *policy) {
    return strcmp(scene->sync ? scene->sync : "close", policy) == 0;
}

static void spell_params(const struct scene *scene, char *params, size_t size) {
    char restart[32] = "null";
    if (scene->restarts)
        print_to(restart, sizeof restart, "%" PRIu64, scene->restart_at);
    print_to(params, size,
             "{\"engine\": \"%s\", \"buffer_size\": \"%s\", \"sync\": \"%s\", \"aggregators\": %d,"
             " \"async\": %s, \"commit_every\": %d, \"io_path\": \"%s\", \"restart_at\": %s,"
             " \"variables\": {\"*.lz4\": {\"compression\": \"lz4\"},"
             " \"*.zlib\": {\"compression\": \"zlib\"}, \"*.zstd\": {\"compression\": \"zstd\"}}}",
             scene->holds ? "hold" : "flush", scene->holds ? "4MiB" : "2KiB",
             scene->sync ? scene->sync : "close", scene->aggregators ? scene->aggregators : 2,
             scene->async ? "true" : "false", scene->batch + 1, scene->direct ? "direct" : "auto",
             restart);
}

static sw_writer *open_scene(struct player *self, const struct scene *scene) {
    struct history *past = &self->history;
    char params[512];
    spell_params(scene, params, sizeof params);
    uint64_t kept = scene->restarts ? scene->restart_at : past->steps;
    past->dropping_to = kept = scene->mode == SW_APPEND ? kept : 0;
    past->unsafe |= syncs_at(scene, "none");
    note(self);
    sw_writer *writer;
    sw_error error;
    sw_options options = {SW_SIZED(sw_options), .params = params};
    if (!succeeded(self, team_open(scene->mode, &options, &writer, &error), &error))
        return NULL;
    uint64_t found = sw_writer_describe(writer)->step;
    REQUIRE(found == kept || (!scene->restarts && found < kept && kept - found <= past->waiting));
    settle(past, found);
    past->exists = true;
    past->unsafe = syncs_at(scene, "none");
    note(self);
    return writer;
}

static sw_status put_held(sw_writer *writer, const sw_definition *definition, sw_block *block,
                          const void *data, size_t size) {
    sw_variable held;
    sw_status status = sw_find_variable(writer, definition->name, &held, NULL);
    if (status == SW_E_NO_VARIABLE)
        status = sw_define(writer, definition, &held, NULL);
    block->shape = definition->shape;
    return status == SW_OK ? sw_put(writer, held, block, definition->type, data, size, NULL)
                           : status;
}

static sw_status put_share(sw_writer *writer, size_t number, const struct variable *variable,
                           const sw_attribute *stamp) {
    static union {
        uint64_t numbers[MOST_ELEMENTS];
        sw_string strings[MOST_ELEMENTS / 2];
    } data;
    uint64_t shape[] = {variable->rows, COLUMNS};
    uint64_t start[] = {0, 0};
    uint64_t count[] = {0, COLUMNS};
    /* Every rank puts the whole of a crowd's name, so that each of them spills. */
    uint64_t parts = number < CROWD ? (uint64_t)team_size() : 1;
    REQUIRE(sw_split(shape[0], parts, (uint64_t)team_rank() % parts, start, count, NULL) == SW_OK);
    for (uint64_t i = 0; i < count[0] * COLUMNS; i++)
        if (variable->type == SW_STRING)
            data.strings[i] = string_at(variable, start[0] * COLUMNS + i);
        else
            data.numbers[i] = number_at(variable, start[0] * COLUMNS + i);
    sw_definition definition = {SW_SIZED(sw_definition),
                                .name = variable->name,
                                .type = variable->type,
                                .layout = variable->layout,
                                .ndim = 2,
                                .shape = shape,
                                .attributes = stamp,
                                .attribute_count = number == FIELD};
    sw_block block = {SW_SIZED(sw_block), .ndim = 2, .count = count,
                      .start = variable->layout == SW_LOCAL ? NULL : start};
    size_t size = count[0] * COLUMNS * sw_type_size(variable->type);
    return number == HELD ? put_held(writer, &definition, &block, &data, size)
                          : sw_write(writer, &definition, &block, &data, size, NULL);
}

/* The result is dropped on purpose: whatever fails in here, end_step must not commit the rest. */
static void fill_step(sw_writer *writer, struct take take) {
    uint64_t value = stamp_of(take);
    sw_attribute stamp = {"stamp", SW_UINT64, 0, NULL, &value, sizeof value};
    struct variable variable;
    (void)sw_set_attribute(writer, NULL, &stamp, NULL);
    for (size_t number = 0; number < CROWD + (size_t)take.crowd; number++) {
        if (describe_variable(take, number, &variable))
            (void)put_share(writer, number, &variable, &stamp);
        if (number == LOCAL && take.id % 2)
            (void)sw_flush(writer, NULL);
    }
}

static struct take take_for(const struct history *past, char act) {
    uint16_t crowd = act == 'S' ? CROWD_TO_SPILL : act == 'c' ? CROWD_TO_CUT : act == 'f' ? 2 : 0;
    return (struct take){(uint16_t)past->events, (uint16_t)team_size(), crowd, act == 'L'};
}

static void play_step(struct player *self, sw_writer *writer, const struct scene *scene, char act) {
    struct history *past = &self->history;
    sw_error error;
    if (!succeeded(self, sw_begin_step(writer, &error), &error))
        return;
    REQUIRE(past->steps < MOST_STEPS && sw_writer_describe(writer)->step == past->steps);
    struct take take = past->takes[past->steps] = take_for(past, act);
    past->ending = false;
    note(self);
    fill_step(writer, take);
    if (act == 'x') {
        (void)succeeded(self, sw_cancel_step(writer, NULL, &error), &error);
        return;
    }
    past->ending = true;
    note(self);
    if (!succeeded(self, sw_end_step(writer, &error), &error))
        return;
    past->ending = false;
    past->steps++;
    if (syncs_at(scene, "step"))
        past->durable = past->steps;
    else if (past->waiting < (uint64_t)scene->batch + scene->async)
        past->waiting++;
    note(self);
}

static void note_commit(struct player *self, bool synced) {
    self->history.waiting = 0;
    if (synced) {
        self->history.durable = self->history.steps;
        self->history.unsafe = false;
    }
    note(self);
}

void play(struct player *self, const struct scene *scene) {
    sw_error error;
    sw_writer *writer = open_scene(self, scene);
    if (!writer)
        return;
    for (const char *act = scene->acts; *act; act++) {
        if (*act == '!') {
            sw_writer_abandon(writer);
            team_share(0, &(char){0}, 1);
            return;
        }
        if (*act != 'y')
            play_step(self, writer, scene, *act);
        else if (succeeded(self, sw_sync(writer, &error), &error))
            note_commit(self, true);
        self->history.unsafe |= syncs_at(scene, "none");
    }
    if (succeeded(self, sw_writer_close(writer, &error), &error))
        note_commit(self, !syncs_at(scene, "none"));
}

struct scene improvise(struct dice *dice, const struct history *history) {
    static const char *const policies[] = {"none", "close", "close", "step"};
    static const char *const acts[] = {"",      "!",    ".",     "..y.!", "Lx.",  ".fL!",  "cccc",
                                       "ccyc!", "c.cc", "cccc!", "S.",    "xy.f", "..y.c!"};
    struct scene scene = {.mode = SW_APPEND};
    scene.sync = policies[roll(dice, LENGTH(policies))];
    scene.holds = roll(dice, 4) == 0;
    scene.async = roll(dice, 4) == 0;
    scene.direct = roll(dice, 2) == 0;
    scene.batch = roll(dice, 4) == 0 ? 2 : 0;
    scene.aggregators = 1 + (int)roll(dice, 3);
    scene.acts = acts[roll(dice, LENGTH(acts))];
    uint64_t choice = roll(dice, 12);
    if (choice == 0)
        scene.mode = SW_REPLACE;
    scene.restarts = choice > 0 && (choice < 5 || history->steps > 16);
    scene.restart_at = roll(dice, history->steps - history->waiting + 1);
    return scene;
}
