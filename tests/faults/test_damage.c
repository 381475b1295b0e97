/* Flips a bit in one of a dataset's files, cuts it short or removes it.
 *
 *   test_damage TRIALS */
#include <unistd.h>

#include "audit.h"
#include "native/format/header.h"
#include "native/format/step.h"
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
static uint64_t first_step;

static uint64_t bits_of(uint64_t from, uint64_t end) {
    uint64_t bits = 0;
    for (; from < end; from++)
        bits |= STEP_BIT(from);
    return bits;
}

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
    /* Of bytes that lie across segments, nobody knows which are wrong. */
    if (strstr(error->message, "or a segment after it"))
        print_to(words, sizeof words, "\"%.*s", (int)strcspn(dealt.file, "."), dealt.file);
    else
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
    *(uint64_t *)steps |= bits_of(damage->first_step, damage->first_step + damage->step_count);
    return true;
}

/* A dataset is whole without a name index, and without its dead writer's claim. */
static bool is_harmless(void) {
    return (dealt.harm == GONE && strcmp(dealt.file, "names") == 0) || is_in("writer");
}

/* Returns a bit for each step that cannot be read. */
static uint64_t check_reader(const struct history *past) {
    struct auditor auditor = {.takes = past->takes, .excuse = excuse_unless_spare};
    sw_error error;
    if (sw_reader_open(DATASET, NULL, &auditor.reader, &error) != SW_OK) {
        excuse(&error, NO_STEP, NULL);
        REQUIRE((dealt.harm != FLIPPED && (is_in("header") || is_in("steps"))) ||
                (dealt.harm == GONE && is_in("catalog")));
        return bits_of(first_step, past->steps);
    }
    uint64_t steps = sw_step_count(auditor.reader);
    /* Past the last sync of an unclosed dataset, steps whose bytes are not there do not count. */
    bool lost_tail = (is_in("catalog") || is_in("shard")) && dealt.harm != FLIPPED &&
                     past->durable <= steps && steps < past->steps;
    /* A last entry that is missing or torn is what a kill leaves. */
    bool lacks_an_entry = is_in("steps") && dealt.harm == CUT && past->durable < past->steps &&
                          dealt.offset / sizeof(swi_entry) + 1 == past->steps;
    REQUIRE((steps == past->steps || lost_tail || (lacks_an_entry && steps + 1 == past->steps)) &&
            sw_first_step(auditor.reader) == first_step);
    uint64_t unread = audit_all(&auditor);
    bool shared = is_in("catalog") && past->takes[past->steps - 1].titled;
    REQUIRE(dealt.harm != FLIPPED || shared || __builtin_popcountll(unread) <= 1);
    uint64_t reported = 0;
    sw_status in_steps = sw_verify(auditor.reader, 0, steps, mark, &reported, &error);
    sw_status in_files = sw_verify_files(auditor.reader, mark, &reported, &error);
    REQUIRE(reported == unread);
    REQUIRE(!lost_tail || in_files == SW_E_CORRUPT);
    REQUIRE(in_steps == SW_E_CORRUPT || in_files == SW_E_CORRUPT || lacks_an_entry ||
            is_harmless() || first_step > 0);
    sw_reader_close(auditor.reader);
    return unread | bits_of(steps, past->steps);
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
    uint64_t lost = 0;
    /* Without the header it may find what is left of dropped steps. */
    if (is_in("header") && sw_first_step(auditor.reader) < first_step)
        for (uint64_t step = first_step; step < past->steps; step++)
            REQUIRE(audit_step(&auditor, step));
    else
        lost = audit_all(&auditor);
    REQUIRE(sw_first_step(auditor.reader) <= first_step);
    REQUIRE(lost == (is_in("header") || is_in("steps") ? 0 : unread));
    sw_reader_close(auditor.reader);
}

/* It may refuse, and may set aside damaged steps that were never synced if it says so, but it
 * spoils no other step. */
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
    REQUIRE(info.step + info.lost_steps == past->steps);
    for (uint64_t step = info.step; step < past->steps; step++)
        REQUIRE(unread & STEP_BIT(step));
    MUST(sw_writer_close(writer, &error));
    MUST(sw_reader_open(DATASET, NULL, &auditor.reader, &error));
    for (uint64_t step = first_step; step < info.step; step++)
        REQUIRE(unread & STEP_BIT(step) || audit_step(&auditor, step));
    sw_reader_close(auditor.reader);
}

