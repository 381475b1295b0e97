/* MPI joins two groups with no timeout, so their ranks 0 first make sure, through files, that both
 * will come.
 *
 * The host (the writer) puts its card in the contact file, and holds its lock. The guest makes an
 * empty ticket beside it, and adds its own card, which names that ticket. Then either the host
 * renames the ticket, and both go on to meet, or the guest runs out of time and removes it. Only
 * one of those can succeed. A dead host takes no ticket, so a stale contact file misleads nobody,
 * even where there are no locks. */
#include "contact.h"

#include <limits.h>
#include <stddef.h>
#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "../common/files.h"
#include "protocol.h"

#define SIGNATURE "Stepwell stream contact "
#define FIRST_LINE SIGNATURE STREAM_VERSION "\n"
#define LONGEST_PAUSE 0.01

typedef struct card {
    uint64_t token; /* differs from open to open; a guest's names its ticket */
    uint64_t queue_size;
    sw_address address;
    uint64_t checksum; /* a guest's is seeded with the token of the host that it is meant for */
} card;

typedef struct contact {
    char first_line[32];
    card host, guest;
} contact;

/* One side's rank 0. */
typedef struct party {
    const char *path;
    const stream_options *options;
    double timeout, started;
    card own, other;
} party;

static uint64_t checksum_of(const card *of, uint64_t seed) {
    return XXH64(of, offsetof(card, checksum), seed);
}

static void close_file(const int *fd) {
    if (*fd >= 0)
        (void)close_counted(*fd);
}

static sw_status write_file(int fd, size_t offset, const void *data, size_t size, sw_error *error) {
    int cause = write_at(fd, offset, data, size);
    return cause ? FAIL_OS(error, cause, "cannot write the contact file") : SW_OK;
}

typedef enum presence {
    NOTHING,
    EMPTY_FILE, /* as a contact file is at first */
    CONTACT,
    SOMETHING_ELSE
} presence;

/* One look, since contact files come and go. What the file lacks is left as zeros in *found. *fd is
 * the caller's to close. */
static presence open_contact(const char *path, int flags, int *fd, contact *found) {
    struct stat status;
    size_t got = 0;
    *fd = -1;
    *found = (contact){0};
    if (stat(path, &status) != 0)
        return NOTHING;
    if (!S_ISREG(status.st_mode))
        return SOMETHING_ELSE;
    *fd = open_counted(path, flags);
    int cause = *fd < 0 ? errno : read_at(*fd, 0, found, sizeof *found, &got);
    if (cause != 0)
        return cause == ENOENT || cause == ESTALE ? NOTHING : SOMETHING_ELSE;
    if (got == 0)
        return EMPTY_FILE;
    return memcmp(found->first_line, SIGNATURE, strlen(SIGNATURE)) == 0 ? CONTACT : SOMETHING_ELSE;
}

/* *is_live tells whether it is a contact file whose writer may be alive. */
static presence look_at(const char *path, bool *is_live) {
    SCOPED(close_file) int fd;
    contact found;
    presence there = open_contact(path, O_RDONLY, &fd, &found);
    *is_live = there == CONTACT && may_have_writer(fd);
    return there;
}

sw_recognition swi_recognise_contact(const char *path) {
    presence there = look_at(path, &(bool){false});
    return there == CONTACT ? SW_MINE : there == SOMETHING_ELSE ? SW_NOT_MINE : SW_NOT_YET;
}

void swi_remove_stale_contact(const char *path) {
    bool is_live;
    if (look_at(path, &is_live) == CONTACT && !is_live)
        (void)unlink(path);
}

typedef struct ticket {
    char offered[PATH_MAX + 32], taken[PATH_MAX + 40];
} ticket;

static ticket ticket_of(const party *self, const card *guest) {
    ticket paths;
    (void)snprintf(paths.offered, sizeof paths.offered, "%.*s/.stepwell-%016" PRIx64,
                   (int)(strrchr(self->path, '/') - self->path), self->path, guest->token);
    (void)snprintf(paths.taken, sizeof paths.taken, "%s.taken", paths.offered);
    return paths;
}

