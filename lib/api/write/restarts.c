#include "api/write/restarts.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "kernels/kernels.h"
#include "storage/storage.h"

/* It only grows, so it needs no lock and survives a fork. */
typedef struct restart {
    uint64_t key;
    struct restart *next;
} restart;

static _Atomic(restart *) applied;

/* One dataset may be reached by many spellings of its path. */
static uint64_t key_of(const swi_opened *opened) {
    char real[PATH_MAX];
    (void)sw_path_resolve(opened->absolute_path, real, &(sw_error){0});
    return swi_hash(swi_string(real), opened->setup.settings->restart_at);
}

sw_status swi_skip_repeated_restart(swi_opened *opened, sw_error *error) {
    sw_comm *comm = opened->setup.comm;
    int64_t is_first = 1;
    if (!swi_params_restarts_by_file(opened->params))
        return SW_OK;
    uint64_t key = applied ? key_of(opened) : 0;
    for (const restart *at = applied; at && is_first; at = at->next)
        is_first = at->key != key;
    SW_TRY(comm->minimum(comm, &is_first, 1, error));
    return is_first ? SW_OK : swi_params_cancel_restart(opened->params, error);
}

sw_status swi_note_restart(const swi_opened *opened, sw_error *error) {
    if (!swi_params_restarts_by_file(opened->params))
        return SW_OK;
    restart *made = malloc(sizeof *made);
    if (!made)
        return SW_NO_MEMORY(error);
    *made = (restart){key_of(opened), applied};
    while (!atomic_compare_exchange_weak(&applied, &made->next, made))
        continue;
    return SW_OK;
}
