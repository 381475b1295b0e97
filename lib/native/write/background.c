#include "native/write/background.h"

#define QUEUE_LENGTH 1024

typedef struct job {
    uint64_t offset;
    sw_string bytes;
} job;

struct swi_background {
    swi_segmented file;
    uint64_t process;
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
static void lock(swi_background *background) {
    (void)pthread_mutex_lock(&background->lock);
}

static void unlock(swi_background *background) {
    (void)pthread_mutex_unlock(&background->lock);
}

static void await_change(swi_background *background) {
    (void)pthread_cond_wait(&background->changed, &background->lock);
}

static void *run(void *context) {
    swi_background *background = context;
    SWI_SCOPE(background->scope);
    sw_error error = {0};
    lock(background);
    while (!background->stopping) {
        if (background->done == background->added) {
            await_change(background);
            continue;
        }
        job next = background->queue[background->done % QUEUE_LENGTH];
        unlock(background);
        if (error.status == SW_OK)
            error.status = swi_segmented_write(&background->file, next.offset, next.bytes,
                                               (sw_string){0}, &error);
        lock(background);
        if (error.status != SW_OK)
            background->failure = error;
        background->done++;
        (void)pthread_cond_broadcast(&background->changed);
    }
    unlock(background);
    return NULL;
}

sw_status swi_background_start(const swi_segmented *file, swi_background **result,
                               sw_error *error) {
    swi_background *background = swi_allocate_zeroed(1, sizeof *background);
    if (!background)
        return SW_NO_MEMORY(error);
    background->file = (swi_segmented){.folder = file->folder,
                                       .claim = file->claim,
                                       .id = file->id,
                                       .segment_size = file->segment_size,
                                       .bulk = file->bulk};
    background->process = swi_process_id();
    background->scope = swi_current_scope();
    background->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    background->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    sw_status status = swi_segmented_open(&background->file, file->synced, SW_OPEN_UPDATE, error);
    if (status == SW_OK)
        status = swi_thread_start(&background->thread, run, background, error);
    if (status == SW_OK) {
        *result = background;
        return SW_OK;
    }
    swi_segmented_close(&background->file);
    swi_free(background);
    return status;
}

uint64_t swi_background_count(const swi_background *background) {
    return background->added;
}

sw_status swi_background_wait(swi_background *background, uint64_t count, sw_error *error) {
    double start = swi_now();
    lock(background);
    while (background->done < count)
        await_change(background);
    swi_count_since(SW_COUNT_WAIT_NANOSECONDS, start);
    sw_status status = background->failure.status;
    if (status != SW_OK)
        *error = background->failure;
    unlock(background);
    return status == SW_OK ? SW_OK : swi_add_context(error, "a write in the background failed");
}

sw_status swi_background_add(swi_background *background, uint64_t offset, sw_string bytes,
                             sw_error *error) {
    SW_TRY(swi_background_wait(
        background, background->added - swi_min(background->added, QUEUE_LENGTH - 1), error));
    lock(background);
    background->queue[background->added++ % QUEUE_LENGTH] = (job){offset, bytes};
    unlock(background);
    (void)pthread_cond_broadcast(&background->changed);
    return SW_OK;
}

bool swi_background_is_idle(swi_background *background) {
    lock(background);
    bool idle = background->done == background->added;
    unlock(background);
    return idle;
}

void swi_background_stop(swi_background *background) {
    /* A forked child has no such thread, and its copy of the lock may be held. */
    if (background && background->process == swi_process_id()) {
        lock(background);
        background->stopping = true;
        unlock(background);
        (void)pthread_cond_broadcast(&background->changed);
        (void)pthread_join(background->thread, NULL);
        (void)pthread_cond_destroy(&background->changed);
        (void)pthread_mutex_destroy(&background->lock);
    }
    if (background)
        swi_segmented_close(&background->file);
    swi_free(background);
}
