/* An interrupt is SIGINT, SIGTERM or SIGHUP. While an output is unfinished, an interrupt is only
 * noted, so that the command can remove that output before it dies. */
#ifndef TOOLS_INTERRUPT_H
#define TOOLS_INTERRUPT_H

#include <sys/types.h>

#include "base/basics.h"

/* From this call on, the first interrupt is only noted. A second one kills at once. */
void defer_interrupts(void);

/* An interrupt, also one that has been noted already, then kills this child. 0 means none. */
void kill_on_interrupt(pid_t child);

/* Keeps interrupts from a child, whose parent deals with them. This lasts through exec. */
void block_interrupts(void);

/* Gives STOPPED once an interrupt has been noted. */
sw_status check_interrupt(void);

/* Dies of the noted interrupt, so that a shell's loop stops too. */
void die_if_interrupted(void);

#endif
