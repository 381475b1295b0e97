/* Flips a bit in one of a dataset's files, cuts it short or removes it.
 *
 *   test_damage TRIALS */
#include <unistd.h>

#include "audit.h"
#include "play.h"

enum harm {
    FLIPPED,
    CUT,
    GONE
};

struct wound {
    const char *file;
    enum harm harm;
    size_t offset;
};

static struct wound dealt;

static bool is_in(const char *kind) {
    return strncmp(dealt.file, kind, strlen(kind)) == 0;
}

static void require_mention(const sw_error *error, const char *words) {
    if (error->status != SW_E_CORRUPT || !strstr(error->message, words))
        give_up("this should be damage, and mention %s: %d, %s", words, error->status,
                error->message);
}

static void excuse(const sw_error *error, uint64_t step, const char *name) {
    char words[64];
    print_to(words, sizeof words, "\"%s\"", dealt.file);
    require_mention(error, words);
    print_to(words, sizeof words, "step %" PRIu64, step);
    require_mention(error, step == NO_STEP ? "" : words);
    print_to(words, sizeof words, "\"%.12s", name ? name : "");
    require_mention(error, words);
}

/* Nothing but verification may stumble over what is kept twice or can be made again. */
static void excuse_unless_spare(const sw_error *error, uint64_t step, const char *name) {
    if (is_in("names") || is_in("header"))
        give_up("a read failed: %s", error->message);
    excuse(error, step, name);
}

static bool mark(void *steps, const sw_damage *damage) {
    excuse(damage->error, damage->step_count ? damage->first_step : NO_STEP, damage->variable);
    for (uint64_t i = 0; i < damage->step_count; i++)
        *(uint64_t *)steps |= (uint64_t)1 << (damage->first_step + i);
    return true;
}

/* A dataset is whole without a name index. */
static bool is_harmless(void) {
    return dealt.harm == GONE && strcmp(dealt.file, "names") == 0;
}

/* Returns a bit for each step that cannot be read. */
static uint64_t check_reader(const struct history *past) {
    struct auditor auditor = {.takes = past->takes, .excuse = excuse_unless_spare};
    sw_error error;
    if (sw_reader_open(DATASET, NULL, &auditor.reader, &error) != SW_OK) {
        excuse(&error, NO_STEP, NULL);
        REQUIRE(dealt.harm != FLIPPED && (is_in("header") || is_in("steps")));
        return UINT64_MAX;
    }
    uint64_t steps = sw_step_count(auditor.reader);
    /* Past the last sync of an unclosed dataset, a bad last entry is what a kill leaves. */
    bool lost_tail = is_in("steps") && past->durable <= steps && steps < past->steps;
    REQUIRE(steps == past->steps || lost_tail);
    uint64_t unread = audit_all(&auditor);
    REQUIRE(dealt.harm != FLIPPED || __builtin_popcountll(unread) <= 1);
    uint64_t reported = 0;
    sw_status in_steps = sw_verify(auditor.reader, 0, steps, mark, &reported, &error);
    sw_status in_files = sw_verify_files(auditor.reader, mark, &reported, &error);
    REQUIRE(reported == unread);
    REQUIRE(in_steps == SW_E_CORRUPT || in_files == SW_E_CORRUPT || lost_tail || is_harmless());
    sw_reader_close(auditor.reader);
    return unread | UINT64_MAX << steps;
}

static void check_salvage(const struct history *past, uint64_t unread) {
    struct auditor auditor = {.takes = past->takes, .excuse = excuse};
    sw_options options = {SW_SIZED(sw_options), .salvage = true};
    sw_error error;
    if (sw_reader_open(DATASET, &options, &auditor.reader, &error) != SW_OK) {
        excuse(&error, NO_STEP, NULL);
        REQUIRE(is_in("catalog") && dealt.harm == GONE);
        return;
    }
    REQUIRE(sw_step_count(auditor.reader) == past->steps);
    uint64_t lost = audit_all(&auditor);
    REQUIRE(lost ==
            (is_in("header") || is_in("steps") ? 0 : unread & ~(UINT64_MAX << past->steps)));
    sw_reader_close(auditor.reader);
}