static sw_status introduce(party *self, sw_comm *comm, sw_error *error) {
    if (!comm->meet)
        return FAIL(error, SW_E_UNSUPPORTED,
                    "a stream runs between the ranks of one MPI job; open it on a communicator");
    if (strlen(self->path) >= PATH_MAX)
        return FAIL_OS(error, ENAMETOOLONG, "cannot use the path");
    self->started = stream_now();
    self->own = (card){.queue_size = self->options->queue_size};
    TRY(comm->address(comm, &self->own.address, error));
    self->own.token = checksum_of(&self->own, (uint64_t)nanoseconds() ^ (uint64_t)getpid() << 40);
    return SW_OK;
}

/* False once the time is up. */
static bool pause_briefly(const party *self) {
    double waited = stream_now() - self->started;
    if (waited >= self->timeout)
        return false;
    stream_sleep(fmin(waited / 16, LONGEST_PAUSE));
    stream_count_wait(stream_now() - self->started - waited);
    return true;
}

/* ---- The host ---- */

static sw_status claim_path(const party *self, int *fd, sw_error *error) {
    char path[PATH_MAX];
    presence there = look_at(self->path, &(bool){false});
    if (there != NOTHING && there != CONTACT)
        return FAIL(error, SW_E_EXISTS,
                    "the path is taken, and a stream replaces no dataset or other file; remove it, "
                    "or choose another path");
    TRY(make_folders(memcpy(path, self->path, strlen(self->path) + 1), &(int){0}, error));
    *fd = open_counted(path, O_RDWR | O_CREAT);
    return *fd < 0 ? FAIL_OS(error, errno, "cannot create the contact file")
                   : take_writers_lock(*fd, error);
}

/* The file is opened anew each time, which is when NFS shows what another node has written. */
static sw_status take_ticket(party *self, bool *taken, sw_error *error) {
    SCOPED(close_file) int fd;
    contact found;
    *taken = open_contact(self->path, O_RDONLY, &fd, &found) == CONTACT &&
             found.guest.checksum == checksum_of(&found.guest, self->own.token);
    if (!*taken)
        return SW_OK;
    self->other = found.guest;
    ticket paths = ticket_of(self, &found.guest);
    *taken = rename(paths.offered, paths.taken) == 0;
    return *taken || errno == ENOENT
               ? SW_OK
               : FAIL_OS(error, errno, "rename failed on %s", QUOTED(paths.offered));
}

static sw_status await_guest(party *self, int fd, sw_error *error) {
    self->own.checksum = checksum_of(&self->own, 0);
    contact offer = {.first_line = FIRST_LINE, .host = self->own};
    TRY(write_file(fd, 0, &offer, sizeof offer, error));
    do {
        bool taken;
        TRY(take_ticket(self, &taken, error));
        if (taken)
            return SW_OK;
    } while (pause_briefly(self));
    return FAIL(error, SW_E_TIMEOUT, "timed out: no reader opened the stream within %g s",
                self->timeout);
}

static sw_status play_host(party *self, sw_comm *comm, sw_error *error) {
    SCOPED(close_file) int fd = -1;
    TRY(introduce(self, comm, error));
    TRY(claim_path(self, &fd, error));
    sw_status status = await_guest(self, fd, error);
    (void)unlink(self->path);
    return status;
}

sw_status swi_stream_meet_readers(const sw_engine_setup *setup, const stream_options *options,
                                  sw_link **link, uint64_t *their_queue_size, sw_error *error) {
    sw_comm *comm = setup->comm;
    party self = {.path = setup->path, .options = options, .timeout = options->timeout};
    TRY(sw_agree(comm, comm->rank == 0 ? play_host(&self, comm, error) : SW_OK, error));
    *their_queue_size = self.other.queue_size;
    TRY(comm->broadcast(comm, 0, their_queue_size, sizeof *their_queue_size, error));
    return comm->meet(comm, &self.other.address, true, link, error);
}

/* ---- The guest ---- */

typedef struct visit {
    party self;
    ticket paths;
    bool offered;        /* the ticket is out, for the host self.other */
    const char *failing; /* why the last look found no host to ask */
} visit;

