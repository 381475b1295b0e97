/* stepwell ls. Nothing is gathered first, so columns have fixed widths and the name comes last. */
#include <limits.h>

#include "cli/slices.h"
#include "print/escape.h"
#include "print/output.h"
#include "print/progress.h"
#include "print/values.h"
#include "read/dataset.h"
#include "read/history.h"
#include "read/omissions.h"

/* While --follow waits, it checks this often, in seconds, that anybody still reads the output. */
#define FOLLOW_PAUSE 0.25

#define COLUMNS "%-10s %-18s %-16s %12s %12s  "

typedef struct listing {
    sw_reader *reader;
    patterns picked;
    notation style;
    bool by_step, attributes, blocks;
    uint64_t omissions_end;
    bool has_later_attributes; /* than those of a variable's last step */
    bool damaged;
    uint64_t rows; /* in the list being printed */
    uint64_t step; /* whose omissions are being printed */
} listing;

typedef struct table_row {
    listing *list;
    const history *past;
    const sw_array_info *newest;
} table_row;

static const char *json_bool(bool value) {
    return value ? "true" : "false";
}

static void print_json_range(sw_type type, const sw_range *range) {
    if (!range->known) {
        print_text("\"min\": null, \"max\": null");
        return;
    }
    print_text("\"min\": ");
    print_number(format_bound(type, range->min), AS_JSON);
    print_text(", \"max\": ");
    print_number(format_bound(type, range->max), AS_JSON);
}

static void print_json_loss(double error, bool jpeg) {
    print(", \"error\": %s, \"jpeg\": %s", format_element(SW_FLOAT64, &error).text,
          json_bool(jpeg));
}

static sw_status print_block(void *context, const sw_block_info *block, sw_error *error) {
    (void)error;
    const table_row *row = context;
    const sw_array_info *info = row->newest;
    notation style = row->list->style;
    shape_text start = format_shape(info->ndim, block->start, style);
    shape_text count = format_shape(info->ndim, block->count, style);
    if (style == AS_JSON) {
        print("%s{\"rank\": %d, \"start\": %s, \"count\": %s, ", block->index ? ", " : "",
              block->rank, info->layout == SW_LOCAL ? "null" : start.text, count.text);
        print_json_range(info->type, &block->range);
        print_json_loss(block->error, block->jpeg);
        print(", \"chunk\": %s",
              block->chunk ? format_shape(info->ndim, block->chunk, style).text : "null");
        print(", \"raw_bytes\": %" PRIu64 ", \"stored_bytes\": %" PRIu64 "}", block->raw_bytes,
              block->stored_bytes);
        return output_check();
    }
    print("    block %" PRIu64 ": rank %d", block->index, block->rank);
    if (info->layout == SW_GLOBAL)
        print(", start %s", start.text);
    print(", count %s", count.text);
    if (block->range.known)
        print(", min %s, max %s", format_bound(info->type, block->range.min).text,
              format_bound(info->type, block->range.max).text);
    print(", %s stored as %s%s", format_size((double)block->raw_bytes).text,
          format_size((double)block->stored_bytes).text, block->jpeg ? " of JPEG" : "");
    if (block->chunk)
        print(" in chunks of %s", format_shape(info->ndim, block->chunk, style).text);
    if (block->error > 0)
        print(", error at most %s", format_element(SW_FLOAT64, &block->error).text);
    print_text("\n");
    return output_check();
}

static void print_json_row(const table_row *row) {
    const sw_array_info *info = row->newest;
    print_json_string(row->list->rows ? ", {\"name\": " : "{\"name\": ", info->name);
    print_json_string(", \"type\": ", sw_type_name(info->type));
    print(", \"shape\": %s, \"ndim\": %d, ",
          info->layout == SW_LOCAL ? "null" : format_shape(info->ndim, info->shape, AS_JSON).text,
          info->ndim);
    if (!row->list->by_step)
        print("\"steps\": %" PRIu64 ", \"first_step\": %" PRIu64 ", \"last_step\": %" PRIu64
              ", \"type_varies\": %s, \"shape_varies\": %s, ",
              row->past->count, row->past->first, info->step, json_bool(row->past->type_varies),
              json_bool(row->past->shape_varies));
    if (row->past->joined)
        print("\"rows\": %" PRIu64 ", \"first_row\": %" PRIu64 ", \"end_row\": %" PRIu64 ", ",
              row->past->rows, row->past->first_row, row->past->end_row);
    print_json_range(row->past->type_varies ? 0 : info->type, &row->past->range);
    print_json_loss(row->past->error, row->past->jpeg);
    print(", \"block_count\": %" PRIu64 ", \"fill\": ", info->blocks);
    if (info->fill)
        print_element(info->type, info->fill, AS_JSON);
    else
        print_text("null");
    print_text(", \"attributes\": ");
}

