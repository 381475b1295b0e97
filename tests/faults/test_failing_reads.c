/* Fails call N of a reader, for every N: it gives right values or that error, leaks nothing, and is
 * none the worse once the fault has passed.
 *
 *   test_failing_reads STRIDE    tries one N in STRIDE */
#include <errno.h>

#include "audit.h"
#include "play.h"
#include "seam.h"

static fault_kind way;

static void excuse(const sw_error *error, uint64_t step, const char *name) {
    (void)step, (void)name;
    bool expected =
        way == NO_MEMORY ? error->status == SW_E_MEMORY : way == IO_ERROR && error->os_errno == EIO;
    if (!expected || !strstr(error->message, DATASET))
        give_up("the error does not tell what happened: %d, %s", error->status, error->message);
}

static void allow(sw_status status, const sw_error *error) {
    if (status != SW_OK)
        excuse(error, NO_STEP, NULL);
}

static void read_everything(const struct auditor *auditor, uint64_t steps) {
    sw_dataset_info info = {SW_SIZED(sw_dataset_info)};
    sw_error error;
    char *params = NULL;
    allow(sw_refresh(auditor->reader, &error), &error);
    REQUIRE(sw_step_count(auditor->reader) == steps);
    (void)audit_all(auditor);
    allow(sw_reader_describe(auditor->reader, &info, &params, &error), &error);
    free(params);
    allow(sw_verify(auditor->reader, 0, steps, NULL, NULL, &error), &error);
    allow(sw_verify_files(auditor->reader, NULL, NULL, &error), &error);
}

static uint64_t try_fault(const struct history *past, bool salvage, struct fault fault) {
    begin_trial("reading%s, with fault %d at call %" PRIu64 "%s", salvage ? " to salvage" : "", way,
                fault.at, fault.lasting ? " and after" : "");
    size_t allocations = live_allocations();
    struct auditor auditor = {.takes = past->takes, .excuse = excuse};
    sw_options options = {SW_SIZED(sw_options), .salvage = salvage,
                          .params = "{\"read_threads\": 1}"};
    sw_error error;
    arm(fault);
    allow(sw_reader_open(DATASET, &options, &auditor.reader, &error), &error);
    if (auditor.reader)
        read_everything(&auditor, past->steps);
    uint64_t calls = disarm().calls;
    auditor.excuse = NULL;
    if (auditor.reader)
        (void)audit_all(&auditor);
    sw_reader_close(auditor.reader);
    REQUIRE(live_allocations() == allocations && open_descriptors() == 0);
    return calls;
}

static uint64_t try_way(const struct history *past, bool salvage, uint64_t stride) {
    uint64_t calls = try_fault(past, salvage, (struct fault){.kind = way});
    uint64_t trials = 0;
    REQUIRE(calls > 0);
    for (uint64_t at = 1; at <= calls; at += stride, trials += 2) {
        (void)try_fault(past, salvage, (struct fault){way, at, false});
        (void)try_fault(past, salvage, (struct fault){way, at, true});
    }
    return trials;
}

static uint64_t try_reindexing(struct history *past, uint64_t stride) {
    for (uint64_t at = 1, trials = 0;; at += stride, trials++) {
        sw_error error;
        size_t allocations = live_allocations();
        begin_trial("reindexing, with fault %d at call %" PRIu64, way, at);
        arm((struct fault){way, at, false});
        allow(sw_reindex(DATASET, &error), &error);
        if (!disarm().call[0])
            return trials;
        REQUIRE(live_allocations() == allocations && open_descriptors() == 0);
        audit_dataset(past);
    }
}

int main(int argc, char **argv) {
    static const struct scene scenes[] = {
        {.acts = ".Lf"}, {.acts = "cf.!"}, {.acts = "p.f..", .segment_kib = 4, .retains = true}};
    uint64_t stride = number_argument(argc, argv, 1);
    uint64_t trials = 0;
    enter_workroom();
    for (size_t i = 0; i < LENGTH(scenes); i++) {
        struct player player = {.history = NO_HISTORY};
        play(&player, &scenes[i]);
        for (way = IO_ERROR; way <= NO_LOCKS; way++)
            trials += try_way(&player.history, false, stride);
        for (way = IO_ERROR; way <= NO_MEMORY && i != 1; way++)
            trials +=
                try_way(&player.history, true, stride) + try_reindexing(&player.history, stride);
    }
    printf("failing reads, trials: %" PRIu64 "\n", trials);
    leave_workroom();
    return 0;
}
