/* MPI joins two groups with no timeout, so their ranks 0 first make sure, through files, that both
 * will come.
 *
 * The host (the writer) puts its card in the contact file, and holds its lock. The guest makes an
 * empty ticket beside it, and adds its own card, which names that ticket. Then either the host
 * renames the ticket, and both go on to meet, or the guest runs out of time and removes it. Only
 * one of those can succeed. A dead host takes no ticket, so a stale contact file misleads nobody,
 * even where there are no locks. */
#include "contact.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "../builtin.h"
#include "kernels/kernels.h"
#include "protocol.h"

#define SIGNATURE "Stepwell stream contact "
#define FIRST_LINE SIGNATURE STREAM_VERSION "\n"
#define LONGEST_PAUSE 0.01

typedef struct card {
    uint64_t token; /* random; a guest's names its ticket */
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
    char folder[PATH_MAX];
} party;

static uint64_t checksum_of(const card *of, uint64_t seed) {
    return swi_hash((sw_string){(const char *)of, offsetof(card, checksum)}, seed);
}

/* What a file lacks is left as zeros. */
static bool read_contact(const swi_file *file, contact *found) {
    size_t got;
    *found = (contact){0};
    return swi_read_some(file, 0, found, sizeof *found, &got, &(sw_error){0}) == SW_OK &&
           memcmp(found->first_line, SIGNATURE, strlen(SIGNATURE)) == 0;
}

/* Leaves the file open only if it is a contact file. */
static bool open_contact(const char *path, swi_access access, swi_file *file, contact *found) {
    *file = (swi_file){0};
    if (!swi_is_file(path) || swi_file_open(NULL, path, access, file, &(sw_error){0}) != SW_OK ||
        !read_contact(file, found))
        swi_file_close(file);
    return file->open;
}

typedef enum presence {
    NO_CONTACT,
    UNLOCKED_CONTACT,
    LOCKED_CONTACT
} presence;

static presence look_at(const char *path) {
    swi_file file;
    contact found;
    if (!open_contact(path, SWI_READ, &file, &found))
        return NO_CONTACT;
    bool locked = swi_may_be_locked(&file);
    swi_file_close(&file);
    return locked ? LOCKED_CONTACT : UNLOCKED_CONTACT;
}

bool swi_is_stream_contact(const char *path) {
    return look_at(path) != NO_CONTACT;
}

static const swi_file anywhere = {.fd = -1}; /* as the folder of an absolute path */

static void remove_file(const char *path) {
    (void)swi_remove(&anywhere, path, &(sw_error){0});
}

void swi_remove_stale_contact(const char *path) {
    if (look_at(path) == UNLOCKED_CONTACT)
        remove_file(path);
}

typedef struct ticket {
    char offered[PATH_MAX + 32], taken[PATH_MAX + 40];
} ticket;

static ticket ticket_of(const party *self, const card *guest) {
    ticket paths;
    (void)snprintf(paths.offered, sizeof paths.offered, "%s/.stepwell-%016" PRIx64, self->folder,
                   guest->token);
    (void)snprintf(paths.taken, sizeof paths.taken, "%s.taken", paths.offered);
    return paths;
}

static sw_status introduce(party *self, sw_comm *comm, sw_error *error) {
    if (!comm->meet)
        return SW_FAIL(error, SW_E_UNSUPPORTED,
                       "a stream runs between the ranks of one MPI job; open it on a communicator");
    size_t length = (size_t)(strrchr(self->path, '/') - self->path);
    if (length >= sizeof self->folder)
        return sw_fail(error, SW_E_IO, ENAMETOOLONG, "cannot use the path");
    memcpy(self->folder, self->path, length);
    self->started = swi_now();
    self->own = (card){.token = swi_random(), .queue_size = self->options->queue_size};
    return comm->address(comm, &self->own.address, error);
}

/* False once the time is up. */
static bool pause_briefly(const party *self) {
    double waited = swi_now() - self->started;
    if (waited < self->timeout)
        swi_sleep(fmin(waited / 16, LONGEST_PAUSE));
    return waited < self->timeout;
}

/* ---- The host ---- */

static bool holds_something(const char *path) {
    uint64_t size = 0;
    return swi_is_folder(path) ||
           (swi_is_file(path) && swi_size_of(&anywhere, path, &size, &(sw_error){0}) == SW_OK &&
            size > 0);
}

static sw_status refuse_path(sw_error *error) {
    return SW_FAIL(error, SW_E_EXISTS,
                   "the path is taken, and a stream replaces no dataset or other file; remove it, "
                   "or choose another path");
}

static sw_status claim_path(party *self, swi_file *file, sw_error *error) {
    int created;
    if (swi_is_folder(self->path) || (swi_is_file(self->path) && look_at(self->path) == NO_CONTACT))
        return refuse_path(error);
    SW_TRY(swi_folder_create(self->folder, &created, error));
    SW_TRY(swi_file_open(NULL, self->path, SWI_CREATE, file, error));
    return swi_is_file(self->path) ? swi_lock(file, error) : refuse_path(error);
}

