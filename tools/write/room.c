#include "write/room.h"

#include <errno.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "print/numbers.h"

/* Zstandard shrinks a chunk of zeros by about 8,000 times. */
#define MOST_COMPRESSION 10000

sw_status check_mostly_data(double bytes, double stored_bytes, sw_error *error) {
    if (bytes <= LARGE_OUTPUT || bytes <= MOST_COMPRESSION * stored_bytes)
        return SW_OK;
    return FAIL(error, SW_E_UNSUPPORTED,
                "the input is sparse: its %s would become %s, nearly all of it the fill value; "
                "pick a part",
                format_size(stored_bytes).text, format_size(bytes).text);
}

sw_status check_free_space(const char *path, double bytes, sw_error *error) {
    struct statvfs disk;
    /* Some filesystems do not know their size. */
    if ((path ? statvfs(path, &disk) : fstatvfs(STDOUT_FILENO, &disk)) != 0 || disk.f_blocks == 0)
        return SW_OK;
    double room = (double)disk.f_bfree * (double)disk.f_frsize;
    if (bytes <= room)
        return SW_OK;
    return FAIL_OS(error, ENOSPC, "the output needs at least %s, and its disk has %s free",
                   format_size(bytes).text, format_size(room).text);
}
