/* stepwell info */

#include <cJSON.h>

#include "cli/command.h"
#include "print/escape.h"
#include "print/numbers.h"
#include "print/output.h"
#include "print/progress.h"
#include "read/dataset.h"

typedef struct dataset_totals {
    sw_dataset_info dataset;
    sw_writer_state state;
    uint64_t first_step;
    const char *settings;
    bool counted; /* whether the counts below are known */
    uint64_t names, blocks, raw_bytes, stored_bytes;
} dataset_totals;

static sw_status count_name(void *context, const char *name, sw_error *error) {
    (void)name, (void)error;
    ((dataset_totals *)context)->names++;
    return SW_OK;
}

static sw_status count_block(void *context, const sw_block_info *block, sw_error *error) {
    (void)error;
    dataset_totals *totals = context;
    totals->blocks++;
    totals->raw_bytes += block->raw_bytes;
    totals->stored_bytes += block->stored_bytes;
    return SW_OK;
}

static sw_status count_array(void *context, const sw_array *array, sw_error *error) {
    return visit_blocks(array, 0, UINT64_MAX, count_block, context, error);
}

static sw_status count_contents(sw_reader *reader, dataset_totals *totals, sw_error *error) {
    progress_begin("counting", count_kept(reader), "step");
    for (uint64_t step = 0; (step = kept_from(reader, step)) < totals->dataset.steps; step++) {
        sw_status status = visit_arrays(reader, step, count_array, totals, error);
        if (status != SW_E_DROPPED)
            TRY(status);
        progress_add(1, 0);
    }
    TRY(visit_names(reader, NULL, count_name, totals, error));
    totals->counted = true;
    return SW_OK;
}

static void print_times(const sw_dataset_info *info, bool as_json) {
    static const char *const names[] = {"copy", "compress", "write", "sync", "wait", "metadata"};
    double least[sizeof(sw_times) / sizeof(double)], greatest[sizeof least / sizeof *least];
    memcpy(least, &info->least_times, sizeof least);
    memcpy(greatest, &info->greatest_times, sizeof greatest);
    if (!info->has_times)
        return;
    print_text(as_json ? ", \"seconds\": {" : "seconds       least rank   greatest\n");
    for (size_t i = 0; i < sizeof least / sizeof *least; i++)
        if (as_json)
            print("%s\"%s\": [%.6f, %.6f]", i ? ", " : "", names[i], least[i], greatest[i]);
        else
            print("  %-9s %12.3f %10.3f\n", names[i], least[i], greatest[i]);
    print_text(as_json ? "}" : "");
}

static void print_json_summary(const char *path, const dataset_totals *totals) {
    static const char *const states[] = {
        [SW_WRITER_ACTIVE] = "active", [SW_WRITER_CLOSED] = "closed", [SW_WRITER_GONE] = "gone"};
    const sw_dataset_info *info = &totals->dataset;
    print_json_string("{\"path\": ", path);
    print_json_string(", \"engine\": ", info->engine);
    print(", \"format\": %" PRIu32 ", \"closed\": %s, \"writer\": \"%s\", \"steps\": %" PRIu64
          ", \"durable_steps\": %" PRIu64 ", \"shards\": %" PRIu64 ", \"data_bytes\": %" PRIu64
          ", \"metadata_bytes\": %" PRIu64,
          info->format, info->closed ? "true" : "false", states[totals->state], info->steps,
          info->durable_steps, info->shards, info->data_bytes, info->metadata_bytes);
    print(", \"first_step\": %" PRIu64 ", \"max_shard_size\": ", totals->first_step);
    if (info->max_shard_size > 0)
        print("%" PRIu64, info->max_shard_size);
    else
        print_text("null");
    if (totals->counted)
        print(", \"variable_count\": %" PRIu64 ", \"block_count\": %" PRIu64
              ", \"raw_bytes\": %" PRIu64 ", \"stored_bytes\": %" PRIu64,
              totals->names, totals->blocks, totals->raw_bytes, totals->stored_bytes);
    print_times(info, true);
    print_text(", \"params\": ");
    print_json_text(totals->settings ? totals->settings : "null", false);
    print_text("}\n");
}