static void print_joined_rows(const history *past) {
    print("    joined: %" PRIu64 " row%s", past->rows, plural(past->rows));
    if (past->rows > 0)
        print(" (%" PRIu64 "..%" PRIu64 ")", past->first_row, past->end_row - 1);
    print_text("\n");
}

static void print_text_row(const table_row *row) {
    const sw_array_info *info = row->newest;
    char type[16];
    char shape[sizeof(shape_text) + 1];
    char steps[72];
    (void)snprintf(type, sizeof type, "%s%s", type_word(info->type),
                   row->past->type_varies ? "*" : "");
    const char *varies = row->past->shape_varies ? "*" : "";
    if (info->layout == SW_LOCAL)
        (void)snprintf(shape, sizeof shape, "local %d-D%s", info->ndim, varies);
    else
        (void)snprintf(shape, sizeof shape, "%s%s",
                       format_shape(info->ndim, info->shape, AS_TEXT).text, varies);
    if (row->list->by_step)
        (void)snprintf(steps, sizeof steps, "%" PRIu64, info->blocks);
    else if (row->past->count == 1)
        (void)snprintf(steps, sizeof steps, "1 (%" PRIu64 ")", row->past->first);
    else
        (void)snprintf(steps, sizeof steps, "%" PRIu64 " (%" PRIu64 "..%" PRIu64 ")",
                       row->past->count, row->past->first, info->step);
    if (row->list->rows == 0)
        print(COLUMNS "NAME\n", "TYPE", "SHAPE", row->list->by_step ? "BLOCKS" : "STEPS", "MIN",
              "MAX");
    sw_type shared = row->past->type_varies ? 0 : info->type;
    print(COLUMNS, type, shape, steps,
          row->past->range.known ? format_bound(shared, row->past->range.min).text : "-",
          row->past->range.known ? format_bound(shared, row->past->range.max).text : "-");
    print_name(info->name);
    print_text("\n");
    if (strcmp(type_word(info->type), sw_type_name(info->type)) != 0) {
        print_text("    type: ");
        print_name(sw_type_name(info->type));
        print_text("\n");
    }
    if (row->past->joined)
        print_joined_rows(row->past);
    if (row->past->error > 0)
        print("    lossy: error at most %s\n", format_element(SW_FLOAT64, &row->past->error).text);
    if (row->past->jpeg)
        print_text("    lossy: JPEG\n");
    if (row->list->attributes && info->fill) {
        print_text("    fill = ");
        print_element(info->type, info->fill, AS_TEXT);
        print_text("\n");
    }
}

static sw_status print_row(void *context, const sw_array *array, sw_error *error) {
    table_row *row = context;
    listing *list = row->list;
    row->newest = sw_array_describe(array);
    bool json = list->style == AS_JSON;
    OWNED(sw_attributes) attributes = NULL;
    if (list->attributes)
        TRY(sw_array_attributes(array, &attributes, error));
    (json ? print_json_row : print_text_row)(row);
    list->rows++;
    if (attributes)
        print_attributes(attributes, list->style, false);
    sw_status status = SW_OK;
    if (list->blocks) {
        print_text(json ? ", \"blocks\": [" : "");
        status = visit_blocks(array, 0, UINT64_MAX, print_block, row, error);
        print_text(json ? "]" : "");
    }
    print_text(json ? "}" : "");
    return status;
}

/* Damage is reported, and the listing goes on. So it does if a live writer drops steps. */
static sw_status report_damage(listing *list, sw_status status, const sw_error *error) {
    if (!is_damage(status, error) && status != SW_E_DROPPED)
        return status == SW_OK ? output_check() : status;
    if (list->style == AS_TEXT)
        output_flush();
    complain("%s", error->message);
    list->damaged |= status != SW_E_DROPPED;
    return SW_OK;
}

static sw_status print_omission(void *context, const char *variable, const char *what,
                                sw_error *error) {
    (void)error;
    const listing *list = context;
    (list->style == AS_JSON ? complain : print)(
        "cannot read in step %" PRIu64 "%s%s: %s%s", list->step, variable ? ", variable " : "",
        variable ? QUOTED(variable) : "", what, list->style == AS_JSON ? "" : "\n");
    return output_check();
}

