#include "lock.h"

#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/vfs.h>

#include "paths.h"

/* How long a writer goes without looking for its note, and how long its successor waits. */
#define LEASE_NANOSECONDS 50000000
#define TAKEOVER_NANOSECONDS 500000000

#define NOTE_SUFFIX "writer"

/* A process, as a note holds it. */
typedef struct process {
    char boot[40]; /* empty if the rest is not known */
    uint64_t pid_namespace, pid, start_time;
} process;

/* Leaves `text` empty if the file cannot be read. Gives 0 or an errno. */
static int read_small_file(const char *path, void *text, size_t size) {
    size_t got;
    memset(text, 0, size);
    int fd = open_counted(path, O_RDONLY);
    if (fd < 0)
        return errno;
    int failure = read_at(fd, 0, text, size, &got);
    (void)close_counted(fd);
    return failure;
}

/* When the process started, or 0 if that is not known, or NONE if it has ended. */
static uint64_t start_time_of(uint64_t pid) {
    char path[48], text[1024] = "";
    (void)snprintf(path, sizeof path, "/proc/%" PRIu64 "/stat", pid);
    if (kill((pid_t)pid, 0) != 0 && errno == ESRCH)
        return NONE;
    (void)read_small_file(path, text, sizeof text - 1);
    /* The program's name may hold anything. The state follows it, and the time is 19 fields on. */
    const char *field = strrchr(text, ')');
    if (field && field[1] && (field[2] == 'Z' || field[2] == 'X'))
        return NONE;
    for (int i = 0; field && i < 20; i++)
        field = strchr(field + 1, ' ');
    return field ? strtoull(field, NULL, 10) : 0;
}

static process this_process(void) {
    process self = {.pid = (uint64_t)getpid()};
    struct stat status;
    self.start_time = start_time_of(self.pid);
    if (self.start_time && stat("/proc/self/ns/pid", &status) == 0) {
        self.pid_namespace = status.st_ino;
        (void)read_small_file("/proc/sys/kernel/random/boot_id", self.boot, sizeof self.boot);
    }
    return self;
}

static presence writer_in_note(const char *note_path) {
    process here = this_process(), noted;
    if (read_small_file(note_path, &noted, sizeof noted) != 0 || !here.boot[0] ||
        memcmp(&here, &noted, offsetof(process, pid)) != 0)
        return WRITER_UNKNOWN;
    uint64_t start_time = start_time_of(noted.pid);
    return start_time == 0 || start_time == noted.start_time ? WRITER_PRESENT : WRITER_ABSENT;
}

static sw_status refuse(sw_error *error) {
    errno = EAGAIN;
    return check_lock(-1, "fcntl lock", "another writer", error);
}

static sw_status make_note(const char *note_path, int *fd, sw_error *error) {
    presence earlier = WRITER_ABSENT;
    *fd = open_counted(note_path, O_RDWR | O_CREAT | O_EXCL);
    if (*fd < 0 && errno == EEXIST) {
        if ((earlier = writer_in_note(note_path)) == WRITER_PRESENT)
            return refuse(error);
        if (unlink(note_path) != 0 && errno != ENOENT)
            return FAIL_OS(error, errno, "unlink failed on %s", QUOTED(note_path));
        *fd = open_counted(note_path, O_RDWR | O_CREAT | O_EXCL);
    }
    /* In a folder that takes no new file, a writer still notices the commits of another. */
    if (*fd < 0 && errno == EACCES)
        return SW_OK;
    if (*fd < 0)
        return errno == EEXIST ? refuse(error)
                               : FAIL_OS(error, errno, "open failed on %s", QUOTED(note_path));
    process here = this_process();
    int failure = write_at(*fd, 0, &here, sizeof here);
    if (failure)
        return FAIL_OS(error, failure, "pwrite failed on the file %s", QUOTED(note_path));
    struct timespec pause = {0, earlier == WRITER_UNKNOWN ? TAKEOVER_NANOSECONDS : 0};
    while (nanosleep(&pause, &pause) != 0 && errno == EINTR)
        continue;
    return SW_OK;
}

static sw_status take_note(writer_lock *self, const char *path, sw_error *error) {
    char *note_path = path_beside(path, NOTE_SUFFIX);
    if (!note_path)
        return NO_MEMORY(error);
    sw_status status = make_note(note_path, &self->note_fd, error);
    if (self->note_fd >= 0)
        self->note_path = note_path;
    else
        free(note_path);
    return status;
}

static presence writer_by_lock(int fd) {
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    if (fcntl(fd, F_OFD_GETLK, &lock) != 0)
        return WRITER_UNKNOWN;
    return lock.l_type == F_UNLCK ? WRITER_ABSENT : WRITER_PRESENT;
}

/* NFS, Lustre, FUSE and SMB can each be mounted so that another machine sees no lock. */
static bool may_lock_locally(int fd) {
    struct statfs status;
    uint32_t type = fstatfs(fd, &status) == 0 ? (uint32_t)status.f_type : 0;
    return type == 0x6969 || type == 0x0BD00BD0 || type == 0x65735546 || type == 0xFF534D42 ||
           type == 0xFE534D42;
}

sw_status lock_for_reading(int fd, sw_error *error) {
    return check_lock(flock(fd, LOCK_SH | LOCK_NB), "flock", "another program that writes HDF5",
                      error);
}

sw_status lock_take(writer_lock *self, int fd, const char *path, bool admits_readers,
                    sw_error *error) {
    int result = fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET});
    TRY(check_lock(result, "fcntl lock", "another writer", error));
    if (!self->note_path && (result != 0 || may_lock_locally(fd)))
        TRY(take_note(self, path, error));
    if (admits_readers)
        return lock_for_reading(fd, error);
    return check_lock(flock(fd, LOCK_EX | LOCK_NB), "flock", "another program that uses HDF5",
                      error);
}

static bool has_note(const writer_lock *self) {
    revalidate(self->note_path);
    return is_at_path(self->note_fd, self->note_path);
}

bool lock_is_held(writer_lock *self) {
    int64_t now = self->note_path ? nanoseconds() : 0;
    if (!self->note_path || now < self->held_until)
        return true;
    if (!has_note(self))
        return false;
    self->held_until = now + LEASE_NANOSECONDS;
    return true;
}

void lock_drop(int fd) {
    (void)flock(fd, LOCK_UN);
    (void)fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK, .l_whence = SEEK_SET});
}

void lock_free(writer_lock *self, bool removes_note) {
    if (!self->note_path)
        return;
    if (removes_note && has_note(self))
        (void)unlink(self->note_path);
    (void)close_counted(self->note_fd);
    free(self->note_path);
    *self = (writer_lock){0};
}

presence writer_of(int fd, const char *path) {
    presence found = writer_by_lock(fd);
    char *note_path = found == WRITER_UNKNOWN ? path_beside(path, NOTE_SUFFIX) : NULL;
    if (note_path)
        found = writer_in_note(note_path);
    free(note_path);
    return found;
}
