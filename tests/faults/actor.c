/* The job that test_kills kills and test_power_loss tapes; see job.h. */
#include <fcntl.h>
#include <unistd.h>

#include "job.h"
#include "play.h"
#include "seam.h"
#include "tape.h"
#include "team.h"

/* Each sync here must reach what the writer before it left unsynced. */
static const struct scene script[] = {
    {.sync = "none", .aggregators = 3, .acts = ""},
    {.mode = SW_APPEND, .sync = "none", .aggregators = 3, .acts = "..!"},
    {.mode = SW_APPEND, .sync = "none", .aggregators = 1, .acts = "y..."},
    {.mode = SW_REPLACE, .sync = "none", .acts = "."},
};

static const struct scene segmented_script[LENGTH(script)] = {
    {.segment_kib = 4, .acts = "."},
    {.mode = SW_APPEND, .segment_kib = 4, .sync = "none", .acts = "t"},
    {.mode = SW_APPEND, .segment_kib = 4, .acts = "y"},
    {.mode = SW_APPEND, .segment_kib = 4, .retains = true, .acts = "y..."},
};

static const struct scene replacements[REPLACEMENT_SCENES] = {
    {.aggregators = 3, .acts = ".f"},
    {.acts = "x"},
    {.acts = "yL."},
    {.segment_kib = 4, .async = true, .batch = 2, .acts = "x.y.!"},
    {.aggregators = 1, .acts = "!"},
    {.sync = "none", .holds = true, .acts = "."},
    {.acts = "t"},
};

static int progress;

/* With calls that the seam leaves alone. */
static void record(const struct history *history) {
    off_t page = (off_t)PAGE * team_rank();
    REQUIRE(lseek(progress, page, SEEK_SET) == page);
    REQUIRE(write(progress, history, sizeof *history) == sizeof *history);
    tape((struct event){.kind = PROMISED, .size = sizeof *history}, history);
}

int main(void) {
    struct cue cue;
    struct blob given = load_file(CUE);
    REQUIRE(given.size == sizeof cue);
    memcpy(&cue, given.data, sizeof cue);
    free(given.data);
    team_start();
    begin_trial("the job with seed %" PRIu64, cue.seed);
    progress = open(PROGRESS, O_WRONLY | O_CLOEXEC);
    REQUIRE(progress >= 0);
    if (cue.kill_at == 0)
        start_tape();
    else if (cue.victim % (uint64_t)team_size() == (uint64_t)team_rank())
        arm((struct fault){KILL, cue.kill_at, false});
    struct dice dice = {cue.seed, 0};
    struct player player = {.history = cue.past, .record = record};
    for (uint64_t i = 0; i < cue.scenes; i++) {
        const struct scene *scripted = cue.past.segment_kib ? segmented_script : script;
        struct scene scene = cue.script == IMPROVISED ? improvise(&dice, &player.history)
                             : cue.script == SYNCS    ? scripted[i % LENGTH(script)]
                                                      : replacements[i % LENGTH(replacements)];
        play(&player, &scene);
    }
    team_stop();
    return 0;
}
