/* Tapes a job, and then cuts the power at many points of it; disk.h says what that does.
 *
 *   test_power_loss JOBS CUTS COMMAND...    the command starts an actor, by its absolute path
 *
 * With 0 JOBS it tapes one that replaces datasets, and cuts it CUTS times after each change. */
#include "audit.h"
#include "disk.h"
#include "job.h"
#include "play.h"

#define CREATION 20 /* changes */

static uint64_t safe_steps, first_damaged, intact_end;

static void excuse(const sw_error *error, uint64_t step, const char *name) {
    (void)name;
    if (error->status != SW_E_CORRUPT || step < safe_steps)
        give_up("with %" PRIu64 " steps synced: %s", safe_steps, error->message);
    first_damaged = step < first_damaged ? step : first_damaged;
}

static void audit_remains(const struct history *past) {
    struct auditor auditor = {.takes = past->takes, .excuse = excuse};
    sw_error error;
    sw_status status = sw_reader_open(DATASET, NULL, &auditor.reader, &error);
    if (safe_steps == 0 && (status == SW_E_NO_DATASET || (status == SW_E_CORRUPT && past->unsafe)))
        return;
    MUST(status);
    uint64_t steps = sw_step_count(auditor.reader);
    /* A drop has synced the steps that it keeps. */
    uint64_t synced = check_first_step(past, sw_first_step(auditor.reader));
    safe_steps = synced > safe_steps ? synced : safe_steps;
    REQUIRE(safe_steps <= steps && steps <= past->steps + past->ending);
    (void)audit_all(&auditor);
    for (intact_end = steps; intact_end > safe_steps && !audit_step(&auditor, intact_end - 1);)
        intact_end--;
    sw_reader_close(auditor.reader);
}

static sw_status recover(int segment_kib, bool restarts, uint64_t *steps, sw_error *error) {
    char params[128] = "{";
    sw_writer *writer;
    if (segment_kib)
        print_to(params + 1, 64, "\"max_shard_size\": \"%dKiB\", ", segment_kib);
    if (restarts)
        print_to(strchr(params, 0), 32, "\"restart_at\": %" PRIu64 ", ", safe_steps);
    print_to(strchr(params, 0), 32, "\"sync\": \"none\"}");
    sw_options options = {SW_SIZED(sw_options), .params = params};
    sw_status status = sw_writer_open(DATASET, SW_APPEND, &options, &writer, error);
    if (status != SW_OK)
        return status;
    *steps = sw_writer_describe(writer)->step;
    return sw_writer_close(writer, error);
}

static void try_cut(const struct disk *disk, size_t changes, int kib, struct dice *dice) {
    struct player player = {.history = cut_power(disk, changes, dice)};
    struct history *past = &player.history;
    settle_replacement(past);
    uint64_t steps = 0;
    sw_error error;
    safe_steps = past->dropping_to < past->durable ? past->dropping_to : past->durable;
    first_damaged = NO_STEP;
    intact_end = 0;
    audit_remains(past);
    sw_status status = recover(kib, false, &steps, &error);
    /* A writer that never syncs may leave no header... */
    if (past->unsafe && safe_steps == 0 && (status == SW_E_EXISTS || status == SW_E_CORRUPT)) {
        remove_dataset();
        status = SW_OK;
    }
    /* ...and it vouches for steps that the disk may not have. */
    REQUIRE(status == SW_OK ? steps == intact_end || past->unsafe
                            : status == SW_E_CORRUPT && past->unsafe);
    /* Damaged steps before an intact one stay, until they are taken back. */
    if (status != SW_OK || first_damaged < steps)
        status = recover(kib, true, &steps, &error);
    MUST(status);
    REQUIRE(safe_steps <= steps && steps <= past->steps + past->ending);
    player.may_skip_rows = first_damaged != NO_STEP;
    past->steps = steps;
    settle(past, steps);
    play(&player, &(struct scene){SW_APPEND, .sync = "none", .segment_kib = kib, .retains = kib > 0,
                                  .joins = true, .acts = kib ? "...." : ".f"});
    audit_dataset(past);
    if (kib)
        audit_tidiness(past, kib);
}

/* Fails if the library has changed a file by some call that the seam does not tape. */
static void check_tape_is_complete(const struct disk *disk) {
    struct snapshot real;
    struct snapshot replayed;
    take_snapshot(&real);
    (void)cut_power(disk, disk->count, NULL);
    take_snapshot(&replayed);
    REQUIRE(real.count == replayed.count);
    for (size_t i = 0; i < real.count; i++) {
        REQUIRE(real.files[i].size == replayed.files[i].size);
        REQUIRE(memcmp(real.files[i].data, replayed.files[i].data, real.files[i].size) == 0);
    }
    free_snapshot(&real);
    free_snapshot(&replayed);
}

static void tape_job(char **command, const struct cue *cue, struct disk *disk) {
    begin_trial("taping job %" PRIu64, cue->seed);
    remove_dataset();
    save_file(TAPE, NULL, 0);
    REQUIRE(run_actor(command, cue, &(struct history){0}));
    load_disk(disk);
    check_tape_is_complete(disk);
}

static void cut_replacements(char **command, uint64_t cuts) {
    struct disk disk;
    tape_job(command,
             &(struct cue){NO_HISTORY, .scenes = REPLACEMENT_SCENES, .script = REPLACEMENTS},
             &disk);
    for (size_t changes = 1; changes <= disk.count; changes++)
        for (uint64_t cut = 0; cut < cuts; cut++) {
            begin_trial("power cut %" PRIu64 " after change %zu of the replacements", cut, changes);
            try_cut(&disk, changes, 0, &(struct dice){mix(changes, cut), 0});
        }
    printf("power cuts: %" PRIu64 ", after changes: %zu\n", disk.count * cuts, disk.count);
    free_disk(&disk);
}

static void cut_job(char **command, uint64_t seed, uint64_t cuts) {
    struct disk disk;
    struct cue cue = {choose_dataset(seed), seed, .scenes = 4,
                      .script = seed < 2 ? SYNCS : IMPROVISED};
    tape_job(command, &cue, &disk);
    for (uint64_t cut = 0; cut < cuts; cut++) {
        struct dice dice = {mix(seed, cut), 0};
        begin_trial("power cut %" PRIu64 " in job %" PRIu64, cut, seed);
        /* Creation is short, and has more to go wrong than its share. */
        size_t span = roll(&dice, 5) == 0 && disk.count > CREATION ? CREATION : disk.count;
        try_cut(&disk, 1 + roll(&dice, span), (int)cue.past.segment_kib, &dice);
    }
    free_disk(&disk);
}

int main(int argc, char **argv) {
    uint64_t jobs = number_argument(argc, argv, 1);
    uint64_t cuts = number_argument(argc, argv, 2);
    enter_workroom();
    for (uint64_t seed = 0; seed < jobs; seed++)
        cut_job(argv + 3, seed, cuts);
    if (jobs > 0)
        printf("power cuts: %" PRIu64 ", in jobs: %" PRIu64 "\n", jobs * cuts, jobs);
    else
        cut_replacements(argv + 3, cuts);
    leave_workroom();
    return 0;
}
