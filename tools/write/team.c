#include "write/team.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#include "write/thread_comm.h"

typedef struct teammate {
    team *team;
    pthread_t thread;
    sem_t go, done;
    sw_comm *comm;
    sw_writer *writer;
    sw_status status;
    sw_error error;
} teammate;

struct team {
    int size, started; /* the caller's thread serves rank 0 */
    const char *path;
    const sw_options *options;
    sw_status (*task)(teammate *); /* NULL ends the threads */
    sw_status (*call)(sw_writer *, sw_error *);
    teammate ranks[];
};

static void await(sem_t *signal) {
    while (sem_wait(signal) != 0)
        continue; /* only a signal handler can make it fail */
}

static void *serve(void *context) {
    teammate *self = context;
    for (await(&self->go); self->team->task; await(&self->go)) {
        self->status = self->team->task(self);
        (void)sem_post(&self->done);
    }
    return NULL;
}

static sw_status run_task(team *writers, sw_status (*task)(teammate *), sw_error *error) {
    writers->task = task;
    for (int rank = 1; rank < writers->size; rank++)
        (void)sem_post(&writers->ranks[rank].go);
    teammate *failed = writers->ranks;
    failed->status = task(failed);
    for (int rank = 1; rank < writers->size; rank++) {
        await(&writers->ranks[rank].done);
        if (failed->status == SW_OK)
            failed = &writers->ranks[rank];
    }
    if (failed->status != SW_OK)
        *error = failed->error;
    return failed->status;
}

static sw_status open_writer(teammate *self) {
    return sw_writer_open_on(self->comm, self->team->path, SW_CREATE, self->team->options,
                             &self->writer, &self->error);
}

static sw_status make_call(teammate *self) {
    return self->team->call(self->writer, &self->error);
}

static sw_status close_writer(teammate *self) {
    sw_writer *writer = self->writer;
    self->writer = NULL;
    return sw_writer_close(writer, &self->error);
}

static sw_status start_threads(team *writers, sw_error *error) {
    pthread_attr_t settings;
    if (pthread_attr_init(&settings) != 0)
        return NO_MEMORY(error);
    int cause = pthread_attr_setstacksize(&settings, MIB);
    while (cause == 0 && writers->started < writers->size) {
        teammate *next = &writers->ranks[writers->started];
        (void)sem_init(&next->go, 0, 0);
        (void)sem_init(&next->done, 0, 0);
        cause = pthread_create(&next->thread, &settings, serve, next);
        writers->started += cause == 0;
    }
    (void)pthread_attr_destroy(&settings);
    return cause == 0 ? SW_OK : FAIL_OS(error, cause, "cannot start a thread for each shard");
}

static sw_status open_writers(team *writers, sw_error *error) {
    sw_comm *comms[MAX_TEAM] = {0};
    TRY(start_threads(writers, error));
    if (writers->size > 1)
        TRY(thread_comms_create(writers->size, comms, error));
    for (int rank = 0; rank < writers->size; rank++)
        writers->ranks[rank].comm = comms[rank];
    return run_task(writers, open_writer, error);
}

sw_status team_open(int size, const char *path, const sw_options *options, team **writers,
                    sw_error *error) {
    team *created = calloc(1, sizeof *created + (size_t)size * sizeof(teammate));
    if (!created)
        return NO_MEMORY(error);
    *created = (team){.size = size, .started = 1, .path = path, .options = options};
    for (int rank = 0; rank < size; rank++)
        created->ranks[rank].team = created;
    sw_status status = open_writers(created, error);
    if (status != SW_OK)
        return team_close(created, status, error);
    *writers = created;
    return SW_OK;
}

int team_size(const team *writers) {
    return writers->size;
}

sw_writer *team_writer(const team *writers, int rank) {
    return writers->ranks[rank].writer;
}

sw_status team_begin_step(team *writers, sw_error *error) {
    for (int rank = 0; rank < writers->size; rank++)
        TRY(sw_begin_step(writers->ranks[rank].writer, error));
    return SW_OK;
}

sw_status team_call(team *writers, sw_status (*call)(sw_writer *, sw_error *), sw_error *error) {
    writers->call = call;
    return run_task(writers, make_call, error);
}

sw_status team_close(team *writers, sw_status status, sw_error *error) {
    if (status == SW_OK)
        status = run_task(writers, close_writer, error);
    writers->task = NULL;
    for (int rank = 1; rank < writers->started; rank++) {
        (void)sem_post(&writers->ranks[rank].go);
        (void)pthread_join(writers->ranks[rank].thread, NULL);
    }
    for (int rank = 0; rank < writers->size; rank++)
        if (writers->ranks[rank].writer)
            sw_writer_abandon(writers->ranks[rank].writer);
    free(writers);
    return status;
}
