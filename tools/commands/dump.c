/* stepwell dump. It walks the parts once to check them, so that a refusal comes before any output,
 * and again to print them. */
#include "commands/dump.h"

#include "base/extensions.h"
#include "cli/command.h"
#include "print/output.h"
#include "print/progress.h"
#include "print/times.h"
#include "print/values.h"
#include "read/dataset.h"
#include "write/staging.h"

typedef struct dump {
    sw_reader *reader;
    const dump_format *format;
    const slice_list *steps, *slices;
    bool newest;
    sw_series *series; /* All walks share it, so that they see the same steps or fail. */
    uint64_t block;    /* or ALL_BLOCKS */
    const char *fill_text;
    dump_plan plan;
    piece_reader buffers;

    /* The walk in progress. */
    piece_visitor visit; /* NULL while checking */
    const sw_array *array;
    uint64_t blocks_per_step;
    double selected_bytes; /* of the parts that were checked */
    any_element fill;
} dump;

#define ALL_BLOCKS UINT64_MAX
#define LARGEST_BAND (512 * MIB)

/* Applies the slices to an array or a block of `shape`. */
static sw_status select_part(const dump *job, const uint64_t *shape, dump_part *part,
                             sw_error *error) {
    static const slice everything = {.kind = SLICE_RANGE, .stride.size = 1};
    int ndim = part->info->ndim;
    int spare = ndim - job->slices->count;
    for (int i = 0; i < job->slices->count; i++)
        spare += job->slices->items[i].kind == SLICE_ELLIPSIS;
    if (spare < 0)
        return FAIL(error, SW_E_BOUNDS,
                    "the slice has %d axes, but %s has %d in step %" PRIu64 "; --step picks steps",
                    ndim - spare, QUOTED(job->plan.name), ndim, part->info->step);
    const slice *item = job->slices->items;
    const slice *end = item + job->slices->count;
    for (int axis = 0; axis < ndim; axis++) {
        if (item < end && item->kind == SLICE_ELLIPSIS && spare-- == 0)
            item++;
        const slice *used = item < end && item->kind != SLICE_ELLIPSIS ? item++ : &everything;
        if (!resolve_slice(used, shape[axis], &part->wanted.axes[axis]))
            return FAIL(error, SW_E_BOUNDS,
                        "index %s%" PRIu64 " is outside axis %d of %s, of length %" PRIu64
                        " in step %" PRIu64,
                        used->start.negative ? "-" : "", used->start.size, axis,
                        QUOTED(job->plan.name), shape[axis], part->info->step);
        if (used->kind == SLICE_RANGE) {
            part->axes[part->ndim] = axis;
            part->shape[part->ndim++] = part->wanted.axes[axis].count;
        }
    }
    return SW_OK;
}

static bool have_same_columns(sw_type a, sw_type b) {
    if (kind_of(a) == SW_KIND_RECORD || kind_of(b) == SW_KIND_RECORD)
        return a == b;
    return !component_type(a) == !component_type(b);
}

/* NOLINTNEXTLINE(misc-no-recursion): the library limits how deep types nest */
static bool nests_text(sw_type type, bool in_sequence) {
    const sw_type_info *info = sw_type_describe(type);
    for (size_t i = 0; i < info->field_count; i++)
        if (nests_text(info->fields[i].type, in_sequence || info->kind == SW_KIND_SEQUENCE))
            return true;
    return in_sequence && (info->kind == SW_KIND_CHAR || info->kind == SW_KIND_UCS4);
}

