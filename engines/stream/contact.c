/* MPI joins two groups with no timeout, so their ranks 0 first make sure, through files, that both
 * will come.
 *
 * The writer puts its endpoint in the contact file, and holds the file's lock. A reader makes an
 * empty file beside it, its request, and adds its own endpoint, which names that request. Then
 * either the writer renames the request, and both go on to meet, or the reader runs out of time and
 * removes it. Only one of those can succeed. A dead writer accepts no request, so a stale contact
 * file misleads nobody, even where there are no locks. */
#include "contact.h"

#include <limits.h>
#include <stddef.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "protocol.h"

#define SIGNATURE "Stepwell stream contact "
#define FIRST_LINE SIGNATURE STREAM_VERSION "\n"
#define LONGEST_PAUSE 0.01

typedef struct endpoint {
    uint64_t token; /* differs from open to open; a reader's names its request */
    uint64_t queue_size;
    sw_address address;
    uint64_t checksum; /* a reader's is seeded with the token of the writer that it is meant for */
} endpoint;

typedef struct contact {
    char first_line[32];
    endpoint writer, reader;
} contact;

/* One side's rank 0. */
typedef struct side {
    const char *path;
    const stream_options *options;
    double timeout, started;
    endpoint own, other;
} side;

static uint64_t checksum_of(const endpoint *of, uint64_t seed) {
    return XXH64(of, offsetof(endpoint, checksum), seed);
}

typedef enum path_content {
    NOTHING,
    EMPTY_FILE, /* as a contact file is at first */
    CONTACT,
    SOMETHING_ELSE
} path_content;

/* One look, since contact files come and go. What the file lacks is left as zeros in *found. *file
 * is the caller's to close. */
static path_content open_contact(const char *path, sw_access access, sw_file *file,
                                 contact *found) {
    sw_file_info info;
    sw_error cause;
    size_t got = 0;
    *found = (contact){0};
    if (sw_file_describe(NULL, path, &info, &cause) != SW_OK || info.kind == SW_MISSING)
        return NOTHING;
    if (info.kind != SW_FILE)
        return SOMETHING_ELSE;
    if (sw_file_open(NULL, path, access, file, &cause) != SW_OK ||
        sw_file_read_some(file, 0, found, sizeof *found, &got, &cause) != SW_OK)
        return cause.os_errno == ENOENT || cause.os_errno == ESTALE ? NOTHING : SOMETHING_ELSE;
    if (got == 0)
        return EMPTY_FILE;
    return memcmp(found->first_line, SIGNATURE, strlen(SIGNATURE)) == 0 ? CONTACT : SOMETHING_ELSE;
}

static void remove_quietly(const char *path) {
    sw_error ignored;
    (void)sw_file_remove(NULL, path, &ignored);
}

static bool exists(const char *path) {
    sw_file_info info;
    sw_error ignored;
    return sw_file_describe(NULL, path, &info, &ignored) == SW_OK && info.kind != SW_MISSING;
}

/* *is_live tells whether it is a contact file whose writer may be alive. */
static path_content look_at(const char *path, bool *is_live) {
    SCOPED(sw_file_close) sw_file file = {0};
    contact found;
    path_content there = open_contact(path, SW_OPEN_READ, &file, &found);
    *is_live = there == CONTACT && sw_lock_test(&file) != SW_LOCK_FREE;
    return there;
}

sw_recognition swi_recognise_contact(const char *path) {
    path_content there = look_at(path, &(bool){false});
    return there == CONTACT ? SW_MINE : there == SOMETHING_ELSE ? SW_NOT_MINE : SW_NOT_YET;
}

void swi_remove_stale_contact(const char *path) {
    bool is_live;
    if (look_at(path, &is_live) == CONTACT && !is_live)
        remove_quietly(path);
}

typedef struct request {
    char offered[PATH_MAX + 32], taken[PATH_MAX + 40];
} request;

static request request_of(const side *self, const endpoint *reader) {
    request paths;
    (void)snprintf(paths.offered, sizeof paths.offered, "%.*s/.stepwell-%016" PRIx64,
                   (int)(strrchr(self->path, '/') - self->path), self->path, reader->token);
    (void)snprintf(paths.taken, sizeof paths.taken, "%s.taken", paths.offered);
    return paths;
}

