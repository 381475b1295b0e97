#include "native/copy/target.h"

#include <inttypes.h>
#include <stdio.h>

/* A bucket gets larger segments cut anew, since each is spooled and put as a whole. */
#define LARGEST_KEPT_SEGMENT (64 * SWI_MIB)

sw_status swi_target_open(swi_target *self, const char *path, sw_error *error) {
    self->setup = (sw_engine_setup){.path = path, .mode = SW_REPLACE};
    self->claim = (sw_claim){.name = SWI_CLAIM_NAME, .valid_until = &self->claim_valid_until};
    self->journal.setup = &self->setup;
    self->journal.settings = &self->settings;
    self->journal.folder = &self->folder;
    self->journal.claim = &self->claim;
    SW_TRY(swi_take_ownership(&self->journal, error));
    return swi_claim_check(&self->claim, error);
}

void swi_target_close(swi_target *self) {
    swi_journal_free(&self->journal, false);
    sw_file_close(&self->folder);
    swi_bytes_free(&self->sent);
    swi_bytes_free(&self->ranges);
}

static sw_status open_dataset(swi_target *self, swi_dataset **dataset, sw_error *error) {
    SW_TRY(swi_dataset_new(self->setup.path, true, dataset, error));
    (*dataset)->files.prefix = self->folder.prefix;
    return swi_files_share_folder(&(*dataset)->files, &self->folder, error);
}

sw_status swi_target_preview(swi_target *self, swi_dataset **dataset, sw_error *error) {
    SW_TRY(open_dataset(self, dataset, error));
    swi_dataset_identify(*dataset, self->header.identity);
    (*dataset)->first_step = self->header.first_step;
    (*dataset)->steps = self->header.base_steps;
    (*dataset)->epoch = self->header.epoch;
    return swi_dataset_share_bytes(*dataset, &self->settings, error);
}

/* ---- The note ---- */

typedef struct note_start {
    uint64_t segment_size, first_step, steps, anchor; /* of the snapshot that was being sent */
    uint64_t sent_steps;
} note_start;

static swi_file_name note_name(const swi_snapshot *source) {
    swi_file_name name;
    (void)snprintf(name.text, sizeof name.text, "scratch.%016" PRIx64, source->dataset->seed);
    return name;
}

/* It is written in place, since a torn note only costs time. */
sw_status swi_target_note(swi_target *self, const swi_snapshot *source, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes bytes = {0};
    SWI_AUTO(sw_file_close) sw_file file = {0};
    note_start start = {self->header.identity.segment_size, self->header.first_step,
                        self->header.base_steps, source->anchor, self->sent_steps};
    SW_TRY(swi_bytes_check(&self->sent, error));
    swi_add(&bytes, &start, sizeof start);
    for (size_t slot = 0; slot < swi_slot_count(&self->sent); slot++)
        swi_add_u64(&bytes, swi_min(swi_offset_at(&self->sent, slot),
                                    slot == swi_slot_of(SWI_CATALOG_ID) ? source->last_record_end
                                                                        : UINT64_MAX));
    SW_TRY(swi_bytes_check(&bytes, error));
    uint64_t checksum = swi_hash(swi_bytes_view(&bytes), source->dataset->seed);
    SW_TRY(sw_claim_hold(&self->claim, error));
    SW_TRY(swi_uploads(&self->folder) ? SW_OK : sw_folder_sync(&self->folder, 0, error));
    SW_TRY(sw_file_open(&self->folder, note_name(source).text, SW_OPEN_CREATE, &file, error));
    SW_TRY(sw_file_write(&file, 0, SWI_BYTES_OF(checksum), swi_bytes_view(&bytes), error));
    SW_TRY(sw_file_truncate(&file, sizeof checksum + bytes.size, error));
    return sw_file_sync(&file, error);
}

sw_status swi_target_forget(swi_target *self, sw_error *error) {
    return swi_remove_files(&self->folder, SWI_KIND(SWI_LEFTOVER), &self->claim, error);
}

