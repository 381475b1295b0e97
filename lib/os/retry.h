#ifndef SWI_RETRY_H
#define SWI_RETRY_H

#include <errno.h>

/* Repeats a system call that a signal interrupted. */
#define SWI_RETRY(result, call)                                                                    \
    do {                                                                                           \
        (result) = (call);                                                                         \
    } while ((result) < 0 && errno == EINTR)

#endif
