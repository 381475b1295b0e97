/* stepwell repair. A step is first copied as convert would. If that meets damage, the step is
 * cancelled and made again from the variables that can be read to their end. */

#include "print/escape.h"
#include "print/output.h"
#include "print/progress.h"
#include "read/omissions.h"
#include "write/copy.h"
#include "write/corrections.h"

#define LOST "stepwell.lost"
#define DAMAGED_STEPS "stepwell.damaged_steps"

typedef struct repair_job {
    copier *copy;
    correction_copy corrections;
    bool has_corrections;
    uint64_t steps, damaged_steps;
    bool lost_any;
    bool writing; /* While it is set, a failure is the output's, and is not damage to get past. */
} repair_job;

/* Damage to a correction that has outlived its step shows as the drop of that step. */
static bool is_loss(const repair_job *job, sw_status status, const sw_error *error) {
    return is_damage(status, error) ||
           (status == SW_E_DROPPED && sw_first_step(job->copy->reader) == job->copy->first_step);
}

/* If `status` is damage, this reports that `step` has lost `what`, and gives SW_OK. */
static sw_status note_loss(repair_job *job, uint64_t step, const char *what, sw_status status,
                           const sw_error *error) {
    if (job->writing || !is_loss(job, status, error))
        return status;
    if (step != SW_NEWEST)
        print("step %" PRIu64 ": ", step);
    print("lost %s\n    %s\n", what, error->message);
    output_flush();
    job->lost_any = true;
    return SW_OK;
}

static sw_status copy_if_intact(void *context, const sw_array *array, sw_error *error) {
    repair_job *job = context;
    TRY(check_array(job->copy, array, error));
    job->writing = true;
    TRY(copy_array(job->copy, array, error));
    job->writing = false;
    return SW_OK;
}

static sw_status save_variables(repair_job *job, uint64_t step, uint64_t count, uint64_t *lost,
                                sw_error *error) {
    for (uint64_t index = 0; index < count; index++) {
        char what[sizeof(sw_quoted) + 16] = "a variable, and its name";
        OWNED(sw_array) array = NULL;
        sw_status status = sw_array_open_at(job->copy->reader, step, index, &array, error);
        if (status == SW_OK) {
            (void)snprintf(what, sizeof what, "variable %s",
                           QUOTED(sw_array_describe(array)->name));
            status = copy_if_intact(job, array, error);
        }
        *lost += status != SW_OK;
        TRY(note_loss(job, step, what, status, error));
    }
    return SW_OK;
}

static sw_status save_kept_value(void *context, const sw_array *array, sw_error *error) {
    char what[sizeof(sw_quoted) + 32];
    (void)snprintf(what, sizeof what, "the kept value of %s",
                   QUOTED(sw_array_describe(array)->name));
    return note_loss(context, SW_NEWEST, what, copy_if_intact(context, array, error), error);
}

static sw_status set_loss_attribute(repair_job *job, const char *name, sw_type type,
                                    const void *value, sw_error *error) {
    job->copy->attributes_of = NO_STEP;
    sw_attribute attribute = {
        .name = name, .type = type, .data = value, .size = sw_type_size(type)};
    return sw_set_attribute(team_writer(job->copy->writers, 0), NULL, &attribute, error);
}

static sw_status save_intact_parts(repair_job *job, uint64_t step, sw_error *error) {
    copier *copy = job->copy;
    TRY(copy_begin_step(copy, step, error));
    uint64_t count = 0;
    uint64_t lost = 0;
    sw_status listed = sw_variable_count(copy->reader, step, &count, error);
    TRY(note_loss(job, step, "all variables", listed, error));
    sw_status described = copy_attributes(copy, step, error);
    if (listed == SW_OK || !is_damage(described, error))
        TRY(note_loss(job, step, "the dataset's attributes", described, error));
    TRY(save_variables(job, step, listed == SW_OK ? count : 0, &lost, error));
    if (step == copy->first_step)
        TRY(note_loss(job, SW_NEWEST, "any further values that were kept from dropped steps",
                      visit_kept_values(copy->reader, save_kept_value, job, error), error));
    sw_status corrected =
        job->has_corrections ? copy_corrections(&job->corrections, step, error) : SW_OK;
    TRY(note_loss(job, step,
                  "its corrections, if any; a name that it removed is back, and so are "
                  "attributes that it changed",
                  corrected, error));
    if (listed == SW_OK && described == SW_OK && corrected == SW_OK && lost == 0)
        return SW_OK;

    job->damaged_steps++;
    copy->whole_from = step + 1;
    char text[128] = "all variables";
    if (listed == SW_OK)
        (void)snprintf(text, sizeof text, "%" PRIu64 " of %" PRIu64 " variable%s%s%s", lost, count,
                       plural(count), described == SW_OK ? "" : ", and the dataset's attributes",
                       corrected == SW_OK ? "" : ", and any corrections");
    sw_string attribute = string_of(text);
    return set_loss_attribute(job, LOST, SW_STRING, &attribute, error);
}