/* A note counts if the source still has the last step of the snapshot that it speaks of. */
static sw_status read_note(swi_target *self, const swi_snapshot *source, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes bytes = {0};
    const swi_header *header = &self->header;
    note_start start;
    uint64_t anchor;
    sw_status status = swi_fetch_small_file(&self->folder, note_name(source).text,
                                            source->dataset->seed, &bytes, error);
    if (status != SW_OK || bytes.size < sizeof start)
        return status == SW_E_CORRUPT ? SW_OK : status;
    memcpy(&start, bytes.data, sizeof start);
    if (start.segment_size != header->identity.segment_size ||
        start.first_step > header->first_step || start.steps <= header->first_step ||
        start.steps > header->base_steps)
        return SW_OK;
    SW_TRY(swi_anchor_of(source->dataset, start.steps, &anchor, error));
    if (anchor != start.anchor)
        return SW_OK;
    self->sent_steps = swi_max(self->sent_steps, start.sent_steps);
    for (size_t at = sizeof start, slot = 0; at + sizeof(uint64_t) <= bytes.size;
         at += sizeof(uint64_t))
        swi_raise_offset(&self->sent, slot++, swi_load_u64(bytes.data + at));
    return SW_OK;
}

/* ---- Comparing ---- */

static sw_status refuse(const char *reason, sw_error *error) {
    sw_fail(error, SW_E_EXISTS, 0, "%s", reason);
    error->os_errno = EEXIST;
    return SW_E_EXISTS;
}

/* The step after the last that both have alike, or 0 if they have none. */
static sw_status count_shared(swi_dataset *old, const swi_snapshot *source, uint64_t *shared,
                              sw_error *error) {
    uint64_t first = swi_max(old->first_step, source->header.first_step);
    uint64_t low = first, high = swi_min(old->steps, source->header.base_steps);
    for (uint64_t tried = high; low < high; tried = high - (high - low) / 2) {
        uint64_t own, other;
        sw_status status = swi_anchor_of(old, tried, &own, error);
        if (status != SW_E_CORRUPT)
            SW_TRY(status);
        SW_TRY(swi_anchor_of(source->dataset, tried, &other, error));
        if (status == SW_OK && own == other)
            low = tried;
        else
            high = tried - 1;
    }
    *shared = low > first ? low : 0;
    return SW_OK;
}

/* A copy follows its source, also in giving up steps. But once a writer has had the copy, what it
 * holds may be nowhere else. */
static bool may_follow(const swi_target *self, uint64_t old_steps, bool has_attributes) {
    const swi_header *old = &self->old, *new = &self->header;
    bool takes_back = self->shared_steps < old_steps && new->first_step < old_steps;
    if (old->is_copy)
        return new->epoch >= old->epoch + takes_back;
    return self->shared_steps == old_steps && new->first_step <= old->first_step &&has_attributes;
}

static bool is_fit_for_bucket(uint64_t segment_size) {
    return segment_size > 0 && segment_size <= LARGEST_KEPT_SEGMENT;
}

static bool can_update(const swi_target *self, uint64_t old_steps) {
    const swi_header *old = &self->old, *new = &self->header;
    uint64_t segment_size = old->identity.segment_size;
    if (swi_uploads(&self->folder) ? !is_fit_for_bucket(segment_size)
                                   : segment_size == 0 && new->first_step > 0)
        return false;
    return old->epoch == 0 || (old->closed && old->first_step <= new->first_step &&
                               (self->shared_steps > 0 || old_steps == 0));
}

/* Sets self->old, self->shared_steps and self->replaces. */
static sw_status compare(swi_target *self, swi_dataset *old, const swi_snapshot *source, bool force,
                         sw_error *error) {
    sw_status status = swi_dataset_start(old, &self->old, error);
    if (status == SW_E_IO || status == SW_E_MEMORY)
        return status;
    self->replaces = true;
    if (status != SW_OK || old->seed != source->dataset->seed)
        return force || (status == SW_OK && self->old.epoch == 0)
                   ? SW_OK
                   : refuse("the destination holds another dataset", error);
    bool has_attributes = true;
    SW_TRY(count_shared(old, source, &self->shared_steps, error));
    if (!self->old.is_copy && self->old.base_steps == old->steps)
        SW_TRY(swi_snapshot_holds(source, self->old.attributes, &has_attributes, error));
    bool follows = may_follow(self, old->steps, has_attributes);
    if (!follows && !force)
        return refuse("the destination has steps or attributes that the source lacks", error);
    self->replaces = !follows || !can_update(self, old->steps);
    return SW_OK;
}

/* ---- Making it ready ---- */

static sw_status create_file(swi_target *self, swi_file_id id, sw_string bytes, sw_error *error) {
    SWI_AUTO(sw_file_close) sw_file file = {0};
    SW_TRY(swi_open_id(&self->folder, id, SW_OPEN_CREATE, &file, error));
    SW_TRY(sw_file_write(&file, 0, bytes, (sw_string){0}, error));
    return sw_file_sync(&file, error);
}

