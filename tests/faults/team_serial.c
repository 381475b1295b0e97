#include "team.h"

void team_start(void) {
}

void team_stop(void) {
}

int team_rank(void) {
    return 0;
}

int team_size(void) {
    return 1;
}

void team_share(int from, void *data, size_t size) {
    (void)from, (void)data, (void)size;
}

sw_status team_open(sw_mode mode, const sw_options *options, sw_writer **writer, sw_error *error) {
    return sw_writer_open(DATASET, mode, options, writer, error);
}
