#include "simulation.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOT_RUN (-1)

typedef struct tape {
    char *bytes;
    size_t size;
} tape;

/* What the ranks of a communicator have in common. The child's writes must reach rank 0. */
typedef struct common {
    _Alignas(64) char window[64];
    tape broadcasts;
    FILE *mail; /* the messages to rank 0, each after its size */
    off_t mail_size;
    off_t next_message[]; /* of each rank */
} common;

typedef struct endpoint {
    sw_comm comm;
    common *common;
    int node, place; /* in the job */
    size_t played;   /* of the tape */
} endpoint;

static simulation *job;
static common *world, *aggregators;
/* For node 0, and for the other node that is running. */
static common *nodes[2], *groups[2];

void die(const char *message) {
    (void)fprintf(stderr, "many_ranks: %s\n", message);
    _exit(1);
}

static void require(bool succeeded) {
    if (!succeeded)
        die(strerror(errno));
}

static void clear(common *self, int size) {
    self->broadcasts.size = 0;
    self->mail_size = 0;
    for (int rank = 0; rank < size; rank++)
        self->next_message[rank] = NOT_RUN;
}

/* `senders` counts the ranks that may send; it is 0 if none does. */
static common *new_common(int senders) {
    common *self = mmap(NULL, sizeof *self + (size_t)senders * sizeof(off_t),
                        PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(self != MAP_FAILED);
    if (senders > 0)
        require((self->mail = tmpfile()) != NULL);
    clear(self, senders);
    return self;
}

static sw_comm *join(common *shared, int rank, int size, int node, int place);

static void run(int node, int place) {
    int rank = job->round_robin ? place * job->nodes + node : node * job->ranks_per_node + place;
    if (place == 0) {
        clear(nodes[node > 0], 0);
        clear(groups[node > 0], job->ranks_per_node);
    }
    job->run_rank(join(world, rank, job->nodes * job->ranks_per_node, node, place));
}

static void run_all_but_rank_0(void) {
    pid_t child = fork();
    require(child >= 0);
    if (child == 0) {
        for (int place = 1; place < job->ranks_per_node; place++)
            run(0, place);
        for (int node = 1; node < job->nodes; node++)
            run(node, 0);
        _exit(0);
    }
    int status;
    require(waitpid(child, &status, 0) == child);
    if (status != 0)
        die("a simulated rank failed");
}

static void append(common *shared, const void *data, size_t size) {
    require(pwrite(fileno(shared->mail), data, size, shared->mail_size) == (ssize_t)size);
    shared->mail_size += (off_t)size;
}

/* No other rank of the communicator runs meanwhile, so a rank's messages lie end to end. */
static sw_status send_up(sw_comm *comm, int to, const void *data, size_t size, bool paced,
                         sw_error *error) {
    (void)paced, (void)error;
    common *shared = ((endpoint *)comm)->common;
    if (to != 0 || !shared->mail)
        die("a message does not go to an aggregator");
    if (shared->next_message[comm->rank] == NOT_RUN)
        shared->next_message[comm->rank] = shared->mail_size;
    append(shared, &size, sizeof size);
    append(shared, data, size);
    return SW_OK;
}

static void take(common *shared, int from, void *data, size_t size) {
    off_t *at = &shared->next_message[from];
    if (*at == NOT_RUN || pread(fileno(shared->mail), data, size, *at) != (ssize_t)size)
        die("a rank waits for a message that was never sent");
    *at += (off_t)size;
}

static sw_status receive(sw_comm *comm, int from, void *data, size_t capacity, size_t *size,
                         sw_error *error) {
    (void)error;
    const endpoint *self = (endpoint *)comm;
    if (comm->rank != 0 || !self->common->mail)
        die("a message does not go to an aggregator");
    if (self->common->next_message[from] == NOT_RUN && self->node == 0)
        run_all_but_rank_0();
    else if (self->common->next_message[from] == NOT_RUN)
        run(self->node, from);
    take(self->common, from, size, sizeof *size);
    if (*size > capacity)
        die("a message is larger than its buffer");
    take(self->common, from, data, *size);
    if (self->node == 0) {
        traffic *seen = self->common == aggregators ? &job->from_aggregators : &job->from_members;
        seen->messages++;
        seen->bytes += *size;
    }
    return SW_OK;
}

static sw_status broadcast(sw_comm *comm, int root, void *data, size_t size, sw_error *error) {
    endpoint *self = (endpoint *)comm;
    tape *told = &self->common->broadcasts;
    if (root != 0) /* Only a rank that has failed does that, to tell why. */
        die(size == sizeof(sw_error) ? ((sw_error *)data)->message : "a broadcast goes up");
    if (comm->rank == 0) {
        require((told->bytes = realloc(told->bytes, told->size + size + 1)) != NULL);
        memcpy(told->bytes + told->size, data, size);
        told->size += size;
        return SW_OK;
    }
    if (size > told->size - self->played)
        return sw_fail(error, SW_E_TIMEOUT, 0, "rank 0 has not got this far");
    memcpy(data, told->bytes + self->played, size);
    self->played += size;
    return SW_OK;
}

/* The library uses it to ask who has failed. A rank that has will end the simulation by itself. */
static sw_status minimum(sw_comm *comm, int64_t *values, int count, sw_error *error) {
    (void)comm, (void)values, (void)count, (void)error;
    return SW_OK;
}

/* The library uses it to count the ranks of all nodes, with a value from the first of each. */
static sw_status sum(sw_comm *comm, uint64_t value, uint64_t *before, uint64_t *total,
                     sw_error *error) {
    const endpoint *self = (endpoint *)comm;
    sw_status status = broadcast(comm, 0, &value, sizeof value, error);
    *before = value * (uint64_t)(self->node + (self->place > 0));
    *total = value * (uint64_t)job->nodes;
    return status;
}

static sw_status split(sw_comm *comm, int colour, sw_comm **part, sw_error *error) {
    (void)error;
    const endpoint *self = (endpoint *)comm;
    int node = self->node, place = self->place;
    if (colour == SW_COMM_NONE)
        *part = NULL;
    else if (colour > 0)
        die("a node has more than one shard");
    else if (colour == SW_COMM_NODE)
        *part = join(nodes[node > 0], place, job->ranks_per_node, node, place);
    else if (self->common == world)
        *part = join(aggregators, node, job->nodes, node, place);
    else
        *part = join(groups[node > 0], place, job->ranks_per_node, node, place);
    return SW_OK;
}

static sw_status share(sw_comm *comm, void **memory, sw_error *error) {
    (void)error;
    *memory = ((endpoint *)comm)->common->window;
    return SW_OK;
}

static void release(sw_comm *comm, bool alone) {
    (void)alone;
    free(comm);
}

static sw_comm *join(common *shared, int rank, int size, int node, int place) {
    endpoint *self = malloc(sizeof *self);
    require(self != NULL);
    *self = (endpoint){.comm = {SW_SIZED(sw_comm), .rank = rank, .size = size, .send = send_up,
                                .receive = receive, .broadcast = broadcast, .minimum = minimum,
                                .sum = sum, .split = split, .share = share, .release = release},
                       .common = shared,
                       .node = node,
                       .place = place};
    return &self->comm;
}

void simulate(simulation *wanted) {
    job = wanted;
    world = new_common(0);
    aggregators = new_common(job->nodes);
    for (int i = 0; i < 2; i++) {
        nodes[i] = new_common(0);
        groups[i] = new_common(job->ranks_per_node);
    }
    run(0, 0);
}
