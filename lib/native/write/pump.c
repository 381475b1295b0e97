#include "native/write/pump.h"

#include <unistd.h>

#define QUEUE_LENGTH 1024

typedef struct job {
    uint64_t offset;
    sw_string bytes;
} job;

struct swi_pump {
    swi_segmented file;
    pid_t process;
    swi_scope scope;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t added, done;
    bool stopping;
    sw_error failure;
    job queue[QUEUE_LENGTH];
};

/* Locking and waiting cannot fail on a default mutex that is used rightly. */
static void lock(swi_pump *pump) {
    (void)pthread_mutex_lock(&pump->lock);
}

static void unlock(swi_pump *pump) {
    (void)pthread_mutex_unlock(&pump->lock);
}

static void await_change(swi_pump *pump) {
    (void)pthread_cond_wait(&pump->changed, &pump->lock);
}

static void *run(void *context) {
    swi_pump *pump = context;
    SWI_SCOPE(pump->scope);
    sw_error error = {0};
    lock(pump);
    while (!pump->stopping) {
        if (pump->done == pump->added) {
            await_change(pump);
            continue;
        }
        job next = pump->queue[pump->done % QUEUE_LENGTH];
        unlock(pump);
        if (error.status == SW_OK)
            error.status =
                swi_segmented_write(&pump->file, next.offset, next.bytes, (sw_string){0}, &error);
        lock(pump);
        if (error.status != SW_OK)
            pump->failure = error;
        pump->done++;
        (void)pthread_cond_broadcast(&pump->changed);
    }
    unlock(pump);
    return NULL;
}

sw_status swi_pump_start(const swi_segmented *file, swi_pump **result, sw_error *error) {
    swi_pump *pump = swi_allocate_zeroed(1, sizeof *pump);
    if (!pump)
        return SW_NO_MEMORY(error);
    pump->file = (swi_segmented){.folder = file->folder,
                                 .claim = file->claim,
                                 .id = file->id,
                                 .segment_size = file->segment_size,
                                 .bulk = file->bulk};
    pump->process = getpid();
    pump->scope = swi_current_scope();
    pump->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pump->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    sw_status status = swi_segmented_open(&pump->file, file->synced, SW_OPEN_UPDATE, error);
    if (status == SW_OK)
        status = swi_thread_start(&pump->thread, run, pump, error);
    if (status == SW_OK) {
        *result = pump;
        return SW_OK;
    }
    swi_segmented_close(&pump->file);
    swi_free(pump);
    return status;
}

uint64_t swi_pump_count(const swi_pump *pump) {
    return pump->added;
}

sw_status swi_pump_wait(swi_pump *pump, uint64_t count, sw_error *error) {
    double start = swi_now();
    lock(pump);
    while (pump->done < count)
        await_change(pump);
    swi_count_since(SW_COUNT_WAIT_NANOSECONDS, start);
    sw_status status = pump->failure.status;
    if (status != SW_OK)
        *error = pump->failure;
    unlock(pump);
    return status == SW_OK ? SW_OK : swi_add_context(error, "a write in the background failed");
}

sw_status swi_pump_add(swi_pump *pump, uint64_t offset, sw_string bytes, sw_error *error) {
    SW_TRY(swi_pump_wait(pump, pump->added - swi_min(pump->added, QUEUE_LENGTH - 1), error));
    lock(pump);
    pump->queue[pump->added++ % QUEUE_LENGTH] = (job){offset, bytes};
    unlock(pump);
    (void)pthread_cond_broadcast(&pump->changed);
    return SW_OK;
}

bool swi_pump_is_idle(swi_pump *pump) {
    lock(pump);
    bool idle = pump->done == pump->added;
    unlock(pump);
    return idle;
}

void swi_pump_stop(swi_pump *pump) {
    /* A forked child has no such thread, and its copy of the lock may be held. */
    if (pump && pump->process == getpid()) {
        lock(pump);
        pump->stopping = true;
        unlock(pump);
        (void)pthread_cond_broadcast(&pump->changed);
        (void)pthread_join(pump->thread, NULL);
        (void)pthread_cond_destroy(&pump->changed);
        (void)pthread_mutex_destroy(&pump->lock);
    }
    if (pump)
        swi_segmented_close(&pump->file);
    swi_free(pump);
}
