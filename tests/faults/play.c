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
    char segment[32] = "null";
    char retain[32] = "null";
    if (scene->segment_kib)
        print_to(segment, sizeof segment, "%zu", (size_t)scene->segment_kib * KIB);
    if (scene->retains)
        print_to(retain, sizeof retain, "%d", RETAINED);
    if (scene->restarts)
        print_to(restart, sizeof restart, "%" PRIu64, scene->restart_at);
    print_to(params, size,
             "{\"engine\": \"%s\", \"buffer_size\": \"%s\", \"sync\": \"%s\", \"aggregators\": %d,"
             " \"async\": %s, \"commit_every\": %d, \"io_path\": \"%s\", \"restart_at\": %s,"
             " \"max_shard_size\": %s, \"retain_steps\": %s,"
             " \"variables\": {\"*.lz4\": {\"compression\": \"lz4\"},"
             " \"*.zlib\": {\"compression\": \"zlib\"}, \"*.zstd\": {\"compression\": \"zstd\"}}}",
             scene->holds ? "hold" : "flush", scene->holds ? "4MiB" : "2KiB",
             scene->sync ? scene->sync : "close", scene->aggregators ? scene->aggregators : 2,
             scene->async ? "true" : "false", scene->batch + 1, scene->direct ? "direct" : "auto",
             restart, segment, retain);
}

/* Comes before `count` steps end, and with 0 before a call that may drop old ones. */
static void note_ending(struct player *self, const struct scene *scene, uint64_t count) {
    struct history *past = &self->history;
    uint64_t steps = past->steps + (count ? count : past->ending);
    past->ending = steps - past->steps;
    past->old.may_be_gone |= count > 0;
    if (scene->retains && steps > past->drop_limit + RETAINED)
        past->drop_limit = steps - RETAINED;
    note(self);
}

static sw_writer *open_scene(struct player *self, const struct scene *scene) {
    struct history *past = &self->history;
    char params[512];
    spell_params(scene, params, sizeof params);
    if (scene->mode == SW_REPLACE) {
        team_share(0, &(char){0}, 1); /* rank 0 may still be setting the scene */
        begin_replacement(past);
    }
    uint64_t kept = scene->restarts ? scene->restart_at : past->steps;
    past->dropping_to = kept = scene->mode == SW_APPEND ? kept : 0;
    past->unsafe |= syncs_at(scene, "none");
    if (scene->restarts)
        past->rewound_at = past->drop_limit;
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
    note_ending(self, scene, 0);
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
                                .attribute_count = stamp != NULL};
    sw_block block = {SW_SIZED(sw_block), .ndim = 2, .count = count,
                      .start = variable->layout == SW_GLOBAL ? start : NULL};
    size_t size = count[0] * COLUMNS * sw_type_size(variable->type);
    return number == HELD ? put_held(writer, &definition, &block, &data, size)
                          : sw_write(writer, &definition, &block, &data, size, NULL);
}

/* The result is dropped on purpose: whatever fails in here, end_step must not commit the rest. */
static void fill_step(sw_writer *writer, struct take take) {
    uint64_t value = stamp_of(take);
    sw_attribute stamp = {"stamp", SW_UINT64, 0, NULL, &value, sizeof value};
    struct variable variable;
    sw_attribute title = {"title", SW_UINT64, 0, NULL, &(uint64_t){TITLE}, sizeof value};
    (void)sw_set_attribute(writer, NULL, &stamp, NULL);
    if (take.titled)
        (void)sw_set_attribute(writer, NULL, &title, NULL);
    for (size_t number = 0; number < CROWD + (size_t)take.crowd; number++) {
        if (describe_variable(take, number, &variable))
            (void)put_share(writer, number, &variable,
                            number == FIELD                 ? &stamp
                            : number == HELD && take.titled ? &title
                                                            : NULL);
        if (number == LOCAL && take.id % 2)
            (void)sw_flush(writer, NULL);
    }
}

static struct take take_for(const struct history *past, const struct scene *scene, char act) {
    uint16_t crowd = act == 'S' ? CROWD_TO_SPILL : act == 'c' ? CROWD_TO_CUT : act == 'f' ? 2 : 0;
    return (struct take){.id = (uint16_t)past->events,
                         .ranks = (uint16_t)team_size(),
                         .crowd = crowd,
                         .first_row = next_row(past->takes, past->steps),
                         .large = act == 'L',
                         .joins = scene->joins || scene->segment_kib,
                         .titled = scene->segment_kib};
}

/* Only a rank that has run out of memory may not know it. */
static void check_first_row(struct player *self, sw_writer *writer, struct take take, bool ended) {
    struct variable joined;
    uint64_t row;
    uint64_t start;
    bool numbered = describe_variable(take, JOINED, &joined) && ended;
    sw_status status = sw_first_row(writer, joined.name, &row, NULL);
    if (!numbered || (status == SW_E_MEMORY && self->review)) {
        REQUIRE(status != SW_OK);
        return;
    }
    REQUIRE(sw_split(joined.rows, take.ranks, (uint64_t)team_rank(), &start, &(uint64_t){0},
                     NULL) == SW_OK);
    if (self->may_skip_rows && status == SW_OK && row > take.first_row + start)
        take.first_row = self->history.takes[self->history.steps - 1].first_row = row - start;
    self->may_skip_rows = false;
    REQUIRE(status == SW_OK && row == take.first_row + start);
}

static void note_ended(struct player *self, const struct scene *scene) {
    struct history *past = &self->history;
    uint64_t most_waiting = (uint64_t)scene->batch + scene->async;
    past->steps += past->ending;
    if (past->old.uuid)
        past->durable = 1;
    past->old.uuid = 0;
    if (syncs_at(scene, "step"))
        past->durable = past->steps;
    else
        past->waiting = past->waiting + past->ending < most_waiting ? past->waiting + past->ending
                                                                    : most_waiting;
    past->ending = 0;
    note(self);
}

