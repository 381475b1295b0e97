/* The seam under the library. The linker (--wrap) sends the library's system calls to seam_files.c
 * and its allocations to seam_memory.c, which count them and make call N go wrong. Only one thread
 * may allocate.
 */
#ifndef FAULTS_SEAM_H
#define FAULTS_SEAM_H

#include "harness.h"

typedef enum fault_kind {
    NO_SPACE,
    IO_ERROR,
    INTERRUPTION,
    SHORT_TRANSFER,
    NO_MEMORY,
    NO_LOCKS,
    KILL,
    NO_FAULT
} fault_kind;

struct fault {
    fault_kind kind;
    uint64_t at;  /* among the calls that can go wrong in this way, from 1; 0 only counts them */
    bool lasting; /* all later ones go wrong too */
};

struct strike {
    uint64_t calls;
    char call[32], file[FILE_NAME_SIZE]; /* the first that went wrong; empty if none did */
};

void arm(struct fault fault);
struct strike disarm(void);

/* A killed process leaves its strike in this file. */
#define LAST_WORDS "last words"

size_t live_allocations(void);
size_t open_descriptors(void);

/* ---- For the wrappers ---- */

#define CAN(kind) (1U << (kind))

/* How this call is to go wrong, of the `ways` in which it can. */
fault_kind consult(unsigned ways, const char *call, const char *file);
_Noreturn void die(void);

/* Declares real_NAME and opens the definition of its stand-in. */
#define WRAP(type, name, parameters)                                                               \
    type real_##name parameters __asm__("__real_" #name);                                          \
    type wrap_##name parameters __asm__("__wrap_" #name);                                          \
    type wrap_##name parameters

#endif
