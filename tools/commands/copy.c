/* stepwell copy */
#include "cli/command.h"
#include "print/escape.h"
#include "print/numbers.h"
#include "print/output.h"
#include "write/transfer.h"

static void print_result(const char *path, const sw_copy_info *info) {
    uint64_t steps = info->steps - info->first_step;
    print_name(path);
    print(": %" PRIu64 " step%s, %" PRIu64 " new; %s sent\n", steps, plural(steps), info->new_steps,
          format_size((double)info->sent_bytes).text);
}

static sw_status run_copy(const arguments *given, sw_error *error) {
    const char *source = given->operands[0];
    const char *destination = given->operands[1];
    sw_copy_info info;
    if (!*source || !*destination)
        return FAIL(error, WRONG_USAGE, "SOURCE and DESTINATION cannot be empty");
    TRY(transfer_dataset(source, destination, option(given, "force"),
                         (unsigned)number_option(given, "transfers", 0), &info, error));
    print_result(destination, &info);
    if (!info.was_closed)
        complain("%s is not closed; the copy has the steps that were committed", QUOTED(source));
    return SW_OK;
}

const command copy_command = {
    .name = "copy",
    .operands = "SOURCE DESTINATION",
    .summary = "Copy a native dataset as it is, to or from a path or a URL",
    .details = "Either side may be a URL, such as s3://bucket/run.sw. The copy has the whole\n"
               "steps of one moment, also while a writer is at work, and their checksums are\n"
               "checked. Run again, also after a kill, it sends only what is new, and gives up\n"
               "the steps that SOURCE has taken back or dropped. Any other dataset at\n"
               "DESTINATION needs --force, and stays until the copy is whole.\n",
    .examples = "  stepwell copy run.sw backup.sw\n"
                "  stepwell copy run.sw backup.sw --force --transfers 2\n",
    .least_operands = 2,
    .most_operands = 2,
    .options = {{"force", 0, FLAG, "replace another dataset at DESTINATION"},
                {"transfers", 0, NUMBER("N", 1, 64), "how many at once; 16 for a URL"}},
    .run = run_copy,
};