static void deal_wound(const struct snapshot *whole, struct dice *dice) {
    size_t index = roll(dice, whole->count);
    struct blob file = whole->files[index];
    uint64_t choice = roll(dice, 40);
    dealt = (struct wound){whole->names[index], choice == 0 ? GONE : choice < 9 ? CUT : FLIPPED, 0};
    dealt.offset = choice == 1 || file.size == 0 ? 0 : roll(dice, file.size);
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

static swi_header forge_header(void (*change)(swi_header *header)) {
    sw_file file;
    swi_header header;
    sw_error error;
    remove_dataset();
    play(&(struct player){.history = NO_HISTORY}, &(struct scene){.acts = ".", .segment_kib = 64});
    MUST(sw_file_open(NULL, DATASET "/header", SW_OPEN_UPDATE, &file, &error));
    MUST(swi_header_read(&file, true, &header, &error));
    change(&header);
    MUST(swi_header_write(&file, &header, false, &error));
    sw_file_close(&file);
    return header;
}

#define FAR_SEGMENT 16777216
#define FAR_STEP (64 * KIB / sizeof(swi_entry) * FAR_SEGMENT)

static void claim_far_steps(swi_header *header) {
    header->base_steps = header->durable_steps = FAR_STEP + 1;
}

static void claim_long_settings(swi_header *header) {
    header->settings.size = 64 * KIB * FAR_SEGMENT + 1 - header->settings.offset;
}

/* A segment's name says nothing of those before it, so it must not size a loop or a buffer. */
static void forge_far_segments(void) {
    sw_options options = {SW_SIZED(sw_options), .params = "{\"memory_limit\": \"64MiB\"}"};
    sw_reader *reader;
    sw_error error;
    begin_trial("a far segment of the step index");
    uint64_t seed = swi_seed_of(forge_header(claim_far_steps).identity.uuid);
    swi_entry entry = swi_entry_for((swi_ref){0}, 1, seed, FAR_STEP);
    save_in_dataset("steps.16777216", &entry, sizeof entry);
    REQUIRE(sw_reader_open(DATASET, NULL, &reader, &error) == SW_E_CORRUPT);
    REQUIRE(sw_reader_open(DATASET, &(sw_options){SW_SIZED(sw_options), .salvage = true}, &reader,
                           &error) == SW_E_CORRUPT);
    begin_trial("a far segment of the catalog");
    (void)forge_header(claim_long_settings);
    save_in_dataset("catalog.16777216", "x", 1);
    MUST(sw_reader_open(DATASET, &options, &reader, &error));
    REQUIRE(sw_verify_files(reader, NULL, NULL, &error) == SW_E_CORRUPT);
    sw_reader_close(reader);
}

int main(int argc, char **argv) {
    static const struct scene scenes[] = {
        {.acts = "......"},
        {.acts = "...y...!", .joins = true},
        {.acts = ".f.Lf."},
        {.acts = "c.cfy.!"},
        {.acts = "..f.y..!", .segment_kib = 4},
        {.acts = "p..f..", .segment_kib = 4, .retains = true},
    };
    static const char *const harms[] = {"flipped", "cut", "gone"};
    uint64_t trials = number_argument(argc, argv, 1) / LENGTH(scenes);
    uint64_t counts[LENGTH(harms)] = {0};
    REQUIRE(trials > 0);
    enter_workroom();
    cut_both_lists_of_steps();
    forge_far_segments();
    for (size_t i = 0; i < LENGTH(scenes); i++) {
        struct player player = {.history = NO_HISTORY};
        struct snapshot whole;
        remove_dataset();
        play(&player, &scenes[i]);
        first_step = player.history.drop_limit;
        take_snapshot(&whole);
        for (uint64_t trial = 0; trial < trials; trial++) {
            deal_wound(&whole, &(struct dice){mix(i, trial), 0});
            begin_trial("\"%s\" with %s %s at %zu", scenes[i].acts, dealt.file, harms[dealt.harm],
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
