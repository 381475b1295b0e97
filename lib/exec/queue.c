#include "exec/queue.h"

#include "base/system.h"

#define QUEUE_LENGTH 1024

typedef struct queued_write {
    uint64_t offset;
    sw_string bytes;
} queued_write;

struct swi_write_queue {
    swi_write_function write;
    void *context;
    uint64_t process;
    swi_scope scope;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t added, done;
    bool stopping;
    sw_error failure;
    queued_write writes[QUEUE_LENGTH];
};

/* Locking and waiting cannot fail on a default mutex that is used rightly. */
static void lock(swi_write_queue *queue) {
    (void)pthread_mutex_lock(&queue->lock);
}

static void unlock(swi_write_queue *queue) {
    (void)pthread_mutex_unlock(&queue->lock);
}

static void await_change(swi_write_queue *queue) {
    (void)pthread_cond_wait(&queue->changed, &queue->lock);
}

static void *run(void *context) {
    swi_write_queue *queue = context;
    SWI_SCOPE(queue->scope);
    sw_error error = {0};
    lock(queue);
    while (!queue->stopping) {
        if (queue->done == queue->added) {
            await_change(queue);
            continue;
        }
        queued_write next = queue->writes[queue->done % QUEUE_LENGTH];
        unlock(queue);
        if (error.status == SW_OK)
            error.status = queue->write(queue->context, next.offset, next.bytes, &error);
        lock(queue);
        if (error.status != SW_OK)
            queue->failure = error;
        queue->done++;
        (void)pthread_cond_broadcast(&queue->changed);
    }
    unlock(queue);
    return NULL;
}

sw_status swi_queue_start(swi_write_function write, void *context, swi_write_queue **result,
                          sw_error *error) {
    swi_write_queue *queue = swi_allocate_zeroed(1, sizeof *queue);
    if (!queue)
        return SW_NO_MEMORY(error);
    queue->write = write;
    queue->context = context;
    queue->process = swi_process_id();
    queue->scope = swi_current_scope();
    queue->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    queue->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    sw_status status = swi_thread_start(&queue->thread, 0, run, queue, error);
    if (status == SW_OK)
        *result = queue;
    else
        swi_free(queue);
    return status;
}

uint64_t swi_queue_count(const swi_write_queue *queue) {
    return queue->added;
}

sw_status swi_queue_wait(swi_write_queue *queue, uint64_t count, sw_error *error) {
    double start = swi_now();
    lock(queue);
    while (queue->done < count)
        await_change(queue);
    swi_count_since(SW_COUNT_WAIT_NANOSECONDS, start);
    sw_status status = queue->failure.status;
    if (status != SW_OK)
        *error = queue->failure;
    unlock(queue);
    return status == SW_OK ? SW_OK : swi_add_context(error, "a write in the background failed");
}

sw_status swi_queue_add(swi_write_queue *queue, uint64_t offset, sw_string bytes, sw_error *error) {
    SW_TRY(swi_queue_wait(queue, queue->added - swi_min(queue->added, QUEUE_LENGTH - 1), error));
    lock(queue);
    queue->writes[queue->added++ % QUEUE_LENGTH] = (queued_write){offset, bytes};
    unlock(queue);
    (void)pthread_cond_broadcast(&queue->changed);
    return SW_OK;
}

bool swi_queue_is_idle(swi_write_queue *queue) {
    lock(queue);
    bool idle = queue->done == queue->added;
    unlock(queue);
    return idle;
}

void swi_queue_stop(swi_write_queue *queue) {
    /* A forked child has no such thread, and its copy of the lock may be held. */
    if (queue && queue->process == swi_process_id()) {
        lock(queue);
        queue->stopping = true;
        unlock(queue);
        (void)pthread_cond_broadcast(&queue->changed);
        (void)pthread_join(queue->thread, NULL);
        (void)pthread_cond_destroy(&queue->changed);
        (void)pthread_mutex_destroy(&queue->lock);
    }
    swi_free(queue);
}
