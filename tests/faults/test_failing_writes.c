/* Fails call N of a writer, for every N, in every way and on every rank in turn.
 *
 *   test_failing_writes TRIES [PLOT,...]
 *
 * It tries at most TRIES values of N for each plot, way and rank; 0 means all of them. */
#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "audit.h"
#include "play.h"
#include "seam.h"
#include "team.h"

struct plot {
    const char *name;
    struct scene before, during;
};

static const struct plot plots[] = {
    {"create", {0}, {.mode = SW_CREATE, .acts = ".Lyx."}},
    {"hold", {0}, {.holds = true, .sync = "step", .acts = "L."}},
    {"recover", {.acts = ".y.f!"}, {.mode = SW_APPEND, .acts = "."}},
    {"replace", {.acts = ".f"}, {.mode = SW_REPLACE, .sync = "none", .acts = "."}},
    {"rewind",
     {.acts = ".cc.", .aggregators = 3},
     {.mode = SW_APPEND, .restarts = true, .restart_at = 2, .acts = ".."}},
    {"merge", {.acts = "ccc"}, {.mode = SW_APPEND, .acts = "c."}},
    {"async", {0}, {.async = true, .direct = true, .acts = ".L.y."}},
    {"batch", {0}, {.batch = 2, .acts = ".x.L."}},
    {"spill", {0}, {.acts = "S."}},
    {"join",
     {.joins = true, .acts = ".f"},
     {.mode = SW_APPEND, .joins = true, .batch = 1, .acts = ".x.."}},
    {"roll", {.segment_kib = 8, .acts = ".."}, {.segment_kib = 4, .batch = 1, .acts = "..x.y"}},
    {"retain",
     {.segment_kib = 4, .acts = "p.f!"},
     {.mode = SW_APPEND, .segment_kib = 4, .retains = true, .acts = "...."}},
    {"retake",
     {.segment_kib = 4, .retains = true, .aggregators = 3, .acts = "p...."},
     {.mode = SW_APPEND,
      .segment_kib = 4,
      .retains = true,
      .async = true,
      .restarts = true,
      .restart_at = PROLOGUE + 2,
      .acts = "..."}},
    {"forget",
     {.segment_kib = 64, .acts = "cc."},
     {.mode = SW_APPEND, .segment_kib = 64, .retains = true, .acts = "L.."}},
};

static const struct {
    const char *name;
    sw_status status; /* SW_OK: the caller must not notice */
    int os_errno;
} ways[] = {
    [NO_SPACE] = {"ENOSPC", SW_E_IO, ENOSPC},    [IO_ERROR] = {"EIO", SW_E_IO, EIO},
    [INTERRUPTION] = {"EINTR", SW_OK, 0},        [SHORT_TRANSFER] = {"short transfer", SW_OK, 0},
    [NO_MEMORY] = {"no memory", SW_E_MEMORY, 0}, [NO_LOCKS] = {"no locks", SW_OK, 0},
};

static fault_kind way;
static int victim;
static uint64_t failures, trials;

static void review(sw_status status, const sw_error *error) {
    sw_error own = status == SW_OK ? (sw_error){0} : *error;
    sw_error roots = own;
    team_share(0, &roots, sizeof roots);
    if (status != roots.status || own.os_errno != roots.os_errno || own.rank != roots.rank ||
        strcmp(own.message, roots.message) != 0)
        give_up("rank %d got \"%s\", but rank 0 \"%s\"", team_rank(), own.message, roots.message);
    if (status == SW_OK)
        return;
    failures++;
    if (status != ways[way].status || (status == SW_E_IO && own.os_errno != ways[way].os_errno) ||
        own.rank != (team_size() > 1 ? victim : -1) ||
        !(strstr(own.message, DATASET) || strstr(own.message, "communicator")))
        give_up("the error does not tell what happened: %d, rank %d, %s", status, own.rank,
                own.message);
}

/* The name index can be made again, and a direct write can go through the cache instead. */
static bool must_be_reported(const struct strike *struck) {
    bool loses_data = strcmp(struck->call, "sync") == 0 || strcmp(struck->call, "pwrite") == 0;
    return loses_data && ways[way].status != SW_OK && strncmp(struck->file, "names", 5) != 0 &&
           strncmp(struck->file, "scratch", 7) != 0 && strcmp(struck->file, "direct") != 0;
}

