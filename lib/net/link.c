#include "net/link.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <math.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/system.h"

/* A machine that is silent for about 20 s counts as gone. */
#define IDLE_SECONDS 5
#define PROBE_SECONDS 3
#define PROBES 5
#define RETRANSMISSIONS 6

typedef union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} socket_address;

/* ---- The sockets of this process, for a forked child to close ---- */

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static bool *is_link; /* for each descriptor */
static size_t descriptors, links;
static unsigned generation = 1;
static int fork_handler_errno;

static void enter(void) {
    (void)pthread_mutex_lock(&guard);
}

static void leave(void) {
    (void)pthread_mutex_unlock(&guard);
}

static void close_in_child(void) {
    for (size_t fd = 0; fd < descriptors; fd++) {
        if (is_link[fd])
            (void)close((int)fd);
        is_link[fd] = false;
    }
    links = 0;
    generation++;
    leave();
}

__attribute__((constructor)) static void install_fork_handler(void) {
    fork_handler_errno = pthread_atfork(enter, leave, close_in_child);
}

unsigned swi_fork_generation(void) {
    return generation;
}

static bool make_room_for(size_t fd) {
    if (fd < descriptors)
        return true;
    size_t count = 2 * (fd + 1);
    bool *grown = realloc(is_link, count);
    if (!grown)
        return false;
    memset(grown + descriptors, 0, count - descriptors);
    is_link = grown;
    descriptors = count;
    return true;
}

/* Accepts a connection, or without a listener makes a socket. Returns 0 or an errno. */
static int open_link(const swi_link *listener, int family, swi_link *link) {
    const int flags = SOCK_NONBLOCK | SOCK_CLOEXEC;
    if (fork_handler_errno)
        return fork_handler_errno;
    enter();
    int fd = listener ? accept4(listener->fd, NULL, NULL, flags)
                      : socket(family, SOCK_STREAM | flags, 0);
    int cause = fd < 0 ? errno : make_room_for((size_t)fd) ? 0 : ENOMEM;
    if (cause == 0) {
        is_link[fd] = true;
        links++;
        *link = (swi_link){fd, generation};
        sw_add_to_counter(SW_COUNT_DESCRIPTORS, 1);
    } else if (fd >= 0) {
        (void)close(fd);
    }
    leave();
    return cause;
}

void swi_link_close(swi_link *link) {
    if (swi_link_is_open(link)) {
        enter();
        is_link[link->fd] = false;
        (void)close(link->fd);
        if (--links == 0) {
            free(is_link);
            is_link = NULL;
            descriptors = 0;
        }
        leave();
        sw_add_to_counter(SW_COUNT_DESCRIPTORS, -1);
    }
    *link = (swi_link){0};
}

/* ---- Making links ---- */

/* Returns 0 or an errno. Accepted connections inherit these from their listener. */
static int open_socket(int family, swi_link *link) {
    static const int options[][3] = {{IPPROTO_TCP, TCP_NODELAY, 1},
                                     {SOL_SOCKET, SO_KEEPALIVE, 1},
                                     {IPPROTO_TCP, TCP_KEEPIDLE, IDLE_SECONDS},
                                     {IPPROTO_TCP, TCP_KEEPINTVL, PROBE_SECONDS},
                                     {IPPROTO_TCP, TCP_KEEPCNT, PROBES}};
    int cause = open_link(NULL, family, link);
    for (size_t i = 0; cause == 0 && i < sizeof options / sizeof *options; i++)
        if (setsockopt(link->fd, options[i][0], options[i][1], &options[i][2], sizeof(int)) != 0)
            cause = errno;
    return cause;
}

static socklen_t size_of(const socket_address *address) {
    return address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
}

static bool parse(const swi_address *address, socket_address *parsed) {
    in_port_t port = htons((uint16_t)address->port);
    if (address->port == 0 || address->port > UINT16_MAX)
        return false;
    *parsed = (socket_address){.v4 = {.sin_family = AF_INET, .sin_port = port}};
    if (inet_pton(AF_INET, address->host, &parsed->v4.sin_addr) == 1)
        return true;
    *parsed = (socket_address){.v6 = {.sin6_family = AF_INET6, .sin6_port = port}};
    return inet_pton(AF_INET6, address->host, &parsed->v6.sin6_addr) == 1;
}

bool swi_address_is_valid(const swi_address *address) {
    return parse(address, &(socket_address){0});
}

/* The higher, the better for peers; 0 if it is of no use. */
static int rate(const struct ifaddrs *entry, const char *interface) {
    const socket_address *address = (const socket_address *)entry->ifa_addr;
    if (!address || !(entry->ifa_flags & IFF_UP) ||
        (*interface && strcmp(entry->ifa_name, interface) != 0))
        return 0;
    bool is_v4 = address->any.sa_family == AF_INET;
    if (!is_v4 &&
        (address->any.sa_family != AF_INET6 || IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr)))
        return 0;
    bool leads_out = (entry->ifa_flags & (IFF_LOOPBACK | IFF_RUNNING)) == IFF_RUNNING;
    return 1 + is_v4 + 2 * leads_out;
}

static sw_status choose_address(const char *interface, socket_address *chosen, sw_error *error) {
    struct ifaddrs *all;
    int best = 0;
    if (getifaddrs(&all) != 0)
        return sw_fail(error, SW_E_IO, errno, "cannot list the network interfaces");
    for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next)
        if (rate(entry, interface) > best) {
            best = rate(entry, interface);
            memcpy(chosen, entry->ifa_addr, size_of((const socket_address *)entry->ifa_addr));
        }
    freeifaddrs(all);
    if (best > 0)
        return SW_OK;
    return *interface ? SW_FAIL(error, SW_E_PARAMETER,
                                "no network interface %s is up and has an address",
                                swi_quote(interface).text)
                      : sw_fail(error, SW_E_IO, ENETDOWN, "no network interface is up");
}