static sw_status prepare(side *self, sw_comm *comm, sw_error *error) {
    if (!sw_path_is_local(self->path))
        return FAIL(error, SW_E_UNSUPPORTED,
                    "it is a URL, and a stream's two sides meet only in a local or mounted folder");
    if (!comm->meet)
        return FAIL(error, SW_E_UNSUPPORTED,
                    "a stream runs between the ranks of one MPI job; open it on a communicator");
    if (strlen(self->path) >= PATH_MAX)
        return FAIL_OS(error, ENAMETOOLONG, "cannot use the path");
    self->started = seconds_now();
    self->own = (endpoint){.queue_size = self->options->queue_size};
    TRY(comm->address(comm, &self->own.address, error));
    self->own.token =
        checksum_of(&self->own, (uint64_t)(self->started * 1e9) ^ (uint64_t)getpid() << 40);
    return SW_OK;
}

/* False once the time is up. */
static bool pause_briefly(const side *self) {
    double waited = seconds_now() - self->started;
    if (waited >= self->timeout)
        return false;
    stream_sleep(fmin(waited / 16, LONGEST_PAUSE));
    stream_count_wait(seconds_now() - self->started - waited);
    return true;
}

/* ---- The writer ---- */

static sw_status lock_contact(const side *self, sw_lock *lock, sw_error *error) {
    path_content there = look_at(self->path, &(bool){false});
    if (there != NOTHING && there != CONTACT)
        return FAIL(error, SW_E_EXISTS,
                    "the path is taken, and a stream replaces no dataset or other file; remove it, "
                    "or choose another path");
    TRY(sw_path_create_parents(self->path, &(int){0}, error));
    return sw_lock_take(NULL, self->path, SW_OPEN_CREATE, lock, error);
}

/* The file is opened anew each time, which is when NFS shows what another node has written. */
static sw_status accept_request(side *self, bool *taken, sw_error *error) {
    SCOPED(sw_file_close) sw_file file = {0};
    contact found;
    *taken = open_contact(self->path, SW_OPEN_READ, &file, &found) == CONTACT &&
             found.reader.checksum == checksum_of(&found.reader, self->own.token);
    if (!*taken)
        return SW_OK;
    self->other = found.reader;
    request paths = request_of(self, &found.reader);
    sw_status status = sw_file_rename(NULL, paths.offered, paths.taken, error);
    *taken = status == SW_OK;
    return *taken || error->os_errno == ENOENT ? SW_OK : status;
}

static sw_status offer_endpoint(side *self, sw_file *file, sw_error *error) {
    self->own.checksum = checksum_of(&self->own, 0);
    contact offer = {.first_line = FIRST_LINE, .writer = self->own};
    TRY(write_at(file, 0, &offer, sizeof offer, error));
    do {
        bool taken;
        TRY(accept_request(self, &taken, error));
        if (taken)
            return SW_OK;
    } while (pause_briefly(self));
    return FAIL(error, SW_E_TIMEOUT, "timed out: no reader opened the stream within %g s",
                self->timeout);
}

static sw_status await_readers(side *self, sw_comm *comm, sw_error *error) {
    SCOPED(sw_lock_release) sw_lock lock = {0};
    TRY(prepare(self, comm, error));
    TRY(lock_contact(self, &lock, error));
    sw_status status = offer_endpoint(self, &lock.file, error);
    remove_quietly(self->path);
    return status;
}

sw_status swi_stream_meet_readers(const sw_engine_setup *setup, const stream_options *options,
                                  sw_link **link, uint64_t *their_queue_size, sw_error *error) {
    sw_comm *comm = setup->comm;
    side self = {.path = setup->path, .options = options, .timeout = options->timeout};
    TRY(sw_agree(comm, comm->rank == 0 ? await_readers(&self, comm, error) : SW_OK, error));
    *their_queue_size = self.other.queue_size;
    TRY(comm->broadcast(comm, 0, their_queue_size, sizeof *their_queue_size, error));
    return comm->meet(comm, &self.other.address, true, link, error);
}

/* ---- The reader ---- */