static void print_size(const char *label, uint64_t bytes) {
    print("%-11s %s", label, format_size((double)bytes).text);
    if (bytes >= 1024)
        print(" (%" PRIu64 " bytes)", bytes);
    print_text("\n");
}

static void print_text_summary(const char *path, const dataset_totals *totals) {
    static const char *const states[] = {[SW_WRITER_ACTIVE] = "no, its writer is at work",
                                         [SW_WRITER_CLOSED] = "yes",
                                         [SW_WRITER_GONE] = "no, its writer ended without closing"};
    const sw_dataset_info *info = &totals->dataset;
    print_text("dataset     ");
    print_name(path);
    print_text("\nengine      ");
    print_name(info->engine);
    print(", format %" PRIu32 "\nclosed      %s\n", info->format, states[totals->state]);
    print("steps       %" PRIu64 " (%" PRIu64 " synced)\n", info->steps, info->durable_steps);
    if (totals->first_step > 0)
        print("first step  %" PRIu64 " (older ones were dropped)\n", totals->first_step);
    if (totals->counted) {
        print("variables   %" PRIu64 "\nblocks      %" PRIu64 "\n", totals->names, totals->blocks);
        print_size("raw", totals->raw_bytes);
        print_size("stored", totals->stored_bytes);
        if (totals->stored_bytes > 0)
            print("ratio       %.2f\n", (double)totals->raw_bytes / (double)totals->stored_bytes);
    }
    print("shards      %" PRIu64 "\n", info->shards);
    if (info->max_shard_size > 0)
        print_size("segments", info->max_shard_size);
    print_size("data files", info->data_bytes);
    print_size("metadata", info->metadata_bytes);
    print_times(info, false);
    if (totals->settings) {
        print_text("params      ");
        print_json_text(totals->settings, true);
        print_text("\n");
    }
}

/* Any program may have written the file, so its settings need not be JSON. */
static bool is_json_object(const char *text) {
    cJSON *parsed = cJSON_ParseWithOpts(text, NULL, true);
    bool is_object = cJSON_IsObject(parsed);
    cJSON_Delete(parsed);
    return is_object;
}

static sw_status run_info(const arguments *given, sw_error *error) {
    OWNED(sw_reader) reader = NULL;
    OWNED(char) settings = NULL;
    dataset_totals totals = {.dataset = {SW_SIZED(sw_dataset_info)}};
    TRY(sw_reader_open(given->operands[0], NULL, &reader, error));
    TRY(find_writer_state(reader, &totals.state, error));
    TRY(sw_reader_describe(reader, &totals.dataset, &settings, error));
    totals.settings = settings && is_json_object(settings) ? settings : NULL;
    totals.first_step = sw_first_step(reader);
    /* Damage spoils the counts, but the rest is still worth seeing. */
    sw_status status = option(given, "quick") ? SW_OK : count_contents(reader, &totals, error);
    (option(given, "json") ? print_json_summary : print_text_summary)(given->operands[0], &totals);
    return status;
}

const command info_command = {
    .name = "info",
    .operands = "DATASET",
    .summary = "Show a dataset's steps, sizes, shards, settings and state",
    .details =
        "\"raw\" and \"stored\" are the blocks' bytes before and after compression. Finding\n"
        "them reads the tables of every step, but no data. \"seconds\" is where the time of\n"
        "the last writer's ranks went, if it closed a native dataset.\n",
    .examples = "  stepwell info run.sw\n"
                "  stepwell info run.sw --quick --json\n",
    .least_operands = 1,
    .most_operands = 1,
    .options = {{"quick", 0, FLAG, "leave out what needs a look at every step"},
                {"json", 0, FLAG, "print JSON"}},
    .run = run_info,
};