static void add_to_plan(dump *job, const dump_part *part) {
    dump_plan *plan = &job->plan;
    const sw_array_info *info = part->info;
    uint64_t blocks = info->layout == SW_LOCAL && job->block == ALL_BLOCKS ? info->blocks : 1;
    if (plan->parts++ == 0) {
        plan->type = info->type;
        plan->layout = info->layout;
        plan->array_ndim = info->ndim;
        plan->ndim = part->ndim;
        memcpy(plan->shape, part->shape, sizeof plan->shape);
        job->blocks_per_step = blocks;
    }
    job->selected_bytes +=
        (double)count_elements(part->ndim, part->shape) * (double)sw_type_size(info->type);
    plan->block_axis |= info->layout == SW_LOCAL && job->block == ALL_BLOCKS;
    plan->types_differ |= info->type != plan->type;
    plan->shapes_differ |= part->ndim != plan->ndim || blocks != job->blocks_per_step ||
                           info->layout != plan->layout ||
                           memcmp(part->shape, plan->shape, sizeof plan->shape) != 0;
    plan->columns_differ |= info->ndim != plan->array_ndim || info->layout != plan->layout ||
                            !have_same_columns(info->type, plan->type);
    plan->nests_text |= nests_text(info->type, false);
    if (__builtin_add_overflow(plan->elements, count_elements(part->ndim, part->shape),
                               &plan->elements))
        plan->elements = UINT64_MAX;
}

static sw_status visit_piece(void *context, const piece *values, sw_error *error) {
    dump *job = context;
    TRY(job->visit(&job->plan, values, error));
    progress_add((double)values->elements, values->bytes);
    return SW_OK;
}

/* A chunk is decompressed whole for each piece that crosses it. So where chunks lie side by side, a
 * piece is made as tall as they are, in a scratch file. */
static sw_status fit_pieces(void *context, const sw_block_info *block, sw_error *error) {
    (void)error;
    dump_part *part = context;
    const sw_array_info *info = part->info;
    const uint64_t *chunk = block->chunk;
    uint64_t band[SW_MAX_DIMS] = {0};
    bool side_by_side = block->jpeg; /* One file may be larger than a piece. */
    bool is_tall = false;
    for (int axis = 0; chunk && axis < info->ndim; axis++) {
        band[axis] = is_tall ? part->wanted.axes[axis].count : chunk[axis];
        side_by_side |= is_tall && chunk[axis] < (info->shape ? info->shape : block->count)[axis];
        is_tall |= chunk[axis] > 1;
    }
    double bytes = (double)count_elements(info->ndim, band) * (double)sw_type_size(info->type);
    if (side_by_side && bytes > PIECE_BYTES)
        part->wanted.piece_bytes = bytes < LARGEST_BAND ? (size_t)bytes : LARGEST_BAND;
    return SW_OK;
}

/* `block` is NULL for a whole global array. */
static sw_status walk_part(void *context, const sw_block_info *block, sw_error *error) {
    dump *job = context;
    dump_part part = {.info = sw_array_describe(job->array),
                      .wanted = {.in_block = block,
                                 .block = block ? block->index : 0,
                                 .fill = job->fill_text ? &job->fill : NULL}};
    TRY(select_part(job, block ? block->count : part.info->shape, &part, error));
    if (!job->visit) {
        add_to_plan(job, &part);
        return output_check();
    }
    if (block && block->chunk)
        TRY(fit_pieces(&part, block, error));
    else if (!block && part.info->ndim > 1 && !holds_text(part.info->type))
        TRY(visit_blocks(job->array, 0, 1, fit_pieces, &part, error));
    if (part.wanted.piece_bytes && !job->buffers.folder)
        job->buffers.folder = temporary_folder();
    job->plan.part = &part;
    if (job->visit == job->format->values && job->format->begin_part)
        job->format->begin_part(&job->plan);
    sw_status status =
        read_pieces(&job->buffers, job->array, &part.wanted, visit_piece, job, error);
    job->plan.part = NULL;
    return status;
}

static sw_status parse_fill(dump *job, sw_type type, sw_error *error) {
    if (!job->fill_text || parse_element(type, job->fill_text, &job->fill))
        return SW_OK;
    if (!can_parse(type))
        return FAIL(error, WRONG_USAGE, "--fill cannot give a value of type %s%s", type_word(type),
                    kind_of(type) == SW_KIND_RECORD ? "; pick one field with --field" : "");
    if (is_time(type))
        return FAIL(error, WRONG_USAGE, "for times, --fill takes only NaT");
    return FAIL(error, WRONG_USAGE, "--fill %s is not a value of type %s", QUOTED(job->fill_text),
                type_word(type));
}