/* Until the first copy is whole, the folder holds what a writer leaves that has died before its
 * first step. No entry has the epoch 0, so none counts. */
static sw_status create(swi_target *self, sw_error *error) {
    swi_journal *journal = &self->journal;
    swi_preamble preamble = swi_preamble_of(self->header.identity);
    self->old = (swi_header){.identity = self->header.identity, .is_copy = true};
    SW_TRY(sw_folder_sync(&self->folder, 0, error));
    SW_TRY(create_file(self, SWI_STEPS_ID, (sw_string){0}, error));
    SW_TRY(create_file(self, SWI_CATALOG_ID, SWI_BYTES_OF(preamble), error));
    SW_TRY(sw_folder_sync(&self->folder, (int)swi_max(journal->created_folders, 1), error));
    journal->header = self->old;
    SW_TRY(swi_journal_write_header(journal, true, error));
    journal->creating = false;
    return SW_OK;
}

/* Makes the header refer to nothing that is about to change. As in a writer's restart, the new
 * epoch takes steps back. */
static sw_status withdraw(swi_target *self, const swi_snapshot *source, sw_error *error) {
    swi_header *header = &self->journal.header;
    swi_step last = {0};
    bool keeps_attributes = false;
    bool keeps_settings;
    if (self->shared_steps == header->base_steps)
        SW_TRY(swi_snapshot_holds(source, header->attributes, &keeps_attributes, error));
    SW_TRY(swi_snapshot_holds(source, header->settings, &keeps_settings, error));
    if (keeps_attributes && keeps_settings && header->epoch == self->header.epoch)
        return SW_OK;
    if (!keeps_attributes && self->shared_steps > 0)
        SW_TRY(swi_read_step(source->dataset, self->shared_steps - 1, &last, error));
    header->attributes = keeps_attributes ? header->attributes : last.attributes;
    header->settings = keeps_settings ? header->settings : (swi_ref){0};
    header->base_steps = header->durable_steps = self->shared_steps;
    header->epoch = self->header.epoch;
    header->is_copy = true;
    return swi_journal_write_header(&self->journal, true, error);
}

/* Finishes a replacement that was killed after it had taken effect. */
static sw_status examine(swi_target *self, const swi_snapshot *source, bool force,
                         sw_error *error) {
    swi_journal *journal = &self->journal;
    swi_dataset *old = NULL;
    sw_status status = swi_header_read(&journal->header_file, false, &journal->header, error);
    if (status == SW_E_IO)
        return status;
    if (status == SW_OK && journal->header.replacing)
        SW_TRY(swi_replacement_tidy(journal, error));
    status = open_dataset(self, &old, error);
    if (status == SW_OK)
        status = compare(self, old, source, force, error);
    swi_dataset_free(old);
    return status;
}

sw_status swi_target_prepare(swi_target *self, const swi_snapshot *source, bool force,
                             sw_error *error) {
    swi_identity *identity = &self->header.identity;
    self->folder.prefix = (sw_prefix){0};
    self->header = source->header;
    self->shared_steps = 0;
    swi_bytes_clear(&self->sent);
    swi_bytes_clear(&self->ranges);
    if (swi_uploads(&self->folder) && !is_fit_for_bucket(identity->segment_size))
        identity->segment_size = SWI_UPLOAD_SEGMENT_SIZE;
    SW_TRY(self->journal.creating ? create(self, error) : examine(self, source, force, error));
    self->journal.has_modified = true;
    if (self->replaces) {
        self->folder.prefix = swi_replacement_prefix(source->dataset->seed, false);
        self->shared_steps = 0;
    } else {
        *identity = self->old.identity;
    }
    self->sent_steps = self->shared_steps;
    SW_TRY(swi_snapshot_ranges(source, identity->segment_size, &self->ranges, error));
    if (swi_target_is_current(self))
        return swi_bytes_assign(&self->sent, swi_bytes_view(&source->ends), error);
    SW_TRY(swi_raise_to_ends(source->dataset, self->shared_steps, &self->sent, error));
    SW_TRY(read_note(self, source, error));
    SW_TRY(swi_target_note(self, source, error));
    return self->replaces || !self->old.closed ? SW_OK : withdraw(self, source, error);
}
