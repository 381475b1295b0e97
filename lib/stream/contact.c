#include "stream/contact.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>

#include "native/format/files.h"

#define SIGNATURE "Stepwell stream contact "
#define FIRST_LINE SIGNATURE "3"
#define LONGEST_LINE 80
#define LARGEST_FILE (SWI_MAX_SHARDS * LONGEST_LINE)
#define SECONDS_TO_ANSWER 2.0
#define FOR_GROUP 0640

void swi_contact_free(swi_contact *contact) {
    swi_bytes_free(&contact->addresses);
}

/* ---- Reading ---- */

static sw_string take_until(swi_parser *parser, char end) {
    const char *found = memchr(parser->at, end, parser->left);
    sw_string taken = swi_take(parser, found ? (size_t)(found - parser->at) : SIZE_MAX);
    swi_take(parser, 1);
    return taken;
}

static bool parse_address(sw_string line, swi_address *address) {
    swi_parser parser = swi_parse(line);
    sw_string host = take_until(&parser, ' ');
    *address = (swi_address){0};
    if (host.size >= sizeof address->host || parser.left > strlen("65535"))
        return false;
    memcpy(address->host, host.data, host.size);
    while (parser.left > 0) {
        unsigned digit = swi_take_u8(&parser) - '0';
        if (digit > 9)
            return false;
        address->port = 10 * address->port + digit;
    }
    return swi_address_is_valid(address);
}

sw_status swi_contact_parse(sw_string text, swi_contact *contact, sw_error *error) {
    swi_parser parser = swi_parse(text);
    if (!swi_equal(take_until(&parser, '\n'), swi_string(FIRST_LINE)))
        return SW_FAIL(error, SW_E_NO_DATASET,
                       "the contact file is from another version of Stepwell");
    sw_string secret = take_until(&parser, '\n');
    size_t size = 0;
    if (sodium_hex2bin(contact->secret.bytes, sizeof contact->secret, secret.data, secret.size,
                       NULL, &size, NULL) != 0 ||
        size != sizeof contact->secret)
        return SWI_MALFORMED(error, "the secret in the contact file");
    swi_bytes_clear(&contact->addresses);
    do {
        swi_address address;
        if (!parse_address(take_until(&parser, '\n'), &address) ||
            swi_contact_ranks(contact) == SWI_MAX_SHARDS)
            return SW_FAIL(error, SW_E_CORRUPT,
                           "line %zu of the contact file is not a numeric address and a port",
                           swi_contact_ranks(contact) + 3);
        swi_add(&contact->addresses, &address, sizeof address);
        SW_TRY(swi_bytes_check(&contact->addresses, error));
    } while (parser.left > 0);
    return SW_OK;
}

/* Contact files come and go, so one that has vanished may be followed by another. */
static sw_recognition open_contact(const char *path, sw_file *file) {
    char start[sizeof SIGNATURE - 1];
    sw_error cause;
    size_t got = 0;
    sw_file_kind kind = swi_kind_at(path);
    if (kind != SW_FILE)
        return kind == SW_MISSING ? SW_NOT_YET : SW_NOT_MINE;
    if (sw_file_open(NULL, path, SW_OPEN_READ, file, &cause) != SW_OK ||
        sw_file_read_some(file, 0, start, sizeof start, &got, &cause) != SW_OK)
        return cause.os_errno == ENOENT || cause.os_errno == ESTALE ? SW_NOT_YET
               : cause.os_errno == EACCES                           ? SW_UNREADABLE
                                                                    : SW_NOT_MINE;
    if (got == 0)
        return SW_NOT_YET;
    return got == sizeof start && memcmp(start, SIGNATURE, got) == 0 ? SW_MINE : SW_NOT_MINE;
}

/* An unreadable file is left to the engines of files, which say why it cannot be read. */
sw_recognition swi_contact_recognise(const char *path) {
    SWI_AUTO(sw_file_close) sw_file file = {0};
    sw_recognition found = open_contact(path, &file);
    return found == SW_UNREADABLE ? SW_NOT_MINE : found;
}

