/* Splits a team into the writers and the readers of a stream. Its other ranks stand by. */
#ifndef SIDES_H
#define SIDES_H

#include "team.h"

/* This rank's side. */
extern struct side {
    MPI_Comm comm;
    int rank, size;
    int writers, readers;
} side;

/* The parameters of a stream with these engine_options. */
#define STREAM(options) "{\"engine\": \"stream\", \"engine_options\": {" options "}}"

/* The rest is collective: over the team, over both sides, or over one. */

void on_sides(int writers, int readers, void (*write)(void), void (*read)(void));

void sides_meet(void);

sw_status try_stream_writer(const char *params, sw_writer **writer);
sw_status try_stream_reader(const char *params, sw_reader **reader);
sw_writer *stream_writer(const char *params);
sw_reader *stream_reader(const char *params);

/* The failure is the same on all ranks of this side. */
void assert_side_shares_failure(void);

/* Local. Steps are rows "n" of `length` numbers that start at 1000 times the step's. */
sw_status try_step(sw_writer *writer, uint64_t length);
void await_step(sw_reader *reader, uint64_t step);
void read_step(sw_reader *reader, uint64_t step, uint64_t length);
void assert_ends_at(sw_reader *reader, uint64_t step);

#endif
