#include "native/read/open_files.h"

static void discard_folder(sw_file *folder) {
    if (folder)
        sw_file_close(folder);
    swi_free(folder);
}

void swi_files_free(swi_open_files *files) {
    discard_folder(files->folder);
}

void swi_close_slots(swi_file_slots *slots) {
    for (size_t i = 0; i < slots->size; i++)
        if (slots->at[i].id != 0) /* else a fork may have caught it half open */
            sw_file_close(&slots->at[i].file);
}

sw_status swi_files_go_by_path(swi_open_files *files, sw_error *error) {
    sw_file folder;
    SW_TRY(swi_files_folder(files, &folder, error));
    if (folder.storage == &swi_local_storage)
        swi_release_descriptor(files->folder, files->path);
    return SW_OK;
}

static sw_status open_folder(swi_open_files *files, const sw_file *parent, const char *name,
                             sw_error *error) {
    sw_file *opened = swi_allocate(sizeof *opened);
    if (!opened)
        return SW_NO_MEMORY(error);
    sw_status status = sw_file_open(parent, name, SW_OPEN_FOLDER, opened, error);
    swi_await_fork();
    if (status != SW_OK ||
        !atomic_compare_exchange_strong(&files->folder, &(sw_file *){NULL}, opened))
        discard_folder(opened);
    return status;
}

sw_status swi_files_share_folder(swi_open_files *files, const sw_file *folder, sw_error *error) {
    return swi_uploads(folder) ? open_folder(files, folder, ".", error)
                               : open_folder(files, NULL, files->path, error);
}

sw_status swi_files_folder(swi_open_files *files, sw_file *folder, sw_error *error) {
    if (!files->folder)
        SW_TRY(open_folder(files, NULL, files->path, error));
    *folder = *files->folder;
    folder->prefix = files->prefix;
    return SW_OK;
}

static bool pin(const swi_open_files *files, swi_file_slot *slot, swi_file_id id) {
    if (atomic_load_explicit(&slot->id, memory_order_relaxed) != id ||
        atomic_load_explicit(&slot->owner, memory_order_relaxed) != files)
        return false;
    for (int users = slot->users; users >= 0;) {
        if (!atomic_compare_exchange_weak(&slot->users, &users, users + 1))
            continue;
        if (slot->id == id && slot->owner == files) {
            atomic_store_explicit(&slot->recent, true, memory_order_relaxed);
            return true;
        }
        slot->users--;
        break;
    }
    return false;
}

/* Closes the slot's file and leaves the slot reserved, unless it is in use. */
static bool evict(swi_file_slot *slot) {
    int idle = 0;
    if (!atomic_compare_exchange_strong(&slot->users, &idle, -1))
        return false;
    slot->id = 0;
    sw_file_close(&slot->file);
    return true;
}

void swi_files_close_idle(swi_open_files *files) {
    for (size_t i = 0; i < files->slots->size; i++)
        if (evict(&files->slots->at[i]))
            files->slots->at[i].users = 0;
}

void swi_files_revalidate(swi_open_files *files) {
    for (swi_file_slot *slot = files->slots->at; slot < files->slots->at + files->slots->size;
         slot++) {
        swi_file_id id = slot->id;
        if (id != 0 && pin(files, slot, id)) {
            sw_file_revalidate(&slot->file);
            slot->users--;
        }
    }
    swi_files_close_idle(files);
}

/* The clock algorithm: a file that was used since the hand last passed gets another turn. */
static swi_file_slot *evict_any(swi_open_files *files) {
    for (size_t tries = 0; tries < 2 * files->slots->size; tries++) {
        swi_file_slot *slot = &files->slots->at[files->slots->hand++ % files->slots->size];
        if (!atomic_exchange(&slot->recent, false) && evict(slot))
            return slot;
    }
    return NULL;
}

sw_status swi_files_open(swi_open_files *files, swi_file_id id, sw_file *file, sw_error *error) {
    sw_file folder;
    SW_TRY(swi_files_folder(files, &folder, error));
    sw_status status = swi_open_id(&folder, id, SW_OPEN_LATER, file, error);
    if (status == SW_OK || (error->os_errno != EMFILE && error->os_errno != ENFILE))
        return status;
    swi_files_close_idle(files);
    return swi_open_id(&folder, id, SW_OPEN_LATER, file, error);
}

sw_status swi_files_borrow(swi_open_files *files, swi_file_id id, swi_loan *loan, sw_error *error) {
    for (size_t i = 0; i < files->slots->size; i++)
        if (pin(files, &files->slots->at[i], id)) {
            loan->slot = &files->slots->at[i];
            loan->file = &loan->slot->file;
            return SW_OK;
        }
    swi_file_slot *slot = loan->slot = evict_any(files);
    sw_file *file = slot ? &slot->file : &loan->own;
    loan->file = file;
    sw_status status = swi_files_open(files, id, file, error);
    if (slot) {
        swi_await_fork();
        slot->owner = files;
        slot->id = status == SW_OK ? id : 0;
        slot->users = status == SW_OK;
    }
    return status;
}

void swi_files_return(swi_loan *loan) {
    if (loan->slot)
        loan->slot->users--;
    else
        sw_file_close(&loan->own);
}

sw_status swi_files_size(swi_open_files *files, swi_file_id id, uint64_t *size, sw_error *error) {
    swi_loan loan;
    SW_TRY(swi_files_borrow(files, id, &loan, error));
    sw_status status = swi_note_missing(sw_file_size(loan.file, size, error), id, error);
    swi_files_return(&loan);
    return status;
}
