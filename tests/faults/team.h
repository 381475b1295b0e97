/* The ranks that write. Linking team_serial.c or team_mpi.c decides what they are. */
#ifndef FAULTS_TEAM_H
#define FAULTS_TEAM_H

#include "harness.h"

void team_start(void);
void team_stop(void);
int team_rank(void);
int team_size(void);

/* Collective. No rank returns before all have come. */
void team_share(int from, void *data, size_t size);
sw_status team_open(sw_mode mode, const sw_options *options, sw_writer **writer, sw_error *error);

#endif
