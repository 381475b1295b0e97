/* Preloaded by a test, to make one write of its choosing stop halfway. */
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

int writes_left = -1; /* before the fault */
int fault_kills;      /* or else it is a full disk */

ssize_t pwrite64(int fd, const void *buf, size_t n, off_t offset) {
    if (writes_left < 0 || writes_left-- > 0)
        return syscall(SYS_pwrite64, fd, buf, n, offset);
    (void)syscall(SYS_pwrite64, fd, buf, n / 2, offset);
    if (fault_kills)
        (void)raise(SIGKILL);
    errno = ENOSPC;
    return -1;
}