static sw_status list_omissions(listing *list, uint64_t step, sw_error *error) {
    if (step >= list->omissions_end)
        return SW_OK;
    list->step = step;
    sw_status status =
        visit_omissions(list->reader, step, &list->picked, print_omission, list, error);
    /* If the listing has met damage, this is the same, and has been reported. */
    return list->damaged && is_damage(status, error) ? SW_OK : report_damage(list, status, error);
}

/* Opens the list of variables, after the dataset's attributes. */
static sw_status begin_list(listing *list, uint64_t step, sw_error *error) {
    list->rows = 0;
    OWNED(sw_attributes) attributes = NULL;
    if (list->attributes)
        TRY(report_damage(list, sw_reader_attributes(list->reader, step, &attributes, error),
                          error));
    bool json = list->style == AS_JSON;
    if (list->by_step)
        print(json ? "{\"step\": %" PRIu64 : "step %" PRIu64 "\n", step);
    else if (json)
        print("{\"steps\": %" PRIu64 ", \"first_step\": %" PRIu64, sw_step_count(list->reader),
              sw_first_step(list->reader));
    print_text(json ? ", \"attributes\": " : "");
    if (attributes)
        print_attributes(attributes, list->style, true);
    print_text(!json ? "" : attributes ? ", \"variables\": [" : "null, \"variables\": [");
    return SW_OK;
}

static sw_status end_list(listing *list, sw_status status, const sw_error *error) {
    status = report_damage(list, status, error);
    print_text(list->style == AS_JSON && status == SW_OK ? "]}\n" : "");
    return status;
}

/* ---- All steps together ---- */

static sw_status list_history(void *context, const history *past, sw_status status,
                              sw_error *error) {
    listing *list = context;
    table_row row = {.list = list, .past = past};
    /* Late and corrected attributes show only through SW_NEWEST, which is otherwise avoided, as it
     * may search. */
    if (past)
        status = visit_array(list->reader, list->has_later_attributes ? SW_NEWEST : past->last,
                             past->name, 0, print_row, &row, error);
    return report_damage(list, status, error);
}

static sw_status list_dataset(listing *list, sw_error *error) {
    if (output_is_file())
        progress_begin("listing", 0, "name");
    TRY(begin_list(list, SW_NEWEST, error));
    list->has_later_attributes =
        list->attributes &&
        (describe_dataset(list->reader).has_corrections || has_late_attributes(list->reader));
    TRY(end_list(list, visit_histories(list->reader, &list->picked, list_history, list, error),
                 error));
    for (uint64_t step = 0; step < least(list->omissions_end, sw_step_count(list->reader)); step++)
        TRY(list_omissions(list, step, error));
    return SW_OK;
}

/* ---- Step by step ---- */

static sw_status list_array(void *context, const sw_array *array, sw_error *error) {
    listing *list = context;
    const sw_array_info *info = sw_array_describe(array);
    if (!patterns_match(&list->picked, info->name))
        return SW_OK;
    history past = {.name = info->name};
    TRY(history_add(&past, array, error));
    return print_row(&(table_row){.list = list, .past = &past}, array, error);
}

static sw_status print_correction(void *context, const sw_correction *correction, sw_error *error) {
    (void)error;
    listing *list = context;
    if (!patterns_match(&list->picked, correction->name) || list->style == AS_JSON)
        return SW_OK;
    print_text(!correction->remove    ? "sets attributes of "
               : correction->keep_new ? "removes the earlier values of "
                                      : "removes ");
    print_name(correction->name);
    print_text("\n");
    return output_check();
}

static sw_status list_step(listing *list, uint64_t step, sw_error *error) {
    TRY(begin_list(list, step, error));
    uint64_t count = 0;
    sw_status status = sw_variable_count(list->reader, step, &count, error);
    for (uint64_t index = 0; status == SW_OK && index < count; index++) {
        status = visit_array(list->reader, step, NULL, index, list_array, list, error);
        if (status != SW_E_DROPPED)
            status = report_damage(list, status, error);
    }
    if (status == SW_OK)
        status = sw_visit_corrections(list->reader, step, print_correction, list, error);
    TRY(end_list(list, status, error));
    return list_omissions(list, step, error);
}

/* Gives the first picked step from `from` on that a live writer has not dropped in the meantime. */
static uint64_t next_kept(const listing *list, const slice_list *steps, uint64_t length,
                          uint64_t from) {
    uint64_t picked = next_step(steps, length, from);
    uint64_t first = sw_first_step(list->reader);
    if (picked >= first || picked == length)
        return picked;
    output_flush();
    complain("steps %" PRIu64 "..%" PRIu64 " were dropped before they could be listed", picked,
             first - 1);
    return next_step(steps, length, first);
}

