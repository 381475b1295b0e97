/* A team is the ranks that write one output, all in this process. A rank has at most one shard, so
 * the command needs several ranks to write several shards. Only a collective call needs a thread
 * for each rank; between such calls, the caller uses any rank's writer itself. */
#ifndef TOOLS_TEAM_H
#define TOOLS_TEAM_H

#include "base/basics.h"

#define MAX_TEAM 256

typedef struct team team;

typedef enum collective {
    TEAM_OPEN,
    TEAM_END_STEP,
    TEAM_CANCEL_STEP,
    TEAM_CLOSE,
    TEAM_QUIT
} collective;

/* Creates the dataset at `path`. */
sw_status team_open(int size, const char *path, const sw_options *options, team **writers,
                    sw_error *error);

int team_size(const team *writers);
sw_writer *team_writer(const team *writers, int rank);

/* Ends or cancels the step on all ranks, and gives the failure of the lowest that has one. */
sw_status team_call(team *writers, collective call, sw_error *error);

/* Closes the dataset if `status` is SW_OK, or else leaves it unclosed. Gives the first failure. */
sw_status team_close(team *writers, sw_status status, sw_error *error);

#endif
