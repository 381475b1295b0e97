/* stepwell reindex */
#include "cli/command.h"

static sw_status run_reindex(const arguments *given, sw_error *error) {
    return sw_reindex(given->operands[0], error);
}

const command reindex_command = {
    .name = "reindex",
    .operands = "DATASET",
    .summary = "Rebuild a native dataset's name index in place",
    .details = "The index only makes names quick to find, so no data is touched. A dataset that a\n"
               "writer has open is refused.\n",
    .examples = "  stepwell reindex run.sw\n",
    .least_operands = 1,
    .most_operands = 1,
    .run = run_reindex,
};