typedef struct reading_side {
    side self;
    request paths;
    bool offered;        /* the request is there, for the writer in self.other */
    const char *failing; /* why the last look found no writer to ask */
} reading_side;

/* Removes the request, and tells whether the writer took it first. */
static bool withdraw(reading_side *reader) {
    if (!reader->offered)
        return false;
    reader->offered = false;
    remove_quietly(reader->paths.offered);
    bool taken = exists(reader->paths.taken);
    remove_quietly(reader->paths.taken);
    return taken;
}

static sw_status make_request(reading_side *reader, sw_file *file, const contact *found,
                              sw_error *error) {
    side *self = &reader->self;
    if (!reader->offered) {
        SCOPED(sw_file_close) sw_file made = {0};
        if (sw_file_open(NULL, reader->paths.offered, SW_OPEN_CREATE, &made, error) != SW_OK)
            return FAIL_OS(error, error->os_errno, "cannot create a file beside the contact file");
        reader->offered = true;
        self->other = found->writer;
        self->own.checksum = checksum_of(&self->own, found->writer.token);
    }
    /* Another reader's endpoint may have taken its place. */
    if (found->reader.checksum == self->own.checksum)
        return SW_OK;
    return write_at(file, offsetof(contact, reader), &self->own, sizeof self->own, error);
}

static const char *why_unusable(const side *self, const contact *found) {
    if (strncmp(found->first_line, FIRST_LINE, sizeof found->first_line) != 0)
        return "the contact file is from another version of Stepwell";
    if (found->writer.checksum != checksum_of(&found->writer, 0))
        return "the contact file is incomplete";
    return found->writer.address.job == self->own.address.job
               ? NULL
               : "the contact file is another job's, and a stream stays within one job";
}

static sw_status try_writer(reading_side *reader, bool *accepted, sw_error *error) {
    side *self = &reader->self;
    SCOPED(sw_file_close) sw_file file = {0};
    contact found;
    reader->failing = open_contact(self->path, SW_OPEN_UPDATE, &file, &found) == CONTACT
                          ? why_unusable(self, &found)
                          : "no writer opened the stream";
    /* A writer removes the contact file once it has taken a request. */
    bool same_writer = !reader->failing && found.writer.token == self->other.token;
    *accepted = (!same_writer || exists(reader->paths.taken)) && withdraw(reader);
    return *accepted || reader->failing ? SW_OK : make_request(reader, &file, &found, error);
}

/* A reader that was not told of a stream waits only for a writer that is known to be alive. */
static sw_status check_worth_waiting(const side *self, sw_error *error) {
    bool is_live;
    if (look_at(self->path, &is_live) == SOMETHING_ELSE)
        return FAIL(error, SW_E_NO_DATASET, "what is at the path is not a stream");
    if (!self->options->chosen && !is_live)
        return FAIL(error, SW_E_NO_DATASET,
                    "there is no dataset, only the contact file of a stream whose writer is gone");
    return SW_OK;
}

static sw_status await_writers(reading_side *reader, sw_comm *comm, sw_error *error) {
    side *self = &reader->self;
    TRY(check_worth_waiting(self, error));
    TRY(prepare(self, comm, error));
    reader->paths = request_of(self, &self->own);
    bool accepted = false;
    sw_status status;
    do {
        status = try_writer(reader, &accepted, error);
        if (status == SW_OK && !accepted)
            status = check_worth_waiting(self, error);
    } while (status == SW_OK && !accepted && pause_briefly(self));
    if (accepted || withdraw(reader))
        return SW_OK;
    TRY(status);
    return FAIL(error, SW_E_TIMEOUT, "timed out after %g s: %s", self->timeout,
                reader->failing ? reader->failing : "the contact file's writer does not answer");
}

sw_status swi_stream_meet_writers(const sw_engine_setup *setup, const stream_options *options,
                                  sw_link **link, sw_error *error) {
    sw_comm *comm = setup->comm;
    reading_side reader = {
        .self = {.path = setup->path,
                 .options = options,
                 .timeout = setup->timeout > 0 ? setup->timeout : options->timeout}};
    TRY(sw_agree(comm, comm->rank == 0 ? await_writers(&reader, comm, error) : SW_OK, error));
    return comm->meet(comm, &reader.self.other.address, false, link, error);
}