static void audit_together(struct history *history) {
    if (team_rank() == 0)
        audit_dataset(history);
    team_share(0, history, sizeof *history);
}

/* Returns how many calls could have gone wrong. */
static uint64_t try_fault(const struct plot *plot, const struct snapshot *start,
                          struct history past, struct fault fault) {
    begin_trial("%s: %s at call %" PRIu64 "%s on rank %d", plot->name, ways[way].name, fault.at,
                fault.lasting ? " and after" : "", victim);
    if (team_rank() == 0 && start->count > 0)
        restore_snapshot(start);
    else if (team_rank() == 0)
        remove_dataset();
    size_t allocations = live_allocations();
    struct player player = {.history = past, .review = review};
    failures = 0;
    if (team_rank() == victim)
        arm(fault);
    play(&player, &plot->during);
    struct strike struck = disarm();
    team_share(victim, &struck, sizeof struck);
    REQUIRE(live_allocations() == allocations && open_descriptors() == 0);
    /* One fault can spoil a cancelled step without anybody being the worse for it. */
    if (failures == 0 && must_be_reported(&struck) && !strchr(plot->during.acts, 'x'))
        give_up("a failed %s of %s went unreported", struck.call, struck.file);
    audit_together(&player.history);
    player.review = NULL;
    struct scene after = {.mode = SW_APPEND, .joins = true, .acts = "."};
    if (plot->during.retains)
        after = (struct scene){SW_APPEND, .segment_kib = plot->during.segment_kib, .retains = true,
                               .acts = "..."};
    play(&player, &after);
    audit_together(&player.history);
    if (after.retains && team_rank() == 0)
        audit_tidiness(&player.history, after.segment_kib);
    trials += struck.call[0] != 0;
    return struck.calls;
}

static void try_way(const struct plot *plot, const struct snapshot *start,
                    const struct history *past, uint64_t tries) {
    uint64_t calls = try_fault(plot, start, *past, (struct fault){.kind = way});
    uint64_t stride = tries && calls > tries ? (calls + tries - 1) / tries : 1;
    /* A fault that nobody may notice can strike all calls in one trial. */
    if (calls > 0 && ways[way].status == SW_OK) {
        (void)try_fault(plot, start, *past, (struct fault){way, 1, true});
        return;
    }
    for (uint64_t at = 1 + mix(trials, calls) % stride; at <= calls; at += stride) {
        (void)try_fault(plot, start, *past, (struct fault){way, at, false});
        (void)try_fault(plot, start, *past, (struct fault){way, at, true});
    }
}

static void try_plot(const struct plot *plot, uint64_t tries) {
    struct player player = {.history = NO_HISTORY};
    struct snapshot start = {0};
    begin_trial("%s: setting the scene", plot->name);
    if (team_rank() == 0)
        remove_dataset();
    if (plot->before.acts)
        play(&player, &plot->before);
    if (plot->before.acts && team_rank() == 0)
        take_snapshot(&start);
    /* Of four ranks on two shards: the root, the other aggregator, and a plain rank. */
    for (victim = 0; victim < team_size(); victim += victim ? 1 : 2)
        for (way = 0; way < LENGTH(ways); way++)
            try_way(plot, &start, &player.history, tries);
    free_snapshot(&start);
}

int main(int argc, char **argv) {
    char workroom[PATH_MAX] = "";
    uint64_t tries = number_argument(argc, argv, 1);
    team_start();
    if (team_rank() == 0) {
        enter_workroom();
        REQUIRE(getcwd(workroom, sizeof workroom));
    }
    team_share(0, workroom, sizeof workroom);
    REQUIRE(chdir(workroom) == 0);
    for (size_t i = 0; i < LENGTH(plots); i++)
        if (argc == 2 || strstr(argv[2], plots[i].name))
            try_plot(&plots[i], tries);
    if (team_rank() == 0) {
        printf("failing writes, ranks: %d, trials: %" PRIu64 "\n", team_size(), trials);
        leave_workroom();
    }
    team_stop();
    return 0;
}
