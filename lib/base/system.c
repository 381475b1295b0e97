#include "base/system.h"

#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "kernels/kernels.h"

double swi_now(void) {
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void swi_sleep(double seconds) {
    struct timespec span = {.tv_sec = (time_t)seconds};
    span.tv_nsec = (long)((seconds - (double)span.tv_sec) * 1e9);
    double start = swi_now();
    /* Callers look at the clock again, so waking early is harmless. */
    (void)nanosleep(&span, NULL);
    swi_count_since(SW_COUNT_WAIT_NANOSECONDS, start);
}

uint64_t swi_random(void) {
    uint64_t bits = 0;
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) == sizeof bits)
        return bits;
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_REALTIME, &now);
    return swi_hash(SWI_BYTES_OF(now), (uint64_t)getpid());
}

uint64_t swi_host_id(void) {
    char name[HOST_NAME_MAX + 1] = "";
    return gethostname(name, HOST_NAME_MAX) == 0 ? swi_hash(swi_string(name), 0) : swi_random();
}

uint64_t swi_process_id(void) {
    return (uint64_t)getpid();
}

uint64_t swi_descriptor_limit(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 0;
}

uint64_t swi_processor_count(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (uint64_t)CPU_COUNT(&allowed);
    /* The set is too small for a machine with more than 1,024. */
    return swi_machine_processor_count();
}

uint64_t swi_machine_processor_count(void) {
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (uint64_t)online : 1;
}

sw_status swi_thread_start(pthread_t *thread, size_t stack, void *(*run)(void *), void *context,
                           sw_error *error) {
    /* A thread that raises one of these while it is blocked dies past the program's handler. */
    static const int faults[] = {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    sigset_t blocked;
    sigset_t before;
    (void)sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        (void)sigdelset(&blocked, faults[i]);
    pthread_attr_t options;
    int cause = pthread_attr_init(&options);
    if (cause != 0)
        return sw_fail(error, SW_E_IO, cause, "cannot start a thread");
    cause = stack ? pthread_attr_setstacksize(&options, stack) : 0;
    if (cause == 0 && (cause = pthread_sigmask(SIG_BLOCK, &blocked, &before)) == 0) {
        cause = pthread_create(thread, &options, run, context);
        (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    (void)pthread_attr_destroy(&options);
    return cause == 0 ? SW_OK : sw_fail(error, SW_E_IO, cause, "cannot start a thread");
}

uint64_t swi_blocks_read_by_thread(void) {
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? (uint64_t)usage.ru_inblock : 0;
}

/* A huge page takes one fault where small ones take hundreds. The advice covers every page that the
 * memory touches, since an allocator cannot grow a mapping in place once that is split. */
void swi_will_fill(void *memory, size_t size) {
    size_t before = (uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);
    if (size >= 4 * SWI_MIB)
        (void)madvise((char *)memory - before, before + size, MADV_HUGEPAGE);
}