/* It may refuse, and may drop what was never synced if it says so, but it spoils no other step. */
static void check_append(const struct history *past, uint64_t unread) {
    sw_options options = {SW_SIZED(sw_options), .params = "{\"sync\": \"none\"}"};
    struct auditor auditor = {.takes = past->takes};
    sw_writer *writer;
    sw_error error;
    if (sw_writer_open(DATASET, SW_APPEND, &options, &writer, &error) != SW_OK) {
        excuse(&error, NO_STEP, NULL);
        check_salvage(past, unread);
        return;
    }
    sw_writer_info info = *sw_writer_describe(writer);
    REQUIRE(info.step >= past->durable);
    REQUIRE(info.step + info.discarded_steps == past->steps ||
            (is_in("steps") && dealt.harm != FLIPPED));
    MUST(sw_writer_close(writer, &error));
    MUST(sw_reader_open(DATASET, NULL, &auditor.reader, &error));
    for (uint64_t step = 0; step < info.step; step++)
        REQUIRE(unread >> step & 1 || audit_step(&auditor, step));
    sw_reader_close(auditor.reader);
}

static void deal_wound(const struct snapshot *whole, struct dice *dice) {
    size_t index = roll(dice, whole->count);
    struct blob file = whole->files[index];
    uint64_t choice = roll(dice, 40);
    dealt = (struct wound){whole->names[index], choice == 0 ? GONE : choice < 9 ? CUT : FLIPPED, 0};
    dealt.offset = choice == 1 ? 0 : roll(dice, file.size);
    char bit = (char)(1 << roll(dice, 8));
    restore_snapshot(whole);
    file.data[dealt.offset] = (char)(file.data[dealt.offset] ^ bit);
    save_in_dataset(dealt.file, file.data, dealt.harm == CUT ? dealt.offset : file.size);
    file.data[dealt.offset] = (char)(file.data[dealt.offset] ^ bit);
    if (dealt.harm == GONE)
        remove_from_dataset(dealt.file);
}

/* As an interrupted copy leaves it. */
static void cut_both_lists_of_steps(void) {
    const uint64_t steps = 5000;
    sw_options options = {SW_SIZED(sw_options), .salvage = true};
    sw_writer *writer;
    sw_reader *reader;
    sw_error error;
    begin_trial("steps and catalog cut");
    MUST(sw_writer_open(DATASET, SW_CREATE, NULL, &writer, &error));
    for (uint64_t step = 0; step < steps; step++) {
        MUST(sw_begin_step(writer, &error));
        MUST(sw_end_step(writer, &error));
    }
    MUST(sw_writer_close(writer, &error));
    REQUIRE(truncate(DATASET "/steps", 0) == 0 && truncate(DATASET "/catalog", 4 * KIB) == 0);
    REQUIRE(sw_reader_open(DATASET, NULL, &reader, &error) == SW_E_CORRUPT);
    require_mention(&error, "5000 steps");
    MUST(sw_reader_open(DATASET, &options, &reader, &error));
    REQUIRE(sw_step_count(reader) > 0 && sw_step_count(reader) < steps);
    MUST(sw_verify(reader, 0, sw_step_count(reader), NULL, NULL, &error));
    sw_reader_close(reader);
}

int main(int argc, char **argv) {
    static const char *const acts[] = {"......", "...y...!", ".f.Lf.", "c.cfy.!"};
    static const char *const harms[] = {"flipped", "cut", "gone"};
    uint64_t trials = number_argument(argc, argv, 1) / LENGTH(acts);
    uint64_t counts[LENGTH(harms)] = {0};
    enter_workroom();
    cut_both_lists_of_steps();
    for (size_t i = 0; i < LENGTH(acts); i++) {
        struct player player = {.history = NO_HISTORY};
        struct snapshot whole;
        remove_dataset();
        play(&player, &(struct scene){.acts = acts[i]});
        take_snapshot(&whole);
        for (uint64_t trial = 0; trial < trials; trial++) {
            deal_wound(&whole, &(struct dice){mix(i, trial), 0});
            begin_trial("\"%s\" with %s %s at %zu", acts[i], dealt.file, harms[dealt.harm],
                        dealt.offset);
            uint64_t unread = check_reader(&player.history);
            check_salvage(&player.history, unread);
            check_append(&player.history, unread);
            counts[dealt.harm]++;
        }
        free_snapshot(&whole);
    }
    printf("bit flips: %" PRIu64 ", truncations: %" PRIu64 ", files removed: %" PRIu64 "\n",
           counts[FLIPPED], counts[CUT], counts[GONE]);
    leave_workroom();
    return 0;
}