static sw_status list_steps(listing *list, const slice_list *steps, sw_error *error) {
    uint64_t length = sw_step_count(list->reader);
    uint64_t step = sw_first_step(list->reader);
    TRY(check_picked(steps, list->reader, error));
    if (output_is_file())
        progress_begin("listing", count_steps(steps, length, step), "step");
    for (; (step = next_kept(list, steps, length, step)) < length; step++) {
        TRY(list_step(list, step, error));
        progress_add(1, 0);
    }
    return SW_OK;
}

static sw_status await_step(sw_reader *reader, uint64_t step, double seconds, sw_error *error) {
    for (;;) {
        TRY(output_check_idle());
        double pause = seconds < FOLLOW_PAUSE ? seconds : FOLLOW_PAUSE;
        sw_status status = sw_wait_step(reader, step, pause, error);
        seconds -= pause;
        if (status != SW_E_TIMEOUT || seconds <= 0)
            return status;
    }
}

/* A growing dataset has no last step, so a negative bound counts back from its present length. */
static void make_absolute(slice_number *bound, uint64_t length) {
    if (bound->negative)
        *bound = (slice_number){true, false, bound->size < length ? length - bound->size : 0};
}

static sw_status follow_steps(listing *list, slice_list *steps, double seconds, sw_error *error) {
    for (int i = 0; i < steps->count; i++) {
        make_absolute(&steps->items[i].start, sw_step_count(list->reader));
        make_absolute(&steps->items[i].stop, sw_step_count(list->reader));
    }
    uint64_t step = sw_first_step(list->reader);
    TRY(check_kept(steps, UINT64_MAX, step, error));
    while ((step = next_kept(list, steps, UINT64_MAX, step)) < UINT64_MAX) {
        sw_status status = await_step(list->reader, step, seconds, error);
        if (status == SW_E_DROPPED && step < sw_first_step(list->reader))
            continue;
        if (status == SW_E_CLOSED)
            return check_steps(steps, sw_step_count(list->reader), error);
        TRY(status);
        TRY(list_step(list, step++, error));
    }
    return SW_OK;
}

static sw_status run_ls(const arguments *given, sw_error *error) {
    bool follow = option(given, "follow");
    bool json = option(given, "json");
    listing list = {.style = json ? AS_JSON : AS_TEXT,
                    .by_step = follow || option(given, "step"),
                    .attributes = json || option(given, "attributes"),
                    .blocks = option(given, "blocks")};
    slice_list steps = given->steps;
    double timeout = (double)number_option(given, "timeout", UINT64_MAX);
    if (option(given, "timeout") && !follow)
        return FAIL(error, WRONG_USAGE, "--timeout needs --follow");

    sw_options options = {SW_SIZED(sw_options), .timeout = option(given, "timeout") ? timeout : 0};
    TRY(sw_reader_open(given->operands[0], &options, &list.reader, error));
    list.omissions_end = omissions_end(list.reader);
    sw_status status = patterns_init(&list.picked, given, 1, error);
    if (status == SW_OK)
        status = follow         ? follow_steps(&list, &steps, timeout, error)
                 : list.by_step ? list_steps(&list, &steps, error)
                                : list_dataset(&list, error);
    if (status == SW_OK && !list.damaged)
        status = patterns_check(&list.picked, error);
    patterns_release(&list.picked);
    sw_reader_close(list.reader);
    return list.damaged && (status == SW_OK || status == STOPPED) ? REPORTED : status;
}

const command ls_command = {
    .name = "ls",
    .operands = "DATASET [NAME...]",
    .summary = "List variables with their type, shape, steps and range",
    .details = "A NAME may be a glob. MIN and MAX span all steps; the rest describes the newest\n"
               "step that holds the variable, and * marks a type or shape that changes.\n"
               "STEPS is a list of numbers and START:STOP:STRIDE ranges; -1 is the last step.\n",
    .examples = "  stepwell ls run.sw\n"
                "  stepwell ls run.sw 'T*' --attributes --blocks --step -1\n"
                "  stepwell ls run.sw --follow --step -1: --json\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = {{"step", 's', STEPS, "list these steps, one by one"},
                {"attributes", 'a', FLAG, "show attributes and fill values"},
                {"blocks", 0, FLAG, "show each block"},
                {"follow", 'f', FLAG, "list steps as they come, until the writer closes"},
                {"timeout", 0, NUMBER("SECONDS", 0, INT_MAX),
                 "wait this long for the dataset and each step"},
                {"json", 0, FLAG, "print JSON; by step, a line for each"}},
    .run = run_ls,
};
