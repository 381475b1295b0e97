/* Kills a writer at a change to a file, again and again on one dataset, so that it also dies while
 * it recovers from the kill before.
 *
 *   test_kills KILLS COMMAND...    the command starts an actor, given by its absolute path
 *
 * With 0 KILLS it kills a job that replaces datasets, once at each change that rank 0 makes. */
#include <unistd.h>

#include "audit.h"
#include "job.h"
#include "play.h"
#include "seam.h"

#define KILLS_PER_DATASET 12

struct tally {
    uint64_t kills, opening, dropping, indexing, segmented, deleting;
};

static void count_kill(const struct history *history, struct tally *tally) {
    if (access(LAST_WORDS, F_OK) != 0)
        give_up("the job failed by itself; see the file \"stderr\"");
    struct blob words = load_file(LAST_WORDS);
    REQUIRE(words.size == sizeof(struct strike) && remove(LAST_WORDS) == 0);
    tally->kills++;
    tally->opening += history->dropping_to != NO_STEP;
    tally->dropping += history->dropping_to < history->steps;
    const struct strike *struck = (const struct strike *)words.data;
    bool in_index = strncmp(struck->file, "names", 5) == 0;
    tally->indexing += in_index;
    tally->segmented += history->segment_kib > 0;
    tally->deleting += history->segment_kib > 0 && history->dropping_to == NO_STEP && !in_index &&
                       strcmp(struck->call, "unlink") == 0;
    free(words.data);
}

static void append_and_verify(struct history *past) {
    struct player player = {.history = *past};
    sw_reader *reader;
    sw_error error;
    int kib = (int)past->segment_kib;
    play(&player, &(struct scene){SW_APPEND, .segment_kib = kib, .retains = kib > 0, .joins = true,
                                  .acts = kib ? "...." : "."});
    *past = player.history;
    audit_dataset(past);
    if (kib)
        audit_tidiness(past, kib);
    MUST(sw_reader_open(DATASET, NULL, &reader, &error));
    MUST(sw_verify_files(reader, NULL, NULL, &error));
    sw_reader_close(reader);
}

static void kill_replacements(char **command, struct tally *tally) {
    struct cue cue = {NO_HISTORY, .scenes = REPLACEMENT_SCENES, .script = REPLACEMENTS};
    for (cue.kill_at = 1;; cue.kill_at++) {
        struct history past;
        begin_trial("kill at change %" PRIu64 " of the replacements", cue.kill_at);
        remove_dataset();
        if (run_actor(command, &cue, &past))
            return;
        count_kill(&past, tally);
        audit_dataset(&past);
        append_and_verify(&past);
    }
}

int main(int argc, char **argv) {
    uint64_t wanted = number_argument(argc, argv, 1);
    struct history past = NO_HISTORY;
    struct tally tally = {0};
    enter_workroom();
    if (wanted == 0)
        kill_replacements(argv + 2, &tally);
    for (uint64_t seed = 0; tally.kills < wanted; seed++) {
        struct dice dice = {~seed, 0};
        begin_trial("kill with seed %" PRIu64, seed);
        if (seed % KILLS_PER_DATASET == 0) {
            remove_dataset();
            past = choose_dataset(seed / KILLS_PER_DATASET + 1);
        }
        struct cue cue = {.past = past, .seed = seed, .scenes = 20};
        cue.victim = roll(&dice, 2) ? 0 : roll(&dice, 64);
        cue.kill_at = 1 + roll(&dice, roll(&dice, 3) ? 120 + (past.segment_kib ? 400 : 0) : 20);
        if (!run_actor(argv + 2, &cue, &past))
            count_kill(&past, &tally);
        audit_dataset(&past);
        if (roll(&dice, 3) == 0 || (seed + 1) % KILLS_PER_DATASET == 0 || tally.kills == wanted)
            append_and_verify(&past);
    }
    printf("kills: %" PRIu64 ", in open and recovery: %" PRIu64 " (dropping steps: %" PRIu64
           "), at a file of the name index: %" PRIu64 ", with segments: %" PRIu64
           " (deleting one: %" PRIu64 ")\n",
           tally.kills, tally.opening, tally.dropping, tally.indexing, tally.segmented,
           tally.deleting);
    leave_workroom();
    return 0;
}
