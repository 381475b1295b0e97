#include "read/scratch.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_IN_MEMORY (32 * MIB)

/* One library call walks through the whole mapping, so only another thread can let go of the pages
 * behind it. The file keeps their contents. */
static void *trim(void *context) {
    scratch *space = context;
    while (!space->ending) {
        (void)nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
        (void)madvise(space->data, space->size, MADV_DONTNEED);
    }
    return NULL;
}

/* Returns an errno, and then names the call. */
static int map_file(scratch *space, int descriptor, size_t size, const char **call) {
    /* Without the space set aside, a full disk would be a SIGBUS. */
    *call = "fallocate";
    int cause = size > INT64_MAX ? EFBIG : posix_fallocate(descriptor, 0, (off_t)size);
    if (cause != 0)
        return cause;
    *call = "mmap";
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (data == MAP_FAILED)
        return errno;
    *space = (scratch){.data = data, .size = size, .mapped = true};
    *call = "pthread_create";
    cause = pthread_create(&space->trimmer, NULL, trim, space);
    if (cause != 0) {
        (void)munmap(data, size);
        *space = (scratch){0};
    }
    return cause;
}

/* The file is memory and no storage: a mapping needs a descriptor, and the library maps nothing. */
static sw_status reserve_file(scratch *space, size_t size, const char *folder, sw_error *error) {
    char *path = NULL;
    if (asprintf(&path, "%s/scratch-XXXXXX", folder) < 0)
        return NO_MEMORY(error);
    int descriptor = mkstemp(path);
    const char *call = descriptor < 0 ? "open" : "unlink";
    int cause =
        descriptor < 0 || unlink(path) != 0 ? errno : map_file(space, descriptor, size, &call);
    if (descriptor >= 0)
        (void)close(descriptor);
    free(path);
    if (cause != 0)
        return FAIL_OS(error, cause, "%s failed on a scratch file of %zu bytes in %s", call, size,
                       QUOTED(folder));
    return SW_OK;
}

static sw_status reserve_memory(scratch *space, size_t size, sw_error *error) {
    space->data = malloc(size ? size : 1);
    space->size = size;
    return space->data ? SW_OK : NO_MEMORY(error);
}

const char *temporary_folder(void) {
    const char *named = getenv("TMPDIR");
    return named && *named ? named : "/var/tmp";
}

/* Shared folders often cannot map a file, and say so in many ways. Only a lack of room is final. */
static sw_status reserve_large(scratch *space, size_t size, const char *folder, sw_error *error) {
    sw_error cause = {0};
    if (reserve_file(space, size, folder, &cause) == SW_OK)
        return SW_OK;
    if (cause.os_errno == ENOSPC || cause.os_errno == EDQUOT || cause.os_errno == EFBIG ||
        cause.os_errno == ENOMEM) {
        *error = cause;
        return cause.status;
    }
    if (reserve_file(space, size, temporary_folder(), &cause) == SW_OK)
        return SW_OK;
    return reserve_memory(space, size, error);
}

sw_status scratch_reserve(scratch *space, size_t size, const char *folder, sw_error *error) {
    bool large = folder && size > MOST_IN_MEMORY;
    if (space->data && size <= space->size && large == space->large)
        return SW_OK;
    scratch_release(space);
    TRY(large ? reserve_large(space, size, folder, error) : reserve_memory(space, size, error));
    space->large = large;
    return SW_OK;
}

void scratch_release(scratch *space) {
    if (space->mapped) {
        space->ending = true;
        (void)pthread_join(space->trimmer, NULL);
        (void)munmap(space->data, space->size);
    } else {
        free(space->data);
    }
    *space = (scratch){0};
}
