/* A link is a TCP connection between two programs, or a socket that listens for such.
 *
 * Only the calls with a deadline wait, and none raises SIGPIPE. A forked child does not keep its
 * parent's links, so a peer always learns that a process has ended. Failures are SW_E_IO. */
#ifndef SWI_LINK_H
#define SWI_LINK_H

#include "base/bytes.h"

/* All zero is closed. */
typedef struct swi_link {
    int fd;
    unsigned generation;
} swi_link;

typedef struct swi_address {
    char host[48]; /* a numeric address of IPv4 or IPv6 */
    uint32_t port;
} swi_address;

/* It is never 0, and differs between a forked child and its parent. */
unsigned swi_fork_generation(void);

static inline bool swi_link_is_open(const swi_link *link) {
    return link->generation == swi_fork_generation();
}

bool swi_address_is_valid(const swi_address *address);

/* Listens on a free port of one network interface, or if its name is empty, of all. *address is
 * then that of the first one that leads out of the machine. */
sw_status swi_link_listen(const char *interface, swi_link *listener, swi_address *address,
                          sw_error *error);

/* Returns 0, or an errno such as EAGAIN. */
int swi_link_accept(const swi_link *listener, swi_link *link);

/* A deadline is a time of swi_now. Passing it gives SW_E_TIMEOUT. */
sw_status swi_link_connect(const swi_address *address, double deadline, swi_link *link,
                           sw_error *error);

/* These move as many bytes as they can at once, which may be none. The end of the peer's bytes is
 * the failure ECONNRESET. */
sw_status swi_link_send(const swi_link *link, sw_string first, sw_string second, size_t *sent,
                        sw_error *error);
sw_status swi_link_receive(const swi_link *link, void *data, size_t size, size_t *got,
                           sw_error *error);

/* Waits until there is something to receive. */
sw_status swi_link_await(const swi_link *link, double deadline, sw_error *error);

/* These move all of the bytes, unless none moves for `patience` seconds. */
sw_status swi_link_send_all(const swi_link *link, sw_string bytes, double patience,
                            sw_error *error);
sw_status swi_link_receive_all(const swi_link *link, void *data, size_t size, double patience,
                               sw_error *error);

/* Whether the peer's machine has stopped answering. A peer that only does not read is not lost. */
bool swi_link_is_lost(const swi_link *link);

/* Accepts a closed link. */
void swi_link_close(swi_link *link);

#endif
