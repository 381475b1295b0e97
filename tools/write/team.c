#include "write/team.h"

#include <pthread.h>
#include <semaphore.h>

#include "write/thread_comm.h"

typedef struct team_rank {
    team *team;
    pthread_t thread;
    sem_t go, done;
    sw_writer *writer;
    sw_status status;
    sw_error error;
} team_rank;

struct team {
    int size, started; /* The caller's thread serves rank 0, and counts as started. */
    const char *path;
    const sw_options *options;
    collective call;
    sw_comm *comms[MAX_TEAM]; /* NULL for a rank that is alone */
    team_rank ranks[];
};

static void await(sem_t *signal) {
    while (sem_wait(signal) != 0)
        continue; /* Only a signal handler can make it fail. */
}

static sw_status make_call(team_rank *self) {
    const team *all = self->team;
    sw_writer *writer = self->writer;
    if (all->call == TEAM_OPEN)
        return sw_writer_open_on(all->comms[self - all->ranks], all->path, SW_CREATE, all->options,
                                 &self->writer, &self->error);
    if (all->call == TEAM_END_STEP)
        return sw_end_step(writer, &self->error);
    if (all->call == TEAM_CANCEL_STEP)
        return sw_cancel_step(writer, NULL, &self->error);
    self->writer = NULL;
    return sw_writer_close(writer, &self->error);
}

static void *serve(void *context) {
    team_rank *self = context;
    for (await(&self->go); self->team->call != TEAM_QUIT; await(&self->go)) {
        self->status = make_call(self);
        (void)sem_post(&self->done);
    }
    return NULL;
}

sw_status team_call(team *writers, collective call, sw_error *error) {
    writers->call = call;
    for (int rank = 1; rank < writers->size; rank++)
        (void)sem_post(&writers->ranks[rank].go);
    team_rank *failed = writers->ranks;
    failed->status = make_call(failed);
    for (int rank = 1; rank < writers->size; rank++) {
        await(&writers->ranks[rank].done);
        if (failed->status == SW_OK)
            failed = &writers->ranks[rank];
    }
    if (failed->status != SW_OK)
        *error = failed->error;
    return failed->status;
}

static sw_status start_threads(team *writers, sw_error *error) {
    pthread_attr_t settings;
    if (pthread_attr_init(&settings) != 0)
        return NO_MEMORY(error);
    int cause = pthread_attr_setstacksize(&settings, MIB);
    while (cause == 0 && writers->started < writers->size) {
        team_rank *next = &writers->ranks[writers->started];
        (void)sem_init(&next->go, 0, 0);
        (void)sem_init(&next->done, 0, 0);
        cause = pthread_create(&next->thread, &settings, serve, next);
        writers->started += cause == 0;
    }
    (void)pthread_attr_destroy(&settings);
    return cause == 0 ? SW_OK : FAIL_OS(error, cause, "cannot start a thread for each shard");
}

sw_status team_open(int size, const char *path, const sw_options *options, team **writers,
                    sw_error *error) {
    team *created = calloc(1, sizeof *created + (size_t)size * sizeof(team_rank));
    if (!created)
        return NO_MEMORY(error);
    *created = (team){.size = size, .started = 1, .path = path, .options = options};
    for (int rank = 0; rank < size; rank++)
        created->ranks[rank].team = created;
    sw_status status = start_threads(created, error);
    if (status == SW_OK && size > 1)
        status = thread_comms_create(size, created->comms, error);
    if (status == SW_OK)
        status = team_call(created, TEAM_OPEN, error);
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

sw_status team_close(team *writers, sw_status status, sw_error *error) {
    if (status == SW_OK)
        status = team_call(writers, TEAM_CLOSE, error);
    writers->call = TEAM_QUIT;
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
