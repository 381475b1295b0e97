#include "native/read/pool.h"

void swi_pool_init(swi_pool *pool, const char *path, size_t size) {
    pool->path = path;
    pool->size = swi_min(size, SWI_POOL_SLOTS);
    pool->folder = -1;
}

void swi_pool_free(swi_pool *pool) {
    for (size_t i = 0; i < pool->size; i++)
        swi_file_close(&pool->slots[i].file);
    swi_file_close(&(swi_file){.fd = pool->folder, .open = pool->size > 0 && pool->folder >= 0});
}

sw_status swi_pool_folder(swi_pool *pool, swi_file *folder, sw_error *error) {
    int fd = pool->folder;
    if (fd < 0) {
        SW_TRY(swi_folder_open(pool->path, folder, error));
        if (atomic_compare_exchange_strong(&pool->folder, &fd, folder->fd))
            fd = folder->fd;
        else
            swi_file_close(folder);
    }
    *folder = (swi_file){.fd = fd, .open = true, .name = ".", .prefix = pool->prefix};
    return SW_OK;
}

static bool join(swi_pool_slot *slot, swi_file_id id) {
    if (atomic_load_explicit(&slot->id, memory_order_relaxed) != id)
        return false;
    for (int users = slot->users; users >= 0;) {
        if (!atomic_compare_exchange_weak(&slot->users, &users, users + 1))
            continue;
        if (slot->id == id) {
            atomic_store_explicit(&slot->recent, true, memory_order_relaxed);
            return true;
        }
        slot->users--;
        break;
    }
    return false;
}

/* Empties the slot and holds it, if nobody is using it. */
static bool seize(swi_pool_slot *slot) {
    int idle = 0;
    if (!atomic_compare_exchange_strong(&slot->users, &idle, -1))
        return false;
    slot->id = 0;
    swi_file_close(&slot->file);
    return true;
}

void swi_pool_close_idle(swi_pool *pool) {
    for (size_t i = 0; i < pool->size; i++)
        if (seize(&pool->slots[i]))
            pool->slots[i].users = 0;
}

void swi_pool_revalidate(swi_pool *pool) {
    for (swi_pool_slot *slot = pool->slots; slot < pool->slots + pool->size; slot++) {
        swi_file_id id = slot->id;
        if (id != 0 && join(slot, id)) {
            swi_revalidate(&slot->file);
            slot->users--;
        }
    }
    swi_pool_close_idle(pool);
}

/* The clock algorithm: a file that was used since the hand last passed gets another turn. */
static swi_pool_slot *seize_any(swi_pool *pool) {
    for (size_t tries = 0; tries < 2 * pool->size; tries++) {
        swi_pool_slot *slot = &pool->slots[pool->hand++ % pool->size];
        if (!atomic_exchange(&slot->recent, false) && seize(slot))
            return slot;
    }
    return NULL;
}

sw_status swi_pool_open(swi_pool *pool, swi_file_id id, swi_file *file, sw_error *error) {
    swi_file folder;
    SW_TRY(swi_pool_folder(pool, &folder, error));
    sw_status status = swi_open_id(&folder, id, SWI_READ, file, error);
    if (status == SW_OK || (error->os_errno != EMFILE && error->os_errno != ENFILE))
        return status;
    swi_pool_close_idle(pool);
    return swi_open_id(&folder, id, SWI_READ, file, error);
}

sw_status swi_pool_borrow(swi_pool *pool, swi_file_id id, swi_loan *loan, sw_error *error) {
    for (size_t i = 0; i < pool->size; i++)
        if (join(&pool->slots[i], id)) {
            loan->slot = &pool->slots[i];
            loan->file = &loan->slot->file;
            return SW_OK;
        }
    swi_pool_slot *slot = loan->slot = seize_any(pool);
    swi_file *file = slot ? &slot->file : &loan->own;
    loan->file = file;
    sw_status status = swi_pool_open(pool, id, file, error);
    if (slot) {
        slot->id = status == SW_OK ? id : 0;
        slot->users = status == SW_OK;
    }
    return status;
}

void swi_pool_return(swi_loan *loan) {
    if (loan->slot)
        loan->slot->users--;
    else
        swi_file_close(&loan->own);
}

sw_status swi_pool_file_size(swi_pool *pool, swi_file_id id, uint64_t *size, sw_error *error) {
    swi_loan loan;
    SW_TRY(swi_pool_borrow(pool, id, &loan, error));
    sw_status status = swi_file_size(loan.file, size, error);
    swi_pool_return(&loan);
    return status;
}
