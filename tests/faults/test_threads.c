/* Threads share one reader, and refresh it, while a writer adds steps and merges the name index,
 * or drops old steps. It means most under ThreadSanitizer.
 *
 *   test_threads ROUNDS */
#include <pthread.h>
#include <unistd.h>

#include "audit.h"
#include "play.h"

#define READERS 4

static const struct scene keeping = {
    .mode = SW_APPEND, .async = true, .sync = "none", .acts = ".cLc.cfc..cL.c"};
static const struct scene dropping = {
    .mode = SW_APPEND, .segment_kib = 16, .retains = true, .acts = "..c..f...c.....f....L........"};
static struct history foreseen;

static void *follow(void *reader) {
    struct auditor auditor = {.reader = reader, .takes = foreseen.takes};
    sw_error error;
    for (uint64_t step = 0; step < foreseen.steps; step++) {
        MUST(sw_wait_step(reader, step, 100, &error));
        MUST(sw_refresh(reader, &error));
        REQUIRE(audit_step(&auditor, step));
        MUST(sw_verify(reader, step, 1, NULL, NULL, &error));

        /* Other threads move the reader on, so only a name of one step has a known answer. */
        struct variable variable;
        sw_array *array;
        if (!describe_variable(foreseen.takes[step], CROWD, &variable))
            continue;
        MUST(sw_array_open(reader, SW_NEWEST, variable.name, &array, &error));
        REQUIRE(sw_array_describe(array)->step == step);
        sw_array_close(array);
        MUST(sw_verify_files(reader, NULL, NULL, &error));
    }
    (void)audit_all(&auditor);
    return NULL;
}

static void excuse_drop(const sw_error *error, uint64_t step, const char *name) {
    (void)step, (void)name;
    if (error->status != SW_E_DROPPED)
        give_up("a read failed: %s", error->message);
}

static void allow_drop(sw_status status, const sw_error *error) {
    if (status != SW_OK)
        excuse_drop(error, NO_STEP, NULL);
}

static void find_first_row(sw_reader *reader, uint64_t step) {
    sw_series *series;
    sw_error error;
    uint64_t position;
    uint64_t found = step;
    sw_status status = sw_series_open(reader, "joined", &series, &error);
    if (status == SW_OK) {
        status = sw_series_find_row(series, foreseen.takes[step].first_row, &position, &error);
        if (status == SW_OK)
            status = sw_series_step(series, position, &found, &error);
        sw_series_close(series);
    }
    allow_drop(status, &error);
    REQUIRE(found == step && (status == SW_OK || step < sw_first_step(reader)));
}

/* It stays at the oldest step, which is the next to go. */
static void *race_drops(void *reader) {
    struct auditor auditor = {.reader = reader, .takes = foreseen.takes, .excuse = excuse_drop};
    sw_error error;
    allow_drop(sw_wait_step(reader, 0, 100, &error), &error);
    for (uint64_t step = 0; step < foreseen.drop_limit; step = sw_first_step(reader)) {
        REQUIRE(usleep(200) == 0);
        MUST(sw_refresh(reader, &error));
        if (step >= sw_step_count(reader))
            continue;
        REQUIRE(audit_step(&auditor, step) || step < sw_first_step(reader));
        find_first_row(reader, step);
        MUST(sw_verify(reader, step, 1, NULL, NULL, &error));
        MUST(sw_verify_files(reader, NULL, NULL, &error));
    }
    return NULL;
}

static pthread_t threads[READERS];
static sw_reader *shared;

static void start_readers(const struct history *history) {
    sw_error error;
    if (shared || !history->exists)
        return;
    MUST(sw_reader_open(DATASET, NULL, &shared, &error));
    for (size_t i = 0; i < READERS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, foreseen.drop_limit ? race_drops : follow,
                               shared) == 0);
}

static void play_rounds(const struct scene *scene, uint64_t rounds) {
    struct player rehearsal = {.history = NO_HISTORY};
    remove_dataset();
    play(&rehearsal, scene);
    foreseen = rehearsal.history;
    for (uint64_t round = 0; round < rounds; round++) {
        begin_trial("round %" PRIu64 " of \"%s\"", round, scene->acts);
        remove_dataset();
        play(&(struct player){.history = NO_HISTORY, .record = start_readers}, scene);
        for (size_t i = 0; i < READERS; i++)
            REQUIRE(pthread_join(threads[i], NULL) == 0);
        sw_reader_close(shared);
        shared = NULL;
    }
}

int main(int argc, char **argv) {
    uint64_t rounds = number_argument(argc, argv, 1);
    enter_workroom();
    play_rounds(&keeping, rounds);
    play_rounds(&dropping, rounds);
    printf("rounds of %d threads following a writer: %" PRIu64 "\n", READERS, 2 * rounds);
    leave_workroom();
    return 0;
}
