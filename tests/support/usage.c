#include "usage.h"

#include "scratch.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* A sanitizer replaces the allocator, and then this exists. */
extern size_t sanitizer_heap_in_use(void) __asm__("__sanitizer_get_current_allocated_bytes")
    __attribute__((weak));

size_t open_descriptors(void) {
    return count_files("/proc/self/fd/*");
}

size_t heap_in_use(void) {
    if (sanitizer_heap_in_use)
        return sanitizer_heap_in_use();
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

uint64_t bytes_read(void) {
    char line[64] = "";
    FILE *file = fopen("/proc/self/io", "r");
    assert_non_null(file);
    assert_non_null(fgets(line, sizeof line, file));
    assert_int_equal(fclose(file), 0);
    assert_memory_equal(line, "rchar:", strlen("rchar:"));
    return strtoull(line + strlen("rchar:"), NULL, 10);
}

uint64_t set_limit(int resource, uint64_t limit) {
    struct rlimit limits;
    assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    assert_int_equal(getrlimit(resource, &limits), 0);
    uint64_t before = limits.rlim_cur;
    limits.rlim_cur = limit;
    assert_int_equal(setrlimit(resource, &limits), 0);
    return before;
}
