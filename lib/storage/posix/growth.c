/* Writing a file that grows. Left to itself the page cache grows with the file, is charged to the
 * job, and slows down as it takes fresh pages. So older bytes are sent to the disk and dropped, and
 * a large write may go around the cache. All of it is optional: what a filesystem refuses is done
 * without.
 */
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include "storage/posix/posix.h"

/* Write-behind starts on each window as it fills, and waits for the one that lies this far back.
 * Files of metadata have small pages, so a window of the usual size would stall a step. */
#define WINDOW (8 * SWI_MIB)
#define METADATA_WINDOW (2 * SWI_MIB)
#define IN_FLIGHT (3 * WINDOW)
#define WINDOWS_RESERVED 4
#define PRIMED (256 * SWI_KIB)

/* A direct write takes little of the processor but waits for the device, which write-behind keeps
 * busy without waiting. So by default it is only for writes off the caller's thread. */
#define LEAST_DIRECT_IN_BACKGROUND SWI_MIB
#define LEAST_DIRECT_ON_REQUEST (64 * SWI_KIB)

/* Elsewhere, and above all over a network, direct writes and preallocation can cost dearly. */
static bool is_local_disk(const sw_file *file) {
    uint32_t type = swi_filesystem_type(file);
    return type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC;
}

void swi_posix_will_grow(const sw_file *folder, const char *name, sw_file *file,
                         const sw_growth *growth) {
    swi_posix_file *self = swi_posix(file);
    sw_io_path path = growth->io_path;
    self->window = growth->is_bulk ? WINDOW : METADATA_WINDOW;
    if (!growth->is_bulk)
        return;
    /* Zeros past the limit would raise SIGXFSZ in a program whose own data fits. */
    struct rlimit limit;
    self->most_size = growth->most_size ? growth->most_size : INT64_MAX;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0)
        self->most_size = swi_min(self->most_size, limit.rlim_cur);
    self->keeps_cache = path == SW_IO_CACHED;
    self->is_local = is_local_disk(file);
    self->reserves = self->is_local && !growth->saves_room;
    if (path != SW_IO_DIRECT && !(path == SW_IO_AUTO && growth->in_background && self->is_local))
        return;
    long page = sysconf(_SC_PAGESIZE);
    if (page <= 0 || (size_t)page > LEAST_DIRECT_ON_REQUEST)
        return;
    int fd = swi_open_at(folder, name, O_WRONLY | O_DIRECT, 0);
    if (fd < 0)
        return;
    self->direct_fd = fd;
    file->direct_mask = (uint64_t)page - 1;
    file->least_direct =
        path == SW_IO_DIRECT ? LEAST_DIRECT_ON_REQUEST : LEAST_DIRECT_IN_BACKGROUND;
}

#define AND_WAIT (SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WAIT_AFTER)

/* No windows means all that there are. */
static sw_status write_back(sw_file *file, uint64_t first, uint64_t windows, unsigned flags,
                            sw_error *error) {
    uint64_t size = swi_posix(file)->window;
    int result;
    SWI_RETRY(result, sync_file_range(swi_posix(file)->fd, (off_t)(first * size),
                                      (off_t)(windows * size), SYNC_FILE_RANGE_WRITE | flags));
    if (result == 0 || swi_is_unsupported(errno) || errno == ESPIPE)
        return SW_OK;
    /* A write-back can fail with any cause, and having told this call it will not tell a sync. */
    file->lost_errno = errno;
    return swi_call_failed(file, "sync_file_range", error);
}

static sw_status retire(sw_file *file, uint64_t full_window, sw_error *error) {
    uint64_t size = swi_posix(file)->window;
    SW_TRY(write_back(file, full_window, 1, 0, error));
    if (full_window < IN_FLIGHT / size)
        return SW_OK;
    uint64_t old = full_window - IN_FLIGHT / size;
    /* Other ranks of the shard may have swept past a window before this one wrote its part. */
    uint64_t first = swi_min(old, swi_posix(file)->oldest_window);
    swi_posix(file)->oldest_window = swi_max(old + 1, swi_posix(file)->oldest_window);
    SW_TRY(write_back(file, first, old + 1 - first, AND_WAIT, error));
    /* Only advice. One window more, to catch pages that straddle the start or came late. */
    uint64_t from = first > 0 ? first - 1 : 0;
    (void)posix_fadvise(swi_posix(file)->fd, (off_t)(from * size), (off_t)((old + 1 - from) * size),
                        POSIX_FADV_DONTNEED);
    return SW_OK;
}

