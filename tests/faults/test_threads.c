/* Threads share one reader, and refresh it, while a writer adds steps and merges the name index.
 * It means most under ThreadSanitizer.
 *
 *   test_threads ROUNDS */
#include <pthread.h>

#include "audit.h"
#include "play.h"

#define READERS 4

static const struct scene live = {
    .mode = SW_APPEND, .async = true, .sync = "none", .acts = ".cLc.cfc..cL.c"};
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

static pthread_t threads[READERS];
static sw_reader *shared;

static void start_readers(const struct history *history) {
    sw_error error;
    if (shared || !history->exists)
        return;
    MUST(sw_reader_open(DATASET, NULL, &shared, &error));
    for (size_t i = 0; i < READERS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, follow, shared) == 0);
}

int main(int argc, char **argv) {
    uint64_t rounds = number_argument(argc, argv, 1);
    struct player rehearsal = {.history = NO_HISTORY};
    enter_workroom();
    play(&rehearsal, &live);
    foreseen = rehearsal.history;
    for (uint64_t round = 0; round < rounds; round++) {
        begin_trial("round %" PRIu64, round);
        remove_dataset();
        play(&(struct player){.history = NO_HISTORY, .record = start_readers}, &live);
        for (size_t i = 0; i < READERS; i++)
            REQUIRE(pthread_join(threads[i], NULL) == 0);
        sw_reader_close(shared);
        shared = NULL;
    }
    printf("rounds of %d threads following a writer: %" PRIu64 "\n", READERS, rounds);
    leave_workroom();
    return 0;
}
