#include "native/read/pool.h"

void swi_pool_init(swi_pool *pool, const char *path, size_t size) {
    pool->path = path;
    pool->size = swi_min(size, SWI_POOL_SLOTS);
}

static void discard_folder(sw_file *folder) {
    if (folder)
        sw_file_close(folder);
    swi_free(folder);
}

void swi_pool_free(swi_pool *pool) {
    for (size_t i = 0; i < pool->size; i++)
        sw_file_close(&pool->slots[i].file);
    discard_folder(pool->folder);
}

sw_status swi_pool_folder(swi_pool *pool, sw_file *folder, sw_error *error) {
    if (!pool->folder) {
        sw_file *opened = swi_allocate(sizeof *opened);
        if (!opened)
            return SW_NO_MEMORY(error);
        sw_status status = sw_file_open(NULL, pool->path, SW_OPEN_FOLDER, opened, error);
        if (status != SW_OK ||
            !atomic_compare_exchange_strong(&pool->folder, &(sw_file *){NULL}, opened))
            discard_folder(opened);
        SW_TRY(status);
    }
    *folder = *pool->folder;
    folder->prefix = pool->prefix;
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
    sw_file_close(&slot->file);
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
            sw_file_revalidate(&slot->file);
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

sw_status swi_pool_open(swi_pool *pool, swi_file_id id, sw_file *file, sw_error *error) {
    sw_file folder;
    SW_TRY(swi_pool_folder(pool, &folder, error));
    sw_status status = swi_open_id(&folder, id, SW_OPEN_READ, file, error);
    if (status == SW_OK || (error->os_errno != EMFILE && error->os_errno != ENFILE))
        return status;
    swi_pool_close_idle(pool);
    return swi_open_id(&folder, id, SW_OPEN_READ, file, error);
}

sw_status swi_pool_borrow(swi_pool *pool, swi_file_id id, swi_loan *loan, sw_error *error) {
    for (size_t i = 0; i < pool->size; i++)
        if (join(&pool->slots[i], id)) {
            loan->slot = &pool->slots[i];
            loan->file = &loan->slot->file;
            return SW_OK;
        }
    swi_pool_slot *slot = loan->slot = seize_any(pool);
    sw_file *file = slot ? &slot->file : &loan->own;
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
        sw_file_close(&loan->own);
}

sw_status swi_pool_file_size(swi_pool *pool, swi_file_id id, uint64_t *size, sw_error *error) {
    swi_loan loan;
    SW_TRY(swi_pool_borrow(pool, id, &loan, error));
    sw_status status = sw_file_size(loan.file, size, error);
    swi_pool_return(&loan);
    return status;
}