/* No fault may strike it but a kill or a power cut. */
static void play_prologue(struct player *self, sw_writer *writer, const struct scene *scene) {
    sw_error error;
    if (self->history.steps > 0)
        return;
    memset(self->history.takes, 0, sizeof self->history.takes);
    note_ending(self, scene, PROLOGUE);
    for (int i = 0; i < PROLOGUE; i++) {
        MUST(sw_begin_step(writer, &error));
        MUST(sw_end_step(writer, &error));
    }
    note_ended(self, scene);
}

/* They reach across segments. */
static void set_trailing_attributes(sw_writer *writer) {
    static const uint64_t zeros[KIB];
    sw_attribute notes = {"notes", SW_UINT64, 1, (uint64_t[]){KIB}, zeros, sizeof zeros};
    (void)sw_set_attribute(writer, NULL, &notes, NULL);
}

static void play_step(struct player *self, sw_writer *writer, const struct scene *scene, char act) {
    struct history *past = &self->history;
    sw_error error;
    if (!succeeded(self, sw_begin_step(writer, &error), &error))
        return;
    REQUIRE(past->steps < MOST_STEPS && sw_writer_describe(writer)->step == past->steps);
    struct take take = past->takes[past->steps] = take_for(past, scene, act);
    past->ending = false;
    note(self);
    fill_step(writer, take);
    if (act == 'x') {
        (void)succeeded(self, sw_cancel_step(writer, NULL, &error), &error);
        check_first_row(self, writer, take, false);
        return;
    }
    note_ending(self, scene, 1);
    bool ended = succeeded(self, sw_end_step(writer, &error), &error);
    if (ended)
        note_ended(self, scene);
    check_first_row(self, writer, take, ended);
}

static void note_commit(struct player *self, bool synced) {
    self->history.waiting = 0;
    if (synced) {
        self->history.durable = self->history.steps;
        self->history.unsafe = false;
    }
    note(self);
}

static void play_close(struct player *self, sw_writer *writer, const struct scene *scene) {
    struct replaced *old = &self->history.old;
    sw_error error;
    /* It is no clean close if a step was tried and none has ended. */
    bool is_clean = !strpbrk(scene->acts, ".LfcSxp");
    old->may_be_gone |= is_clean;
    note(self);
    if (!succeeded(self, sw_writer_close(writer, &error), &error) || (old->uuid && !is_clean))
        return;
    /* A sync that failed spoils it too. */
    if (!self->review)
        old->uuid = 0;
    note_commit(self, !syncs_at(scene, "none") || scene->retains);
}

static void play_scene(struct player *self, const struct scene *scene) {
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
        if (*act == 'p')
            play_prologue(self, writer, scene);
        else if (*act == 't')
            set_trailing_attributes(writer);
        else if (*act != 'y')
            play_step(self, writer, scene, *act);
        else if (succeeded(self, sw_sync(writer, &error), &error))
            note_commit(self, true);
        self->history.unsafe |= syncs_at(scene, "none");
    }
    play_close(self, writer, scene);
}

void play(struct player *self, const struct scene *scene) {
    play_scene(self, scene);
    if (self->history.old.uuid) {
        team_share(0, &(char){0}, 1);
        settle_replacement(&self->history);
        note(self);
    }
}

struct history choose_dataset(uint64_t seed) {
    struct history history = NO_HISTORY;
    history.segment_kib = seed % 2 == 0 ? 0 : seed % 4 == 1 ? 4 : 64;
    return history;
}

struct scene improvise(struct dice *dice, const struct history *history) {
    static const char *const policies[] = {"none", "close", "close", "step"};
    static const char *const acts[] = {"",      "!",    ".",     "..y.!", "Lx.",  ".fL!",  "cccc",
                                       "ccyc!", "c.cc", "cccc!", "S.",    "xy.f", "..y.c!"};
    /* Crowds would make thousands of the smallest segments. */
    static const char *const small_acts[] = {"t",      "!",      "p..",  "p.....!", "..y.!",
                                             "p.x..f", "Lx....", "xy.f", "......!", "p...t"};
    struct scene scene = {.mode = SW_APPEND, .segment_kib = (int)history->segment_kib};
    scene.retains = scene.segment_kib && roll(dice, 4) > 0;
    scene.joins = roll(dice, 2) == 0;
    scene.sync = policies[roll(dice, LENGTH(policies))];
    scene.holds = roll(dice, 4) == 0;
    scene.async = roll(dice, 4) == 0;
    scene.direct = roll(dice, 2) == 0;
    scene.batch = roll(dice, 4) == 0 ? 2 : 0;
    scene.aggregators = 1 + (int)roll(dice, 3);
    scene.acts = scene.segment_kib == 4 ? small_acts[roll(dice, LENGTH(small_acts))]
                                        : acts[roll(dice, LENGTH(acts))];
    uint64_t choice = roll(dice, 12);
    uint64_t blanks = 0;
    while (blanks < history->steps && history->takes[blanks].ranks == 0)
        blanks++;
    if (choice == 0 || history->steps > blanks + 40)
        scene.mode = SW_REPLACE;
    uint64_t least = history->drop_limit + (history->drop_limit > 0);
    uint64_t most = history->steps - history->waiting;
    scene.restarts =
        scene.mode == SW_APPEND && least <= most && (choice < 5 || history->steps > blanks + 16);
    /* Most of the prologue stays, so that the end of its segment is crossed both ways. */
    if (least + 2 < blanks && blanks <= most)
        least = blanks - 2;
    scene.restart_at = scene.restarts ? least + roll(dice, most - least + 1) : 0;
    return scene;
}