static sw_status walk_array(void *context, const sw_array *array, sw_error *error) {
    dump *job = context;
    OWNED(sw_array) field = NULL;
    if (job->plan.field)
        TRY(sw_array_field(array, job->plan.field, &field, error));
    job->array = array = field ? field : array;
    const sw_array_info *info = sw_array_describe(array);
    job->plan.steps += !job->visit;
    TRY(parse_fill(job, info->type, error));
    if (job->block == ALL_BLOCKS)
        return info->layout == SW_LOCAL ? visit_blocks(array, 0, UINT64_MAX, walk_part, job, error)
                                        : walk_part(job, NULL, error);
    if (job->block >= info->blocks)
        return FAIL(error, SW_E_BOUNDS,
                    "there is no block %" PRIu64 ": %s has %" PRIu64 " in step %" PRIu64,
                    job->block, QUOTED(info->name), info->blocks, info->step);
    return visit_blocks(array, job->block, 1, walk_part, job, error);
}

/* Visits the steps that are picked and hold the variable, skipping ahead in each list by turns. */
static sw_status walk_series(dump *job, const sw_series *series, sw_error *error) {
    uint64_t length = sw_step_count(job->reader);
    uint64_t step = 0;
    while ((step = next_step(job->steps, length, step)) < length) {
        uint64_t position = 0;
        uint64_t held = 0;
        TRY(sw_series_position(series, step, &position, error));
        if (position == sw_series_length(series))
            break;
        TRY(sw_series_step(series, position, &held, error));
        if (held == step)
            TRY(visit_array(job->reader, held++, job->plan.name, 0, walk_array, job, error));
        step = held;
    }
    return SW_OK;
}

static sw_status walk(dump *job, piece_visitor visit, sw_error *error) {
    job->visit = visit;
    if (visit && output_is_file())
        progress_begin(visit == job->format->values ? "dumping" : "measuring", job->plan.elements,
                       "element");
    if (!job->plan.step_axis) {
        uint64_t step =
            job->newest ? SW_NEWEST : next_step(job->steps, sw_step_count(job->reader), 0);
        return visit_array(job->reader, step, job->plan.name, 0, walk_array, job, error);
    }
    if (!job->series)
        TRY(sw_series_open(job->reader, job->plan.name, &job->series, error));
    return walk_series(job, job->series, error);
}

/* Only a file is checked, since a pipe's reader can stop. In text, an element is a byte or more. */
static sw_status check_file_size(const dump *job, sw_error *error) {
    bool binary = job->format == &npy_format && !is_text(job->plan.type);
    if (!output_is_file())
        return SW_OK;
    TRY(output_check_room(binary ? job->selected_bytes : (double)job->plan.elements, error));
    return check_mostly_data(job->reader, job->selected_bytes, error);
}

/* A value that has outlived its step can still be asked for by that step. */
static bool picks_kept_value(const dump *job) {
    OWNED(sw_array) array = NULL;
    uint64_t first = sw_first_step(job->reader);
    if (first == 0 || sw_array_open(job->reader, SW_NEWEST, job->plan.name, &array, NULL) != SW_OK)
        return false;
    uint64_t step = sw_array_describe(array)->step;
    return step < first && next_step(job->steps, sw_step_count(job->reader), step) == step;
}

static sw_status print_dump(dump *job, sw_error *error) {
    const dump_format *format = job->format;
    job->plan.on_terminal = output_is_terminal();
    if (!job->newest && !picks_kept_value(job))
        TRY(check_picked(job->steps, job->reader, error));
    TRY(walk(job, NULL, error));
    if (job->plan.parts == 0)
        return FAIL(error, SW_E_NO_VARIABLE, "none of those steps holds %s",
                    QUOTED(job->plan.name));
    if (format->check)
        TRY(format->check(&job->plan, error));
    TRY(check_file_size(job, error));
    if (format->measure && is_text(job->plan.type))
        TRY(walk(job, format->measure, error));
    if (format->begin)
        format->begin(&job->plan);
    return walk(job, format->values, error);
}