sw_status swi_link_listen(const char *interface, swi_link *listener, swi_address *address,
                          sw_error *error) {
    socket_address own = {0};
    SW_TRY(choose_address(interface, &own, error));
    sa_family_t family = own.any.sa_family;
    *address = (swi_address){0};
    (void)inet_ntop(family, family == AF_INET ? (void *)&own.v4.sin_addr : &own.v6.sin6_addr,
                    address->host, sizeof address->host);
    if (!*interface)
        own = (socket_address){.v6.sin6_family = family};
    socklen_t size = size_of(&own);
    int cause = open_socket(family, listener);
    if (cause == 0 &&
        (bind(listener->fd, &own.any, size) != 0 || listen(listener->fd, SOMAXCONN) != 0 ||
         getsockname(listener->fd, &own.any, &size) != 0))
        cause = errno;
    address->port = ntohs(family == AF_INET ? own.v4.sin_port : own.v6.sin6_port);
    if (cause == 0)
        return SW_OK;
    swi_link_close(listener);
    return sw_fail(error, SW_E_IO, cause, "cannot listen at %s", address->host);
}

int swi_link_accept(const swi_link *listener, swi_link *link) {
    return open_link(listener, 0, link);
}

static sw_status await(const swi_link *link, short event, double deadline, sw_error *error) {
    for (;;) {
        double start = swi_now(), left = fmin(fmax(deadline - start, 0), IDLE_SECONDS);
        struct timespec span = {(time_t)left, (long)(fmod(left, 1) * 1e9)};
        int ready = ppoll(&(struct pollfd){link->fd, event, 0}, 1, &span, NULL);
        int cause = ready < 0 ? errno : 0;
        swi_count_since(SW_COUNT_WAIT_NANOSECONDS, start);
        if (ready > 0)
            return SW_OK;
        if (cause != 0 && cause != EINTR)
            return sw_fail(error, SW_E_IO, cause, "poll failed");
        if (swi_link_is_lost(link))
            return sw_fail(error, SW_E_IO, ETIMEDOUT, "its machine does not answer");
        if (swi_now() >= deadline)
            return SW_FAIL(error, SW_E_TIMEOUT, "timed out");
    }
}

sw_status swi_link_connect(const swi_address *address, double deadline, swi_link *link,
                           sw_error *error) {
    socket_address peer;
    int cause = parse(address, &peer) ? open_socket(peer.any.sa_family, link) : EINVAL;
    sw_status status = SW_OK;
    if (cause == 0 && connect(link->fd, &peer.any, size_of(&peer)) != 0)
        cause = errno;
    if (cause == EINPROGRESS && (status = await(link, POLLOUT, deadline, error)) == SW_OK &&
        getsockopt(link->fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause}) != 0)
        cause = errno;
    if (cause == 0)
        return SW_OK;
    swi_link_close(link);
    return status == SW_OK ? sw_fail(error, SW_E_IO, cause, "cannot connect") : status;
}

/* ---- Moving bytes ---- */

static sw_status conclude(ssize_t count, size_t *moved, sw_error *error) {
    *moved = count > 0 ? (size_t)count : 0;
    if (count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR)))
        return SW_OK;
    return sw_fail(error, SW_E_IO, count == 0 ? ECONNRESET : errno, "the connection has ended");
}

sw_status swi_link_send(const swi_link *link, sw_string first, sw_string second, size_t *sent,
                        sw_error *error) {
    struct iovec parts[] = {{(void *)first.data, first.size}, {(void *)second.data, second.size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    return conclude(swi_link_is_open(link) ? sendmsg(link->fd, &message, MSG_NOSIGNAL) : 0, sent,
                    error);
}

sw_status swi_link_receive(const swi_link *link, void *data, size_t size, size_t *got,
                           sw_error *error) {
    return conclude(swi_link_is_open(link) ? recv(link->fd, data, size, 0) : 0, got, error);
}

sw_status swi_link_await(const swi_link *link, double deadline, sw_error *error) {
    return await(link, POLLIN, deadline, error);
}

sw_status swi_link_send_all(const swi_link *link, sw_string bytes, double patience,
                            sw_error *error) {
    for (size_t done = 0, sent; done < bytes.size; done += sent) {
        sw_string rest = {bytes.data + done, bytes.size - done};
        SW_TRY(swi_link_send(link, rest, (sw_string){0}, &sent, error));
        if (sent == 0)
            SW_TRY(await(link, POLLOUT, swi_now() + patience, error));
    }
    return SW_OK;
}

sw_status swi_link_receive_all(const swi_link *link, void *data, size_t size, double patience,
                               sw_error *error) {
    for (size_t done = 0, got; done < size; done += got) {
        SW_TRY(swi_link_receive(link, (char *)data + done, size - done, &got, error));
        if (got == 0)
            SW_TRY(await(link, POLLIN, swi_now() + patience, error));
    }
    return SW_OK;
}

/* The system's own probes cover only a link with nothing to send. Otherwise it would go on trying
 * for a quarter of an hour. */
bool swi_link_is_lost(const swi_link *link) {
    struct tcp_info info;
    return getsockopt(link->fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0 &&
           (info.tcpi_retransmits >= RETRANSMISSIONS || info.tcpi_probes > PROBES) &&
           info.tcpi_last_ack_recv > 1000 * IDLE_SECONDS;
}
