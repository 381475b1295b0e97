#include <cJSON.h>
#include <errno.h>
#include <stdarg.h>

#include "seam.h"

/* By address, because the tests also free what the C library allocated for them. */
static const void *live[16 * KIB];
static size_t live_count;

size_t live_allocations(void) {
    return live_count;
}

static void *remember(void *memory) {
    REQUIRE(live_count < LENGTH(live));
    if (memory)
        live[live_count++] = memory;
    return memory;
}

static void forget(const void *memory) {
    for (size_t i = memory ? live_count : 0; i > 0; i--)
        if (live[i - 1] == memory) {
            live[i - 1] = live[--live_count];
            /* A stale copy would hide a leak from LeakSanitizer. */
            live[live_count] = NULL;
            return;
        }
}

static bool runs_out(const char *call) {
    if (consult(CAN(NO_MEMORY), call, "") == NO_FAULT)
        return false;
    errno = ENOMEM;
    return true;
}

#define ALLOCATOR(name, parameters, arguments)                                                     \
    WRAP(void *, name, parameters) {                                                               \
        return runs_out(#name) ? NULL : remember(real_##name arguments);                           \
    }

#define RELEASER(type, name)                                                                       \
    WRAP(type, name, (void *memory)) {                                                             \
        forget(memory);                                                                            \
        return real_##name(memory);                                                                \
    }

#define VOID_RELEASER(name)                                                                        \
    WRAP(void, name, (void *memory)) {                                                             \
        forget(memory);                                                                            \
        real_##name(memory);                                                                       \
    }

ALLOCATOR(malloc, (size_t size), (size))
ALLOCATOR(calloc, (size_t count, size_t size), (count, size))
ALLOCATOR(strdup, (const char *text), (text))
ALLOCATOR(strndup, (const char *text, size_t most), (text, most))
ALLOCATOR(ZSTD_createCCtx, (void), ())
ALLOCATOR(ZSTD_createDCtx, (void), ())
ALLOCATOR(libdeflate_alloc_compressor, (int level), (level))
ALLOCATOR(libdeflate_alloc_decompressor, (void), ())
RELEASER(size_t, ZSTD_freeCCtx)
RELEASER(size_t, ZSTD_freeDCtx)
VOID_RELEASER(free)
VOID_RELEASER(libdeflate_free_compressor)
VOID_RELEASER(libdeflate_free_decompressor)

WRAP(void *, realloc, (void *memory, size_t size)) {
    if (runs_out("realloc"))
        return NULL;
    forget(memory);
    return remember(real_realloc(memory, size));
}

WRAP(int, vasprintf, (char **text, const char *format, va_list arguments)) {
    int length = runs_out("vasprintf") ? -1 : real_vasprintf(text, format, arguments);
    if (length >= 0)
        (void)remember(*text);
    return length;
}

__attribute__((constructor)) static void hook_json(void) {
    cJSON_InitHooks(&(cJSON_Hooks){wrap_malloc, wrap_free});
}