static sw_status save_dump(dump *job, const arguments *given, sw_error *error) {
    SCOPED(staging_release) staging output = {0};
    TRY(staging_begin(&output, given, option(given, "output"), error));
    job->buffers.folder = output.folder;
    TRY(output_redirect(output.path, error));
    sw_status status = print_dump(job, error);
    TRY(output_close() != 0 ? STOPPED : status);
    return staging_commit(&output, error);
}

static sw_status choose_format(const arguments *given, dump *job, sw_error *error) {
    static const dump_format *const formats[] = {&text_format, &csv_format, &npy_format, NULL};
    const char *name = option(given, "format");
    const char *path = option(given, "output");
    if (path && strcmp(path, "-") == 0)
        return FAIL(error, WRONG_USAGE, "for standard output, leave --output out");
    /* Under such a name, text would not be what the user expects. */
    const char *ending = path && !name ? known_extension(path) : NULL;
    if (ending && !has_extension(path, ".npy") && !has_extension(path, ".csv") &&
        !has_extension(path, ".txt"))
        return FAIL(error, WRONG_USAGE,
                    "dump writes text, .csv and .npy, not %s; see convert and plot", ending);
    if (!name && path)
        name = has_extension(path, ".npy") ? "npy" : has_extension(path, ".csv") ? "csv" : NULL;
    for (const dump_format *const *format = formats; *format; format++)
        if (!name || strcmp(name, (*format)->name) == 0) {
            job->format = *format;
            return SW_OK;
        }
    return FAIL(error, WRONG_USAGE, "--format takes text, csv or npy, not %s", QUOTED(name));
}

static sw_status run_dump(const arguments *given, sw_error *error) {
    const slice_list *steps = &given->steps;
    bool newest = !option(given, "step");
    dump job = {.steps = steps,
                .slices = &given->slice,
                .newest = newest,
                .block = number_option(given, "block", ALL_BLOCKS),
                .fill_text = option(given, "fill"),
                .plan = {.name = given->operands[1], .field = option(given, "field"), .width = 1}};
    job.plan.step_axis = !newest && (steps->count > 1 || steps->items[0].kind != SLICE_INDEX);
    TRY(choose_format(given, &job, error));
    if (option(given, "force") && !option(given, "output"))
        return FAIL(error, WRONG_USAGE, "--force needs --output");
    TRY(sw_reader_open(given->operands[0], NULL, &job.reader, error));
    sw_status status =
        option(given, "output") ? save_dump(&job, given, error) : print_dump(&job, error);
    piece_reader_release(&job.buffers);
    sw_series_close(job.series);
    sw_reader_close(job.reader);
    if (status == SW_E_GAP) {
        sw_error gap = *error;
        return FAIL(error, status, "%s (--fill gives one)", gap.message);
    }
    return status;
}

const command dump_command = {
    .name = "dump",
    .operands = "DATASET NAME [SLICE]",
    .summary = "Print a variable, or a slice of it, as text, CSV or .npy",
    .details = "SLICE is written as in NumPy: 10:20,::2 or ...,-1. The values are those of the\n"
               "newest step that holds NAME. A range or list of STEPS adds a first axis, of the\n"
               "steps among them that hold it; the blocks of a local variable add another.\n",
    .examples = "  stepwell dump run.sw T 10:20,::2 --step 40\n"
                "  stepwell dump run.sw T 5,7 --step : --format csv\n"
                "  stepwell dump run.sw particles --block 3 -o particles.npy\n",
    .least_operands = 2,
    .most_operands = 3,
    .takes_slice = true,
    .options = {{"step", 's', STEPS, "numbers and ranges, such as 40, -1, 0:100:10 or :"},
                {"block", 0, NUMBER("NUMBER", 0, UINT64_MAX - 1),
                 "slice this block, from its own origin"},
                {"field", 0, TEXT("NAME"), "one field of records; a.b is a field of a field"},
                {"fill", 0, TEXT("VALUE"), "the value of elements that nobody wrote"},
                {"format", 0, TEXT("FORMAT"), "text, csv or npy; by default FILE's extension"},
                {"output", 'o', TEXT("FILE"), "write FILE, which appears only when whole"},
                {"force", 0, FLAG, "replace FILE if it exists"}},
    .run = run_dump,
};
