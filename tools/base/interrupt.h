/* Putting off SIGINT, SIGTERM and SIGHUP until an unfinished output has been removed. */
#ifndef TOOLS_INTERRUPT_H
#define TOOLS_INTERRUPT_H

#include "base/basics.h"

/* From now on the first such signal is only noted. A second one kills at once. */
void defer_interrupts(void);

/* STOPPED once a signal has been noted. */
sw_status check_interrupt(void);

/* Dies of the noted signal, so that a shell's loop stops too. */
void die_if_interrupted(void);

#endif
