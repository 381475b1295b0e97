/* An object store has no locks. So a writer makes the dataset's claim by a conditional put, and a
 * thread puts it again every few seconds. A second writer is refused while that goes on, and takes
 * the claim once it is old, or at once if it can see that the first one's process has ended. */
#include "folder.h"

#define NAME "writer.claim"
#define RENEW_SECONDS 4
#define VALID_SECONDS 12 /* a holder changes nothing after this long without a renewal */
#define STALE_SECONDS 20

/* The bytes after the claim differ each time, and so then does the ETag. */
static sw_status put_claim(folder *self, const char *tag, sw_error *error) {
    lease *own = &self->lease;
    struct {
        sw_claimant claimant;
        uint64_t beat;
    } bytes = {own->claimant, random_number()};
    double start = seconds_now();
    TRY(put_object(&self->account, key_in(self, NAME).text,
                   (payload){.data = &bytes, .size = sizeof bytes}, tag, &own->stored, error));
    own->valid_until = start + VALID_SECONDS;
    return SW_OK;
}

/* With the guard. */
static sw_status renew(folder *self, sw_error *error) {
    lease *own = &self->lease;
    TRY(repeat_failure(&own->lost, error));
    sw_status status = put_claim(self, own->stored.tag, error);
    if (status == SW_E_LOCKED)
        own->lost = *error;
    return status;
}

static void *beat(void *context) {
    folder *self = context;
    lease *own = &self->lease;
    (void)pthread_mutex_lock(&own->guard);
    while (own->holders > 0) {
        struct timespec next = {0};
        (void)clock_gettime(CLOCK_MONOTONIC, &next);
        next.tv_sec += RENEW_SECONDS;
        if (pthread_cond_clockwait(&own->ended, &own->guard, CLOCK_MONOTONIC, &next) &&
            own->holders)
            (void)renew(self, &(sw_error){0});
    }
    (void)pthread_mutex_unlock(&own->guard);
    return NULL;
}

sw_status hold_lease(folder *self, sw_error *error) {
    lease *own = &self->lease;
    (void)pthread_mutex_lock(&own->guard);
    sw_status status = own->holders > 0 && seconds_now() > own->valid_until
                           ? renew(self, error)
                           : repeat_failure(&own->lost, error);
    (void)pthread_mutex_unlock(&own->guard);
    return status;
}

/* *info is all zero if there is no claim. */
static sw_status look(folder *self, sw_lock_state *state, object_info *info, sw_error *error) {
    sw_claimant found = {0};
    *info = (object_info){0};
    sw_status status = get_object(&self->account, key_in(self, NAME).text, 0, &found, sizeof found,
                                  &(size_t){0}, info, error);
    *state = status == SW_OK ? sw_claimant_state(&found) : SW_LOCK_FREE;
    if (status == SW_OK && !*info->tag && self->account.is_s3)
        TRY(head_object(&self->account, key_in(self, NAME).text, info, &(bool){false}, error));
    return status == SW_E_IO && error->os_errno == ENOENT ? SW_OK : status;
}

sw_lock_state test_lease(folder *self) {
    sw_lock_state state;
    object_info info;
    if (look(self, &state, &info, &(sw_error){0}) != SW_OK)
        return SW_LOCK_UNKNOWN;
    /* A claim that another tool has uploaded says nothing by its age. */
    if (state != SW_LOCK_UNKNOWN || !info.put)
        return state;
    return info.age > STALE_SECONDS ? SW_LOCK_FREE : SW_LOCK_HELD;
}

/* Waits until it is plain whether the claim's writer lives. */
static sw_status await_verdict(folder *self, sw_lock_state *state, object_info *info,
                               sw_error *error) {
    TRY(look(self, state, info, error));
    object_info first = *info;
    double end = seconds_now() + STALE_SECONDS - (double)(info->age > 0 ? info->age : 0);
    while (*state == SW_LOCK_UNKNOWN) {
        if (strcmp(info->tag, first.tag) != 0) {
            *state = SW_LOCK_HELD;
        } else if (!info->put || seconds_now() > end) {
            *state = SW_LOCK_FREE;
        } else {
            sleep_for(0.5);
            TRY(look(self, state, info, error));
        }
    }
    return SW_OK;
}

static sw_status claim(folder *self, sw_lock_state *before, sw_error *error) {
    object_info found;
    self->lease.claimant = sw_own_claimant();
    self->lease.lost = (sw_error){0};
    TRY(await_verdict(self, before, &found, error));
    sw_status status = *before == SW_LOCK_HELD ? SW_E_LOCKED : put_claim(self, found.tag, error);
    *before = status == SW_E_LOCKED ? SW_LOCK_HELD : *before;
    if (status != SW_OK)
        return status == SW_E_LOCKED ? SW_OK : status;
    /* Every promise rests on conditions, which some servers pass over without a word. */
    status = put_claim(self, "\"0\"", error);
    if (status == SW_E_LOCKED)
        return SW_OK;
    (void)delete_object(&self->account, key_in(self, NAME).text, &(sw_error){0});
    return status != SW_OK ? status
                           : FAIL(error, SW_E_UNSUPPORTED,
                                  "the server ignores If-Match on a put, so writers cannot be "
                                  "kept apart; write to a local folder, and upload that");
}

sw_status take_lease(folder *self, sw_lock_state *before, sw_error *error) {
    lease *own = &self->lease;
    *before = SW_LOCK_FREE;
    if (own->holders == 0)
        TRY(claim(self, before, error));
    if (*before == SW_LOCK_HELD)
        return SW_OK;
    (void)pthread_mutex_lock(&own->guard);
    int cause = own->holders == 0 ? start_thread(&own->heart, beat, self) : 0;
    own->holders += cause == 0;
    (void)pthread_mutex_unlock(&own->guard);
    if (cause == 0)
        return SW_OK;
    (void)delete_object(&self->account, key_in(self, NAME).text, &(sw_error){0});
    return FAIL_OS(error, cause, "cannot start a thread");
}

/* A claim that stays behind is that of a killed writer, so failing to delete it costs little. */
void release_lease(folder *self) {
    lease *own = &self->lease;
    sw_error ignored;
    bool is_own = own->holders == 1 && hold_lease(self, &ignored) == SW_OK;
    (void)pthread_mutex_lock(&own->guard);
    bool ends = --own->holders == 0;
    (void)pthread_cond_signal(&own->ended);
    (void)pthread_mutex_unlock(&own->guard);
    if (!ends)
        return;
    (void)pthread_join(own->heart, NULL);
    object_info found;
    if (is_own &&
        !head_object(&self->account, key_in(self, NAME).text, &found, &is_own, &ignored) &&
        strcmp(found.tag, own->stored.tag) == 0)
        (void)delete_object(&self->account, key_in(self, NAME).text, &ignored);
}
