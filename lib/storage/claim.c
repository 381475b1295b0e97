/* The claim file, which keeps writers apart where locks cannot. stepwell_storage.h has the idea,
 * and docs/format.md the rules, which every program that writes a dataset must follow. */
#include <math.h>

#include "kernels/kernels.h"
#include "storage/storage.h"

#define LEASE_SECONDS 0.25
/* A second writer waits for the lease to end, and for a write that began under it. */
#define TAKEOVER_SECONDS 0.75

static const sw_file *folder_of(const sw_claim *claim) {
    return claim->folder.storage ? &claim->folder : NULL;
}

static void set_lease(const sw_claim *claim, double end) {
    __atomic_store(claim->valid_until, &end, __ATOMIC_SEQ_CST);
}

static uint64_t checksum_of(const sw_claimant *claimant) {
    return swi_hash((sw_string){(const char *)claimant, offsetof(sw_claimant, checksum)}, 0);
}

/* Each use opens the file anew, since that is when a network filesystem asks its server. */
static sw_status load(const sw_claim *claim, sw_claimant *claimant, sw_error *error) {
    sw_file file;
    *claimant = (sw_claimant){0};
    SW_TRY(sw_file_open(folder_of(claim), claim->name, SW_OPEN_LATER, &file, error));
    sw_status status;
    int tries = swi_uploads(&file) ? 4 : 1; /* it may have been damaged on its way */
    do
        status = sw_file_read_some(&file, 0, claimant, sizeof *claimant, &(size_t){0}, error);
    while (status == SW_OK && --tries > 0 && claimant->checksum != checksum_of(claimant));
    sw_file_close(&file);
    return status;
}

/* A new file that could not be written is removed again. */
static sw_status save(const sw_claim *claim, sw_access access, const sw_claimant *claimant,
                      sw_error *error) {
    sw_file file;
    SW_TRY(sw_file_open(folder_of(claim), claim->name, access, &file, error));
    sw_status status = sw_file_write(
        &file, 0, (sw_string){(const char *)claimant, sizeof *claimant}, (sw_string){0}, error);
    if (status == SW_OK)
        status = sw_file_finish(&file, error);
    sw_file_close(&file);
    if (status != SW_OK && access == SW_OPEN_NEW)
        (void)sw_file_remove(folder_of(claim), claim->name, &(sw_error){0});
    return status;
}

sw_claimant sw_own_claimant(void) {
    sw_claimant own = {swi_random() | 1, swi_process_space(), .process = swi_process_id()};
    own.birth = swi_process_birth(own.process);
    own.checksum = checksum_of(&own);
    return own;
}

sw_lock_state sw_claimant_state(const sw_claimant *claimant) {
    if (claimant->checksum != checksum_of(claimant) || claimant->birth == 0 ||
        claimant->host != swi_process_space())
        return SW_LOCK_UNKNOWN;
    return swi_process_lives(claimant->process, claimant->birth) ? SW_LOCK_HELD : SW_LOCK_FREE;
}

/* Getting the lock proves the death of a writer that held it on this machine. A claim that was
 * never whole is what a crash left. */
static bool is_surely_dead(const sw_claimant *earlier, const sw_lock *lock) {
    bool held_lock_here = earlier->host == swi_host_id() && earlier->process == 0;
    return lock->held && (held_lock_here || earlier->checksum != checksum_of(earlier) ||
                          sw_claimant_state(earlier) == SW_LOCK_FREE);
}

static sw_status take_over(sw_claim *claim, const sw_lock *lock, const sw_claimant *own,
                           sw_error *error) {
    sw_status status = load(claim, &claim->earlier, error);
    if (status == SW_OK && claim->stands_in && sw_claimant_state(&claim->earlier) == SW_LOCK_HELD)
        return swi_locked(error);
    claim->had_claimant = status == SW_OK;
    if (status == SW_OK)
        status = save(claim, SW_OPEN_UPDATE, own, error);
    /* Another user's file may be closed to this one, in a folder that they share. */
    if (status != SW_OK && error->os_errno == EACCES &&
        sw_file_remove(folder_of(claim), claim->name, error) == SW_OK)
        status = save(claim, SW_OPEN_NEW, own, error);
    SW_TRY(status);
    bool is_dead = claim->had_claimant && is_surely_dead(&claim->earlier, lock);
    double end = swi_now() + (is_dead ? 0 : TAKEOVER_SECONDS);
    for (double now; (now = swi_now()) < end;)
        swi_sleep(end - now);
    return SW_OK;
}

static bool is_enough(const sw_lock *lock) {
    const sw_storage *storage = lock->file.storage;
    return lock->held && !(storage->locks_locally && storage->locks_locally(&lock->file));
}

sw_status sw_claim_take(sw_claim *claim, const sw_lock *lock, sw_error *error) {
    if (claim->stands_in && is_enough(lock))
        return SW_OK;
    if (swi_uploads(&lock->file)) {
        SW_TRY(load(claim, &claim->earlier, error));
        claim->token = claim->earlier.token;
        return SW_OK;
    }
    sw_claimant own = sw_own_claimant();
    if (lock->held && !claim->stands_in)
        own = (sw_claimant){.token = own.token, .host = swi_host_id()};
    own.checksum = checksum_of(&own);
    sw_status status = save(claim, SW_OPEN_NEW, &own, error);
    if (status != SW_OK && claim->stands_in && error->os_errno == EACCES)
        return SW_OK;
    claim->token = own.token;
    claim->taker = swi_process_id();
    return status != SW_OK && error->os_errno == EEXIST ? take_over(claim, lock, &own, error)
                                                        : status;
}

sw_status swi_claim_check(const sw_claim *claim, sw_error *error) {
    double start = swi_now();
    sw_claimant found;
    sw_status status = load(claim, &found, error);
    bool is_own = status == SW_OK && found.token == claim->token;
    /* An object store checks each change for itself. */
    set_lease(claim, !is_own ? 0 : swi_uploads(&claim->folder) ? INFINITY : start + LEASE_SECONDS);
    if (status != SW_OK && error->os_errno == ENOENT) {
        swi_gone(claim->name, error);
        return swi_add_context(error, "it is gone, or another writer has had it");
    }
    if (status != SW_OK || is_own)
        return status;
    sw_fail(error, SW_E_LOCKED, 0, "another writer has taken it over");
    error->os_errno = EAGAIN;
    return SW_E_LOCKED;
}

sw_status sw_claim_hold(const sw_claim *claim, sw_error *error) {
    double end;
    if (!claim || !claim->token)
        return SW_OK;
    __atomic_load(claim->valid_until, &end, __ATOMIC_SEQ_CST);
    return swi_now() < end ? SW_OK : swi_claim_check(claim, error);
}

sw_lock_state sw_claim_test(const sw_claim *claim) {
    sw_claimant found;
    sw_error cause;
    if (load(claim, &found, &cause) != SW_OK)
        return cause.os_errno == ENOENT && !claim->stands_in ? SW_LOCK_FREE : SW_LOCK_UNKNOWN;
    return sw_claimant_state(&found);
}

/* A claim that stays behind is that of a killed writer, so failing to end it costs nothing. */
void sw_claim_release(sw_claim *claim, bool unchanged) {
    sw_error ignored;
    if (claim->taker != swi_process_id())
        return;
    if (swi_claim_check(claim, &ignored) == SW_OK)
        (void)(unchanged && claim->had_claimant
                   ? save(claim, SW_OPEN_UPDATE, &claim->earlier, &ignored)
                   : sw_file_remove(folder_of(claim), claim->name, &ignored));
    set_lease(claim, 0);
    claim->taker = 0;
}