static sw_status save_step(repair_job *job, uint64_t step, sw_error *error) {
    copier *copy = job->copy;
    sw_status status = copy_step(copy, step, copy_array, copy, error);
    if (status == SW_OK && job->has_corrections)
        status = copy_corrections(&job->corrections, step, error);
    if (is_loss(job, status, error)) {
        TRY(copy_cancel_step(copy, error));
        status = save_intact_parts(job, step, error);
    }
    TRY(status);
    return team_call(copy->writers, TEAM_END_STEP, error);
}

static sw_status note_omission(void *context, const char *variable, const char *what,
                               sw_error *error) {
    (void)error;
    print("lost what Stepwell cannot read%s%s\n    %s\n", variable ? " of variable " : "",
          variable ? QUOTED(variable) : "", what);
    ((repair_job *)context)->lost_any = true;
    return SW_OK;
}

static sw_status check_newest(void *context, const char *name, bool *copied, sw_error *error) {
    repair_job *job = context;
    OWNED(sw_array) array = NULL;
    sw_status status = sw_array_open(job->copy->reader, SW_NEWEST, name, &array, error);
    if (status == SW_OK && sw_array_describe(array)->step < job->copy->whole_from)
        status = check_array(job->copy, array, error);
    *copied = status == SW_OK || status == SW_E_NO_VARIABLE || status == SW_E_NO_STEP;
    char what[sizeof(sw_quoted) + 32];
    (void)snprintf(what, sizeof what, "the last attributes of %s", QUOTED(name));
    return *copied ? SW_OK : note_loss(job, SW_NEWEST, what, status, error);
}

static sw_status save_last_attributes(repair_job *job, sw_error *error) {
    copier *copy = job->copy;
    TRY(copy_attributes(copy, SW_NEWEST, error));
    return copy_late_attributes(copy->reader, team_writer(copy->writers, 0), check_newest, job,
                                error);
}

static sw_status save_steps(void *context, copier *copy, sw_error *error) {
    repair_job *job = context;
    job->copy = copy;
    job->corrections =
        (correction_copy){.reader = copy->reader, .writer = team_writer(copy->writers, 0)};
    job->has_corrections = describe_dataset(copy->reader).has_corrections;
    job->steps = sw_step_count(copy->reader) - copy->first_step;
    bool foreign = is_foreign(copy->reader);
    progress_begin("repairing", job->steps, "step");
    for (uint64_t done = 0; done < job->steps; done++) {
        TRY(save_step(job, copy->first_step + done, error));
        if (foreign && copy->whole_from <= done)
            TRY(visit_omissions(copy->reader, done, NULL, note_omission, job, error));
        progress_reach(done + 1);
    }
    sw_status edited = check_unedited(copy->reader, error);
    TRY(edited == SW_E_UNSUPPORTED ? note_omission(job, NULL, error->message, error) : edited);
    TRY(note_loss(job, SW_NEWEST, "the dataset's last attributes", save_last_attributes(job, error),
                  error));
    if (job->damaged_steps == 0)
        return SW_OK;
    return set_loss_attribute(job, DAMAGED_STEPS, SW_UINT64, &job->damaged_steps, error);
}

/* A scan cannot find what only the header held, nor tell whether there was any such thing. */
static void note_lost_header(const char *path, uint64_t first_step) {
    OWNED(sw_reader) reader = NULL;
    sw_error error;
    if (sw_reader_open(path, NULL, &reader, &error) != SW_OK) {
        print("found the steps by scanning; attributes set after the last, if any, are gone\n"
              "    %s\n",
              error.message);
        if (first_step > 0)
            print("the files of the steps before %" PRIu64 " are missing, which is taken to mean "
                  "that they were dropped\n",
                  first_step);
    }
}

static sw_status run_repair(const arguments *given, sw_error *error) {
    sw_options options = {SW_SIZED(sw_options), .salvage = true,
                          .set_aside = option(given, "set-aside")};
    OWNED(sw_reader) reader = NULL;
    TRY(sw_reader_open(given->operands[0], &options, &reader, error));
    repair_job job = {0};
    uint64_t first_step = sw_first_step(reader);
    TRY(copy_dataset(given, reader, save_steps, &job, error));
    note_lost_header(given->operands[0], first_step);
    print_name(given->operands[1]);
    print(": saved %" PRIu64 " of %" PRIu64 " step%s whole%s\n", job.steps - job.damaged_steps,
          job.steps, plural(job.steps),
          job.damaged_steps ? "; the rest have the attribute " LOST : "");
    return job.lost_any ? REPORTED : SW_OK;
}

const command repair_command = {
    .name = "repair",
    .operands = "IN OUT",
    .summary = "Save all that is intact in a damaged dataset as a new one",
    .details = "IN is left as it is. Steps and rows keep their numbers; if old steps were\n"
               "dropped, the rest start at 0. A damaged step keeps its intact variables, gets\n"
               "the attribute " LOST " and is reported. If anything was lost, OUT is\n"
               "still written, and the exit status is 1. With --set-aside, OUT has the steps that\n"
               "an append set aside as damaged, in place of those that took their numbers.\n",
    .examples = "  stepwell repair run.sw saved.sw\n",
    .least_operands = 2,
    .most_operands = 2,
    .options = {{"set-aside", 0, FLAG, "take the steps that an append set aside"},
                OUTPUT_OPTIONS("native or hdf5, whatever OUT's name")},
    .run = run_repair,
};
