/* A recording of every change that the ranks make to files, in the order in which they made them.
 */
#ifndef FAULTS_TAPE_H
#define FAULTS_TAPE_H

#include "harness.h"

#define TAPE "tape"

typedef enum event_kind {
    WROTE,
    TRUNCATED, /* to `offset` */
    CREATED,
    RENAMED,
    REMOVED,
    MADE_FOLDER,
    SYNCED,
    SYNCED_FOLDER,
    SYNCED_PARENT,
    PROMISED /* its data is a history */
} event_kind;

/* `size` bytes of data follow it. */
struct event {
    uint64_t kind, inode, offset, size;
    char name[FILE_NAME_SIZE], new_name[FILE_NAME_SIZE];
};

void start_tape(void);
bool is_taping(void);

/* Between these, no other thread opens or closes a file, nor does another rank that tapes. */
void take_turn(void);
void end_turn(void);

/* Does nothing unless the tape has been started. */
void tape(struct event event, const void *data);

#endif
