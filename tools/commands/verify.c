/* stepwell verify */

#include "cli/command.h"
#include "print/escape.h"
#include "print/output.h"
#include "print/progress.h"
#include "read/dataset.h"
#include "read/omissions.h"

/* Steps are checked in this many batches at most, so that there is progress to show. */
#define BATCHES 100

typedef struct verification {
    bool json;
    uint64_t findings;
    uint64_t unchecked; /* the findings that are not damage, but what cannot be read */
    uint64_t damaged_steps;
    uint64_t counted_to; /* Findings come in step order; the steps before this are counted. */
} verification;

static void print_json_damage(const verification *job, const sw_damage *damage) {
    print_text(job->findings ? ", {" : "{");
    if (damage->step_count > 0)
        print("\"first_step\": %" PRIu64, damage->first_step);
    else
        print_text("\"first_step\": null");
    print(", \"steps\": %" PRIu64, damage->step_count);
    print_json_string(", \"variable\": ", damage->variable);
    print_json_string(", \"message\": ", damage->error->message);
    print_text("}");
}

static void print_text_damage(const sw_damage *damage) {
    if (damage->step_count == 0)
        print_text("no step");
    else if (damage->step_count == 1)
        print("step %" PRIu64, damage->first_step);
    else
        print("steps %" PRIu64 "..%" PRIu64, damage->first_step,
              damage->first_step + damage->step_count - 1);
    if (damage->variable)
        print_json_string(", variable ", damage->variable);
    print("\n    %s\n", damage->error->message);
    output_flush();
}

static bool report(void *context, const sw_damage *damage) {
    verification *job = context;
    if (job->json)
        print_json_damage(job, damage);
    else
        print_text_damage(damage);
    job->findings++;
    uint64_t first = greatest(damage->first_step, job->counted_to);
    uint64_t end = damage->first_step + damage->step_count;
    if (damage->step_count > 0 && end > first) {
        job->damaged_steps += end - first;
        job->counted_to = end;
    }
    return output_check() == SW_OK;
}

static sw_status ignore_reported(const verification *job, sw_status status) {
    return status == SW_OK || (status == SW_E_CORRUPT && job->findings > 0) ? output_check()
                                                                            : status;
}

static sw_status report_omission(void *context, const char *variable, const char *what,
                                 sw_error *error) {
    (void)error;
    verification *job = context;
    sw_error finding;
    (void)sw_fail(&finding, SW_E_UNSUPPORTED, 0, "cannot check %s", what);
    job->unchecked++;
    (void)report(job, &(sw_damage){.variable = variable, .error = &finding});
    return output_check();
}

static sw_status verify_all(verification *job, sw_reader *reader, sw_error *error) {
    uint64_t steps = sw_step_count(reader);
    uint64_t batch = count_kept(reader) / BATCHES + 1;
    progress_begin("verifying", count_kept(reader), "step");
    for (uint64_t first = sw_first_step(reader); first < steps; first += batch) {
        uint64_t count = least(steps - first, batch);
        TRY(ignore_reported(job, sw_verify(reader, first, count, report, job, error)));
        progress_add((double)count, 0);
    }
    bool foreign = is_foreign(reader);
    for (uint64_t step = 0, end = least(steps, omissions_end(reader)); step < end; step++)
        TRY(ignore_reported(job, visit_omissions(reader, step, NULL, report_omission, job, error)));
    sw_status status = sw_verify_files(reader, report, job, error);
    if (status == SW_E_UNSUPPORTED && !foreign) {
        job->unchecked++;
        (void)report(job, &(sw_damage){.error = error});
    }
    return ignore_reported(job, status == SW_E_UNSUPPORTED && job->unchecked > 0 ? SW_OK : status);
}

static void print_conclusion(const verification *job, const char *path, sw_reader *reader) {
    bool closed = describe_dataset(reader).closed; /* Damage that fails this has been reported. */
    uint64_t first = sw_first_step(reader);
    if (job->json) {
        print("], \"steps\": %" PRIu64 ", \"first_step\": %" PRIu64 ", \"damaged_steps\": %" PRIu64
              ", \"closed\": %s, \"intact\": %s}\n",
              sw_step_count(reader), first, job->damaged_steps, closed ? "true" : "false",
              job->findings ? "false" : "true");
        return;
    }
    uint64_t steps = count_kept(reader);
    print_name(path);
    if (job->unchecked > 0 && job->unchecked == job->findings) {
        print(": %" PRIu64 " part%s could not be checked; no damage in the rest\n", job->unchecked,
              plural(job->unchecked));
        return;
    }
    if (job->findings == 0)
        print(": intact, %" PRIu64 " step%s", steps, plural(steps));
    else
        print(": damaged; %" PRIu64 " of %" PRIu64 " step%s affected", job->damaged_steps, steps,
              plural(steps));
    if (first > 0)
        print(" (those before %" PRIu64 " were dropped)", first);
    print_text(job->findings ? ". 'stepwell repair' saves what is intact.\n"
               : closed      ? "\n"
                             : "; not closed\n");
}

/* A dataset too damaged to open as it is may still have steps to check. */
static sw_status open_to_verify(verification *job, const char *path, sw_reader **reader,
                                sw_error *error) {
    sw_status status = sw_reader_open(path, NULL, reader, error);
    if (!is_damage(status, error))
        return status;
    (void)report(job, &(sw_damage){.error = error});
    sw_options options = {SW_SIZED(sw_options), .salvage = true};
    return sw_reader_open(path, &options, reader, error);
}

static sw_status run_verify(const arguments *given, sw_error *error) {
    const char *path = given->operands[0];
    verification job = {.json = option(given, "json")};
    OWNED(sw_reader) reader = NULL;
    print_text(job.json ? "{\"damage\": [" : "");
    sw_status status = open_to_verify(&job, path, &reader, error);
    if (status == SW_OK)
        status = verify_all(&job, reader, error);
    if (status == SW_OK) {
        print_conclusion(&job, path, reader);
    } else if (job.json) {
        print_json_string("], \"intact\": false, \"error\": ", error->message);
        print_text("}\n");
    }
    return job.findings > 0 && (status == SW_OK || status == STOPPED) ? REPORTED : status;
}

const command verify_command = {
    .name = "verify",
    .operands = "DATASET",
    .summary = "Check every stored byte, and list what damage affects",
    .details = "It changes nothing. The exit status is 1 if there is any damage, or a part of\n"
               "an HDF5 file that cannot be read.\n",
    .examples = "  stepwell verify run.sw\n"
                "  stepwell verify run.sw --json > damage.json\n",
    .least_operands = 1,
    .most_operands = 1,
    .options = {{"json", 0, FLAG, "print JSON"}},
    .run = run_verify,
};
