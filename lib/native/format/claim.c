#include "native/format/claim.h"

#include "kernels/kernels.h"

#define LEASE_SECONDS 0.25
/* For the lease to end, and a write that began under it. */
#define TAKEOVER_SECONDS 0.75

sw_status swi_gone(const char *name, sw_error *error) {
    sw_fail(error, SW_E_IO, 0, "file \"%s\" was deleted or replaced while it was being written",
            name);
    error->os_errno = ENOENT;
    return SW_E_IO;
}

sw_status swi_check_in_place(const sw_file *folder, const char *name, const sw_file *file,
                             sw_error *error) {
    bool in_place;
    SW_TRY(sw_file_is_named(folder, name, file, &in_place, error));
    return in_place ? SW_OK : swi_gone(name, error);
}

static uint64_t checksum_of(const swi_claimant *claimant) {
    return swi_hash((sw_string){(const char *)claimant, offsetof(swi_claimant, checksum)}, 0);
}

/* Each use opens the file anew, since that is when a network filesystem asks its server. */
static sw_status load(const sw_file *folder, swi_claimant *claimant, sw_error *error) {
    sw_file file;
    *claimant = (swi_claimant){0};
    SW_TRY(sw_file_open(folder, SWI_CLAIM_NAME, SW_OPEN_READ, &file, error));
    sw_status status = sw_file_read_some(&file, 0, claimant, sizeof *claimant, &(size_t){0}, error);
    sw_file_close(&file);
    return status;
}

static sw_status save(sw_file *file, const swi_claimant *claimant, sw_error *error) {
    sw_status status = sw_file_write(file, 0, (sw_string){(const char *)claimant, sizeof *claimant},
                                     (sw_string){0}, error);
    if (status == SW_OK)
        return sw_file_finish(file, error);
    sw_file_close(file);
    return status;
}

static sw_status overwrite(const swi_claim *claim, const swi_claimant *claimant, sw_error *error) {
    sw_file file;
    SW_TRY(sw_file_open(&claim->folder, SWI_CLAIM_NAME, SW_OPEN_UPDATE, &file, error));
    return save(&file, claimant, error);
}

/* Getting the lock proves the death of a writer that held it on this machine. A claim that was
 * never whole is what a crash left. */
static bool is_surely_dead(const swi_claimant *earlier, const swi_claimant *own) {
    bool held_lock_here = earlier->host == own->host && earlier->process == 0;
    return own->process == 0 && (held_lock_here || earlier->checksum != checksum_of(earlier));
}

static sw_status take_over(swi_claim *claim, const swi_claimant *own, sw_error *error) {
    SW_TRY(load(&claim->folder, &claim->earlier, error));
    claim->taken = claim->had_claimant = true;
    SW_TRY(overwrite(claim, own, error));
    double end = swi_now() + (is_surely_dead(&claim->earlier, own) ? 0 : TAKEOVER_SECONDS);
    for (double now; (now = swi_now()) < end;)
        swi_sleep(end - now);
    return SW_OK;
}

sw_status swi_claim_take(swi_claim *claim, const sw_lock *lock, sw_error *error) {
    swi_claimant own = {.token = swi_random(), .host = swi_host_id()};
    sw_file file;
    if (!lock->held) {
        own.process = swi_process_id();
        own.birth = swi_process_birth(own.process);
    }
    own.checksum = checksum_of(&own);
    claim->token = own.token;
    sw_status status = sw_file_open(&claim->folder, SWI_CLAIM_NAME, SW_OPEN_NEW, &file, error);
    if (status != SW_OK)
        return error->os_errno == EEXIST ? take_over(claim, &own, error) : status;
    status = save(&file, &own, error);
    claim->taken = status == SW_OK;
    if (!claim->taken)
        (void)sw_file_remove(&claim->folder, SWI_CLAIM_NAME, &(sw_error){0});
    return status;
}

sw_status swi_claim_check(const swi_claim *claim, sw_error *error) {
    double start = swi_now();
    swi_claimant found;
    sw_status status = load(&claim->folder, &found, error);
    bool is_own = status == SW_OK && found.token == claim->token;
    *claim->valid_until = is_own ? start + LEASE_SECONDS : 0;
    if (status != SW_OK && error->os_errno == ENOENT) {
        swi_gone(SWI_CLAIM_NAME, error);
        return swi_add_context(error, "it is gone, or another writer has had it");
    }
    if (status != SW_OK || is_own)
        return status;
    sw_fail(error, SW_E_LOCKED, 0, "another writer has taken it over");
    error->os_errno = EAGAIN;
    return SW_E_LOCKED;
}

sw_lock_state swi_claim_test(const sw_file *folder) {
    swi_claimant found;
    sw_error cause;
    if (load(folder, &found, &cause) != SW_OK)
        return cause.os_errno == ENOENT ? SW_LOCK_FREE : SW_LOCK_UNKNOWN;
    if (found.checksum != checksum_of(&found) || found.host != swi_host_id() || found.birth == 0)
        return SW_LOCK_UNKNOWN;
    return swi_process_birth(found.process) == found.birth ? SW_LOCK_HELD : SW_LOCK_FREE;
}

/* A claim that stays behind is that of a killed writer, so failing to end it costs nothing. */
void swi_claim_release(swi_claim *claim, bool unchanged) {
    sw_error ignored;
    if (claim->taken && swi_claim_check(claim, &ignored) == SW_OK)
        (void)(unchanged && claim->had_claimant
                   ? overwrite(claim, &claim->earlier, &ignored)
                   : sw_file_remove(&claim->folder, SWI_CLAIM_NAME, &ignored));
    if (claim->taken)
        *claim->valid_until = 0;
    claim->taken = false;
}
