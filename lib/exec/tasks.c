#include "exec/tasks.h"

#include "base/system.h"
#include "exec/pool.h"

#define MEMORY_PER_THREAD (4 * SWI_MIB)
/* So many tasks at once fill a cache fast enough without rehearsals of their own. */
#define CROWD 16

bool swi_next_task(swi_tasks *tasks, swi_stretch *own, size_t *index) {
    for (size_t first = tasks->next; own->next == own->end && first < tasks->end;) {
        size_t end = first + swi_divide_up(tasks->count - first, tasks->shares);
        if (atomic_compare_exchange_weak(&tasks->next, &first, end))
            *own = (swi_stretch){first, end};
    }
    if (own->next >= swi_min(own->end, tasks->end))
        return false;
    *index = own->next++;
    return true;
}

void swi_task_failed(swi_tasks *tasks, size_t index, sw_status status, const sw_error *error) {
    (void)pthread_mutex_lock(&tasks->guard);
    if (index < tasks->end) {
        tasks->end = index;
        *tasks->error = *error;
        tasks->error->status = status;
    }
    (void)pthread_mutex_unlock(&tasks->guard);
}

typedef struct reading {
    swi_tasks tasks;
    swi_task run;
    void *context;
    unsigned threads_for_disk;
    _Atomic bool has_lookout; /* one thread looks whether it waits for a disk */
} reading;

static _Thread_local bool is_in_crowd;

static void work(void *context) {
    reading *self = context;
    bool was_in_crowd = is_in_crowd;
    is_in_crowd |= self->tasks.count >= CROWD;
    bool looks = !atomic_exchange(&self->has_lookout, true);
    uint64_t blocks = looks ? swi_blocks_read_by_thread() : 0;
    swi_stretch own = {0};
    sw_error error;
    for (size_t index, done = 1; swi_next_task(&self->tasks, &own, &index); done++) {
        sw_status status = self->run(self->context, index, &error);
        if (status != SW_OK)
            swi_task_failed(&self->tasks, index, status, &error);
        /* A look costs a system call, so they come after 1, 2, 4 and so on tasks. */
        if (looks && (done & (done - 1)) == 0 && swi_blocks_read_by_thread() != blocks) {
            size_t left = self->tasks.count - self->tasks.next;
            swi_pool_run((unsigned)swi_min(self->threads_for_disk, left + 1), work, self);
            looks = false;
        }
    }
    is_in_crowd = was_in_crowd;
}

sw_status swi_run_reads(swi_task run, void *context, size_t count, unsigned threads,
                        unsigned threads_for_disk, size_t *failed, sw_error *error) {
    /* One at a time, so that none is held up behind another that waits. */
    reading self = {SWI_TASKS(count, count, error), run, context, threads_for_disk,
                    threads_for_disk <= threads || count <= 1};
    if (threads > 1 && count > 1)
        swi_pool_run((unsigned)swi_min(threads, count), work, &self);
    else
        work(&self);
    *failed = self.tasks.end;
    return swi_tasks_status(&self.tasks);
}

void swi_rehearse(swi_task run, void *context, size_t count, unsigned threads) {
    if (count > 1 && threads > 1 && !is_in_crowd)
        (void)swi_run_reads(run, context, count, threads, 0, &(size_t){0}, &(sw_error){0});
}

unsigned swi_read_threads(const sw_settings *settings, uint64_t usual) {
    /* A connection may take three descriptors, and most should be left to the program. */
    if (usual > SWI_MOST_WORKING / 2)
        usual = swi_min(usual, swi_max(swi_descriptor_limit() / 8, 1));
    uint64_t wanted = settings->read_threads ? settings->read_threads : usual;
    if (settings->memory_limit)
        wanted = swi_min(wanted, swi_max(settings->memory_limit / MEMORY_PER_THREAD, 1));
    return (unsigned)swi_min(wanted, SWI_MOST_THREADS);
}