sw_status swi_contact_read(const char *path, swi_contact *contact, sw_error *error) {
    SWI_AUTO(sw_file_close) sw_file file = {0};
    SWI_AUTO(swi_bytes_free) swi_bytes text = {0};
    uint64_t size;
    sw_recognition found = open_contact(path, &file);
    if (found == SW_UNREADABLE)
        return sw_fail(error, SW_E_IO, EACCES, "cannot read the contact file");
    if (found != SW_MINE)
        return SW_FAIL(error, SW_E_NO_DATASET, "no writer opened the stream");
    SW_TRY(swi_proof_init(error));
    SW_TRY(sw_file_size(&file, &size, error));
    if (size > LARGEST_FILE)
        return SWI_MALFORMED(error, "the contact file");
    SW_TRY(swi_bytes_resize(&text, size, error));
    SW_TRY(sw_file_read(&file, 0, text.data, size, error));
    return swi_contact_parse(swi_bytes_view(&text), contact, error);
}

/* ---- Writing ---- */

static bool writer_answers(const char *path) {
    SWI_AUTO(swi_contact_free) swi_contact contact = {0};
    SWI_AUTO(swi_link_close) swi_link link = {0};
    sw_error ignored;
    return swi_contact_read(path, &contact, &ignored) == SW_OK &&
           swi_call_writer(&contact.secret, 0, swi_contact_address(&contact, 0), SECONDS_TO_ANSWER,
                           &link, &ignored) == SW_OK;
}

/* The lock of a writer on another machine may not show here, so its address is tried too. */
void swi_contact_remove_stale(const char *path) {
    SWI_AUTO(sw_lock_release) sw_lock lock = {0};
    sw_error ignored;
    if (swi_contact_recognise(path) == SW_MINE &&
        sw_lock_take(NULL, path, SW_OPEN_UPDATE, &lock, &ignored) == SW_OK && !writer_answers(path))
        swi_contact_withdraw(path, &lock);
}

static sw_status write_contact(const swi_contact *contact, sw_file *file, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes text = {0};
    char line[LONGEST_LINE];
    swi_add(&text, FIRST_LINE "\n", sizeof FIRST_LINE);
    sodium_bin2hex(line, sizeof line, contact->secret.bytes, sizeof contact->secret);
    swi_add(&text, line, strlen(line));
    for (size_t rank = 0; rank < swi_contact_ranks(contact); rank++) {
        const swi_address *address = swi_contact_address(contact, rank);
        (void)snprintf(line, sizeof line, "\n%s %" PRIu32, address->host, address->port);
        swi_add(&text, line, strlen(line));
    }
    SW_TRY(swi_bytes_check(&text, error));
    SW_TRY(sw_file_write(file, 0, swi_bytes_view(&text), swi_string("\n"), error));
    /* A network filesystem then has the bytes before it has the name. */
    return sw_file_sync(file, error);
}

static sw_status refuse_path(const char *path, sw_error *error) {
    if (swi_contact_recognise(path) == SW_MINE)
        return swi_locked(error);
    return SW_FAIL(error, SW_E_EXISTS,
                   "the path is taken, and a stream replaces no dataset or other file; remove it, "
                   "or choose another path");
}

sw_status swi_contact_publish(const char *path, const swi_contact *contact, bool admits_group,
                              sw_lock *lock, sw_error *error) {
    char draft[PATH_MAX + 32];
    if (!sw_path_is_local(path))
        return SW_FAIL(error, SW_E_UNSUPPORTED,
                       "it is a URL, and the contact file of engine stream needs a filesystem");
    (void)snprintf(draft, sizeof draft, "%.*s/.stepwell-%016" PRIx64,
                   (int)swi_min((size_t)(strrchr(path, '/') - path), PATH_MAX), path, swi_random());
    if (swi_kind_at(path) != SW_MISSING)
        return refuse_path(path, error);
    SW_TRY(sw_path_create_parents(path, &(int){0}, error));
    sw_status status = sw_lock_take(NULL, draft, SW_OPEN_PRIVATE, lock, error);
    if (status == SW_OK && admits_group)
        status = sw_file_copy_permissions(&lock->file, draft, FOR_GROUP, error);
    if (status == SW_OK)
        status = write_contact(contact, &lock->file, error);
    if (status == SW_OK && sw_file_rename_new(NULL, draft, path, error) == SW_OK)
        return SW_OK;
    (void)sw_file_remove(NULL, draft, &(sw_error){0});
    return error->os_errno == EEXIST ? refuse_path(path, error)
                                     : swi_add_context(error, "cannot make the contact file");
}

/* A file that stays behind misleads nobody, so failures do not matter. */
void swi_contact_withdraw(const char *path, sw_lock *lock) {
    sw_error ignored;
    bool is_own = false;
    if (lock->file.storage &&
        sw_file_is_named(NULL, path, &lock->file, &is_own, &ignored) == SW_OK && is_own)
        (void)sw_file_remove(NULL, path, &ignored);
    sw_lock_release(lock);
}
