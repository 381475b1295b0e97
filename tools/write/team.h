/* The ranks that write one output. A rank has at most one shard, so a serial program needs several
 * to write several shards. Only collective calls need a thread for each; in between, the caller
 * uses any rank's writer itself. */
#ifndef TOOLS_TEAM_H
#define TOOLS_TEAM_H

#include "base/basics.h"

#define MAX_TEAM 256

typedef struct team team;

/* Creates the dataset at `path`. */
sw_status team_open(int size, const char *path, const sw_options *options, team **writers,
                    sw_error *error);

int team_size(const team *writers);
sw_writer *team_writer(const team *writers, int rank);

/* Several ranks always have a native engine, which does not wait here, so no thread is woken. */
sw_status team_begin_step(team *writers, sw_error *error);

/* Makes a collective call, such as sw_end_step, on all ranks. */
sw_status team_call(team *writers, sw_status (*call)(sw_writer *, sw_error *), sw_error *error);

/* Closes the dataset if `status` is SW_OK, or else leaves it unclosed; returns how it all went. */
sw_status team_close(team *writers, sw_status status, sw_error *error);

#endif