/* The file is opened anew each time, which is when NFS shows what another node has written. */
static sw_status take_ticket(party *self, bool *taken, sw_error *error) {
    swi_file file;
    contact found;
    *taken = open_contact(self->path, SWI_READ, &file, &found) &&
             found.guest.checksum == checksum_of(&found.guest, self->own.token);
    swi_file_close(&file);
    if (!*taken)
        return SW_OK;
    self->other = found.guest;
    ticket paths = ticket_of(self, &found.guest);
    sw_status status = swi_rename(&anywhere, paths.offered, paths.taken, error);
    *taken = status == SW_OK;
    return status != SW_OK && error->os_errno == ENOENT ? SW_OK : status;
}

static sw_status await_guest(party *self, const swi_file *file, sw_error *error) {
    self->own.checksum = checksum_of(&self->own, 0);
    contact offer = {.first_line = FIRST_LINE, .host = self->own};
    SW_TRY(
        swi_write(file, 0, (sw_string){(const char *)&offer, sizeof offer}, (sw_string){0}, error));
    do {
        bool taken;
        SW_TRY(take_ticket(self, &taken, error));
        if (taken)
            return SW_OK;
    } while (pause_briefly(self));
    return SW_FAIL(error, SW_E_TIMEOUT, "timed out: no reader opened the stream within %g s",
                   self->timeout);
}

static sw_status play_host(party *self, sw_comm *comm, sw_error *error) {
    swi_file file = {0};
    SW_TRY(introduce(self, comm, error));
    sw_status status = claim_path(self, &file, error);
    if (status == SW_OK) {
        status = await_guest(self, &file, error);
        remove_file(self->path);
    }
    swi_file_close(&file);
    return status;
}

sw_status swi_stream_meet_readers(const sw_engine_setup *setup, const stream_options *options,
                                  sw_link **link, uint64_t *their_queue_size, sw_error *error) {
    sw_comm *comm = setup->comm;
    party self = {.path = setup->path, .options = options, .timeout = options->timeout};
    SW_TRY(sw_agree(comm, comm->rank == 0 ? play_host(&self, comm, error) : SW_OK, error));
    *their_queue_size = self.other.queue_size;
    SW_TRY(comm->broadcast(comm, 0, their_queue_size, sizeof *their_queue_size, error));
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
    remove_file(guest->paths.offered);
    bool taken = swi_is_file(guest->paths.taken);
    remove_file(guest->paths.taken);
    return taken;
}

static sw_status offer_ticket(visit *guest, swi_file *file, const contact *found, sw_error *error) {
    party *self = &guest->self;
    if (!guest->offered) {
        swi_file made;
        SW_TRY(swi_file_open(NULL, guest->paths.offered, SWI_CREATE, &made, error));
        swi_file_close(&made);
        guest->offered = true;
        self->other = found->host;
        self->own.checksum = checksum_of(&self->own, found->host.token);
    }
    /* Another guest's card may have taken its place. */
    if (found->guest.checksum == self->own.checksum)
        return SW_OK;
    return swi_write(file, offsetof(contact, guest),
                     (sw_string){(const char *)&self->own, sizeof self->own}, (sw_string){0},
                     error);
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
    swi_file file;
    contact found;
    guest->failing = open_contact(self->path, SWI_UPDATE, &file, &found)
                         ? why_unusable(self, &found)
                         : "no writer opened the stream";
    /* A host removes the contact file once it has taken a ticket. */
    bool same_host = !guest->failing && found.host.token == self->other.token;
    *accepted = (!same_host || swi_is_file(guest->paths.taken)) && withdraw(guest);
    sw_status status =
        *accepted || guest->failing ? SW_OK : offer_ticket(guest, &file, &found, error);
    swi_file_close(&file);
    return status;
}

/* A reader that was not told of a stream waits only for a writer that is known to be alive. */
static sw_status check_worth_waiting(const party *self, sw_error *error) {
    /* In this order, because a new contact file is empty at first and goes once it has served. */
    bool is_taken = holds_something(self->path);
    presence there = look_at(self->path);
    if (is_taken && there == NO_CONTACT && holds_something(self->path))
        return SW_FAIL(error, SW_E_NO_DATASET, "what is at the path is not a stream");
    if (!self->options->chosen && there != LOCKED_CONTACT)
        return SW_FAIL(
            error, SW_E_NO_DATASET,
            "there is no dataset, only the contact file of a stream whose writer is gone");
    return SW_OK;
}

static sw_status play_guest(visit *guest, sw_comm *comm, sw_error *error) {
    party *self = &guest->self;
    SW_TRY(check_worth_waiting(self, error));
    SW_TRY(introduce(self, comm, error));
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
    SW_TRY(status);
    return SW_FAIL(error, SW_E_TIMEOUT, "timed out after %g s: %s", self->timeout,
                   guest->failing ? guest->failing : "the contact file's writer does not answer");
}

sw_status swi_stream_meet_writers(const sw_engine_setup *setup, const stream_options *options,
                                  sw_link **link, sw_error *error) {
    sw_comm *comm = setup->comm;
    visit guest = {.self = {.path = setup->path,
                            .options = options,
                            .timeout = setup->timeout > 0 ? setup->timeout : options->timeout}};
    SW_TRY(sw_agree(comm, comm->rank == 0 ? play_guest(&guest, comm, error) : SW_OK, error));
    return comm->meet(comm, &guest.self.other.address, false, link, error);
}