sw_status swi_posix_has_grown(sw_file *file, sw_error *error) {
    if (swi_posix(file)->keeps_cache || !swi_posix(file)->has_written)
        return SW_OK;
    SW_TRY(write_back(file, 0, 0, AND_WAIT, error));
    (void)posix_fadvise(swi_posix(file)->fd, 0, 0, POSIX_FADV_DONTNEED);
    return SW_OK;
}

/* The kernel sizes the cache's pages by the write that creates them, and its work is by the page:
 * to allocate, write back and drop. One long write of zeros ahead halves what small writes cost. */
void swi_posix_will_trickle(sw_file *file, uint64_t end) {
    swi_posix_file *self = swi_posix(file);
    uint64_t start = swi_max(swi_divide_up(end, PRIMED) * PRIMED, self->primed_end);
    if (!self->is_local || start - end > PRIMED / 4 || start + PRIMED > self->most_size)
        return;
    static const char zeros[16 * SWI_KIB];
    struct iovec pieces[PRIMED / sizeof zeros];
    for (size_t i = 0; i < PRIMED / sizeof zeros; i++)
        pieces[i] = (struct iovec){(void *)zeros, sizeof zeros};
    /* If it fails, so will the real write, which reports that. */
    ssize_t count;
    SWI_RETRY(count, pwritev(swi_posix(file)->fd, pieces, PRIMED / sizeof zeros, (off_t)start));
    self->primed_end = start + PRIMED;
}

/* Space that is allocated ahead, in one piece, is faster to write to. */
static void reserve(const sw_file *file, uint64_t start) {
    uint64_t end = swi_min(start + (WINDOWS_RESERVED + 1) * WINDOW, swi_posix(file)->most_size);
    if (start < end)
        (void)fallocate(swi_posix(file)->fd, FALLOC_FL_KEEP_SIZE, (off_t)start,
                        (off_t)(end - start));
}

static sw_status pass_windows(sw_file *file, uint64_t start, uint64_t end, sw_error *error) {
    uint64_t size = swi_posix(file)->window;
    for (uint64_t window = start / size; window < end / size; window++) {
        if (swi_posix(file)->reserves && window % WINDOWS_RESERVED == 0)
            reserve(file, (window + 1) * WINDOW);
        if (!swi_posix(file)->keeps_cache)
            SW_TRY(retire(file, window, error));
    }
    return SW_OK;
}

/* Writes whole pages from the caller's memory, and tells how many bytes. The rest goes through the
 * cache, which also is where a real failure gets reported. */
static size_t write_directly(sw_file *file, uint64_t offset, sw_string pages) {
    ssize_t count;
    SWI_RETRY(count, pwrite(swi_posix(file)->direct_fd, pages.data, pages.size, (off_t)offset));
    if (count < 0 && (swi_is_unsupported(errno) || errno == EFAULT))
        file->least_direct = 0;
    return count > 0 ? (size_t)count : 0;
}

static sw_string after(sw_string bytes, size_t skipped) {
    return (sw_string){bytes.data + skipped, bytes.size - skipped};
}

static sw_status write_piece(sw_file *file, uint64_t offset, sw_string first, sw_string second,
                             sw_error *error) {
    if (!swi_goes_direct(file, first.size) || swi_best_offset(file, offset, first) != offset)
        return swi_write_fully(file, offset, first, second, error);
    size_t head = (0 - offset) & file->direct_mask;
    sw_string pages = {first.data + head, (first.size - head) & ~file->direct_mask};
    size_t done = head + write_directly(file, offset + head, pages);
    SW_TRY(swi_write_fully(file, offset, (sw_string){first.data, head}, (sw_string){0}, error));
    return swi_write_fully(file, offset + done, after(first, done), second, error);
}

sw_status swi_posix_write(sw_file *file, uint64_t offset, sw_string first, sw_string second,
                          sw_error *error) {
    swi_posix_file *self = swi_posix(file);
    if (self->window == 0)
        return swi_write_fully(file, offset, first, second, error);
    if (!self->has_written || offset / self->window < self->oldest_window)
        self->oldest_window = offset / self->window;
    self->has_written = true;
    for (; first.size >= 2 * WINDOW; first = after(first, WINDOW), offset += WINDOW) {
        SW_TRY(write_piece(file, offset, (sw_string){first.data, WINDOW}, (sw_string){0}, error));
        SW_TRY(pass_windows(file, offset, offset + WINDOW, error));
    }
    SW_TRY(write_piece(file, offset, first, second, error));
    return pass_windows(file, offset, offset + first.size + second.size, error);
}