/* Removes the ticket, and tells whether the host took it first. */
static bool withdraw(visit *guest) {
    if (!guest->offered)
        return false;
    guest->offered = false;
    (void)unlink(guest->paths.offered);
    bool taken = access(guest->paths.taken, F_OK) == 0;
    (void)unlink(guest->paths.taken);
    return taken;
}

static sw_status offer_ticket(visit *guest, int fd, const contact *found, sw_error *error) {
    party *self = &guest->self;
    if (!guest->offered) {
        SCOPED(close_file) int made = open_counted(guest->paths.offered, O_WRONLY | O_CREAT);
        if (made < 0)
            return FAIL_OS(error, errno, "cannot create a ticket beside the contact file");
        guest->offered = true;
        self->other = found->host;
        self->own.checksum = checksum_of(&self->own, found->host.token);
    }
    /* Another guest's card may have taken its place. */
    if (found->guest.checksum == self->own.checksum)
        return SW_OK;
    return write_file(fd, offsetof(contact, guest), &self->own, sizeof self->own, error);
}

static const char *why_unusable(const party *self, const contact *found) {
    if (strncmp(found->first_line, FIRST_LINE, sizeof found->first_line) != 0)
        return "the contact file is from another version of Stepwell";
    if (found->host.checksum != checksum_of(&found->host, 0))
        return "the contact file is incomplete";
    return found->host.address.job == self->own.address.job
               ? NULL
               : "the contact file is another job's, and a stream stays within one job";
}

static sw_status call_on_host(visit *guest, bool *accepted, sw_error *error) {
    party *self = &guest->self;
    SCOPED(close_file) int fd;
    contact found;
    guest->failing = open_contact(self->path, O_RDWR, &fd, &found) == CONTACT
                         ? why_unusable(self, &found)
                         : "no writer opened the stream";
    /* A host removes the contact file once it has taken a ticket. */
    bool same_host = !guest->failing && found.host.token == self->other.token;
    *accepted = (!same_host || access(guest->paths.taken, F_OK) == 0) && withdraw(guest);
    return *accepted || guest->failing ? SW_OK : offer_ticket(guest, fd, &found, error);
}

/* A reader that was not told of a stream waits only for a writer that is known to be alive. */
static sw_status check_worth_waiting(const party *self, sw_error *error) {
    bool is_live;
    if (look_at(self->path, &is_live) == SOMETHING_ELSE)
        return FAIL(error, SW_E_NO_DATASET, "what is at the path is not a stream");
    if (!self->options->chosen && !is_live)
        return FAIL(error, SW_E_NO_DATASET,
                    "there is no dataset, only the contact file of a stream whose writer is gone");
    return SW_OK;
}

static sw_status play_guest(visit *guest, sw_comm *comm, sw_error *error) {
    party *self = &guest->self;
    TRY(check_worth_waiting(self, error));
    TRY(introduce(self, comm, error));
    guest->paths = ticket_of(self, &self->own);
    bool accepted = false;
    sw_status status;
    do {
        status = call_on_host(guest, &accepted, error);
        if (status == SW_OK && !accepted)
            status = check_worth_waiting(self, error);
    } while (status == SW_OK && !accepted && pause_briefly(self));
    if (accepted || withdraw(guest))
        return SW_OK;
    TRY(status);
    return FAIL(error, SW_E_TIMEOUT, "timed out after %g s: %s", self->timeout,
                guest->failing ? guest->failing : "the contact file's writer does not answer");
}

sw_status swi_stream_meet_writers(const sw_engine_setup *setup, const stream_options *options,
                                  sw_link **link, sw_error *error) {
    sw_comm *comm = setup->comm;
    visit guest = {.self = {.path = setup->path,
                            .options = options,
                            .timeout = setup->timeout > 0 ? setup->timeout : options->timeout}};
    TRY(sw_agree(comm, comm->rank == 0 ? play_guest(&guest, comm, error) : SW_OK, error));
    return comm->meet(comm, &guest.self.other.address, false, link, error);
}
