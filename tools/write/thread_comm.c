/* Nothing is queued. A sender waits until its message has been taken. In a collective call, each
 * rank publishes a pointer to its data, which the others use between two barriers. */
#include "write/thread_comm.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

typedef struct group group;

typedef struct member {
    sw_comm comm;
    group *group;
    void *published;
    pthread_cond_t wake;
    struct member *receiver; /* while a message waits */
    sw_string message;
} member;

struct group {
    pthread_mutex_t lock;
    pthread_barrier_t barrier;
    atomic_int users;
    alignas(max_align_t) char shared[64];
    member members[];
};

static group *create_group(int size);

static sw_status send_message(sw_comm *comm, int to, const void *data, size_t size, bool paced,
                              sw_error *error) {
    (void)paced, (void)error;
    member *self = (member *)comm;
    pthread_mutex_lock(&self->group->lock);
    self->message = (sw_string){data, size};
    self->receiver = &self->group->members[to];
    pthread_cond_signal(&self->receiver->wake);
    while (self->receiver)
        pthread_cond_wait(&self->wake, &self->group->lock);
    pthread_mutex_unlock(&self->group->lock);
    return SW_OK;
}

static sw_status receive_message(sw_comm *comm, int from, void *data, size_t capacity, size_t *size,
                                 sw_error *error) {
    member *self = (member *)comm;
    member *sender = &self->group->members[from];
    pthread_mutex_lock(&self->group->lock);
    while (sender->receiver != self)
        pthread_cond_wait(&self->wake, &self->group->lock);
    *size = sender->message.size;
    if (*size > 0 && *size <= capacity)
        memcpy(data, sender->message.data, *size);
    sender->receiver = NULL;
    pthread_cond_signal(&sender->wake);
    pthread_mutex_unlock(&self->group->lock);
    return *size <= capacity ? SW_OK : FAIL(error, SW_E_COMM, "rank %d sent too much", from);
}

static void wait_at_barrier(sw_comm *comm) {
    (void)pthread_barrier_wait(&((member *)comm)->group->barrier);
}

/* Gives all members, whose pointers are valid until the next barrier. */
static const member *publish(sw_comm *comm, void *pointer) {
    member *self = (member *)comm;
    self->published = pointer;
    wait_at_barrier(comm);
    return self->group->members;
}

static sw_status broadcast(sw_comm *comm, int root, void *data, size_t size, sw_error *error) {
    (void)error;
    const member *all = publish(comm, data);
    if (comm->rank != root && size > 0)
        memcpy(data, all[root].published, size);
    wait_at_barrier(comm);
    return SW_OK;
}

static sw_status minimum(sw_comm *comm, int64_t *values, int count, sw_error *error) {
    const member *all = publish(comm, values);
    for (int rank = 1; comm->rank == 0 && rank < comm->size; rank++) {
        const int64_t *theirs = all[rank].published;
        for (int i = 0; i < count; i++)
            values[i] = theirs[i] < values[i] ? theirs[i] : values[i];
    }
    wait_at_barrier(comm);
    return broadcast(comm, 0, values, (size_t)count * sizeof *values, error);
}

static sw_status sum(sw_comm *comm, uint64_t value, uint64_t *before, uint64_t *total,
                     sw_error *error) {
    (void)error;
    const member *all = publish(comm, &value);
    *total = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        if (rank == comm->rank)
            *before = *total;
        *total += *(const uint64_t *)all[rank].published;
    }
    wait_at_barrier(comm);
    return SW_OK;
}

static sw_status split(sw_comm *comm, int colour, sw_comm **part, sw_error *error) {
    const member *all = publish(comm, &colour);
    int first = comm->rank;
    int place = 0;
    int size = 0;
    for (int rank = comm->size - 1; rank >= 0; rank--)
        if (*(const int *)all[rank].published == colour) {
            first = rank;
            place += rank < comm->rank;
            size++;
        }
    wait_at_barrier(comm);

    bool joins = colour != SW_COMM_NONE;
    group *created = joins && place == 0 ? create_group(size) : NULL;
    group *joined = publish(comm, created)[first].published;
    wait_at_barrier(comm);
    int64_t everyone_joined = joined || !joins;
    (void)minimum(comm, &everyone_joined, 1, error);
    *part = joined ? &joined->members[place].comm : NULL;
    if (everyone_joined)
        return SW_OK;
    if (*part)
        (*part)->release(*part, true);
    *part = NULL;
    return NO_MEMORY(error);
}

static sw_status share(sw_comm *comm, void **memory, sw_error *error) {
    (void)error;
    *memory = ((member *)comm)->group->shared;
    return SW_OK;
}

static void release(sw_comm *comm, bool alone) {
    (void)alone;
    group *owner = ((member *)comm)->group;
    if (--owner->users > 0)
        return;
    for (int rank = 0; rank < comm->size; rank++)
        pthread_cond_destroy(&owner->members[rank].wake);
    pthread_barrier_destroy(&owner->barrier);
    pthread_mutex_destroy(&owner->lock);
    free(owner);
}

static group *create_group(int size) {
    group *created = calloc(1, sizeof *created + (size_t)size * sizeof(member));
    if (!created || pthread_barrier_init(&created->barrier, NULL, (unsigned)size) != 0) {
        free(created);
        return NULL;
    }
    created->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    created->users = size;
    for (int rank = 0; rank < size; rank++)
        created->members[rank] = (member){
            .comm = {SW_SIZED(sw_comm), .rank = rank, .size = size, .send = send_message,
                     .receive = receive_message, .broadcast = broadcast, .minimum = minimum,
                     .sum = sum, .split = split, .share = share, .release = release},
            .group = created,
            .wake = PTHREAD_COND_INITIALIZER};
    return created;
}

sw_status thread_comms_create(int size, sw_comm **comms, sw_error *error) {
    group *created = create_group(size);
    if (!created)
        return NO_MEMORY(error);
    for (int rank = 0; rank < size; rank++)
        comms[rank] = &created->members[rank].comm;
    return SW_OK;
}
