#include "native/copy/transfer.h"

#include <math.h>

#include "exec/pool.h"
#include "native/copy/snapshot.h"

#define LOCAL_PIECE SWI_MIB /* It stays in the processor's cache. */
#define FAR_PIECE (8 * SWI_MIB)
#define DOWNLOADS 10
#define MARK_SECONDS 0.5

typedef struct position {
    size_t range;
    uint64_t offset;
} position;

typedef struct crew {
    const swi_transfer *transfer;
    sw_file source;
    bool is_far;

    pthread_mutex_t guard;
    position next;
    position unsynced[SWI_MOST_THREADS]; /* where each thread's unit starts */
    unsigned threads;
    double next_mark; /* infinite while one is being made */
    sw_error failure;
} crew;

typedef struct worker {
    crew *crew;
    unsigned number;
    swi_bytes piece, again;
    sw_file target;
} worker;

/* ---- One unit ---- */

/* Reads within one segment of the source. A missing file is an empty one. */
static sw_status read_once(worker *self, swi_place place, size_t size, sw_error *error) {
    SWI_AUTO(sw_file_close) sw_file file = {0};
    swi_bytes *piece = &self->piece;
    SW_TRY(swi_bytes_resize(piece, size, error));
    sw_status status = sw_file_open(&self->crew->source, swi_name_of(place.file).text,
                                    SW_OPEN_LATER, &file, error);
    piece->size = 0;
    if (status == SW_OK)
        status = sw_file_read_some(&file, place.offset, piece->data, size, &piece->size, error);
    return status == SW_E_IO && error->os_errno == ENOENT ? SW_OK : status;
}

static sw_status read_until_alike(worker *self, swi_place place, size_t size, sw_error *error) {
    SW_TRY(read_once(self, place, size, error));
    for (int turn = 1; turn < DOWNLOADS; turn++) {
        swi_bytes_swap(&self->piece, &self->again);
        SW_TRY(read_once(self, place, size, error));
        if (swi_equal(swi_bytes_view(&self->piece), swi_bytes_view(&self->again)))
            return SW_OK;
    }
    return sw_fail(error, SW_E_IO, EIO, "no two downloads of file \"%s\" are alike",
                   swi_name_of(place.file).text);
}

/* Fills self->piece from the start of `left`, and moves that on past it and any gap after it. */
static sw_status read_piece(worker *self, swi_file_range *left, sw_error *error) {
    const swi_transfer *transfer = self->crew->transfer;
    uint64_t start = left->start;
    swi_place place = swi_dataset_locate(transfer->source, left->file, start);
    uint64_t room = swi_min(left->end - start, place.room);
    size_t size = swi_min(room, self->crew->is_far ? FAR_PIECE : LOCAL_PIECE);
    bool is_checked = transfer->checked_from && swi_id_kind(left->file) == SWI_SHARD &&
                      start >= swi_offset_at(transfer->checked_from, swi_slot_of(left->file));
    SW_TRY((self->crew->is_far && !is_checked ? read_until_alike : read_once)(self, place, size,
                                                                              error));
    if (self->piece.size < size && transfer->source->identity.segment_size == 0 &&
        swi_id_kind(left->file) == SWI_SHARD)
        return swi_cut_short(swi_name_of(left->file).text, left->end, error);
    left->start += self->piece.size < size ? room : size;
    if (left->file == SWI_CATALOG_ID && start == 0) {
        swi_preamble preamble = swi_preamble_of(transfer->identity);
        memcpy(self->piece.data, &preamble, swi_min(sizeof preamble, self->piece.size));
    }
    return SW_OK;
}

/* An object that is cut first need not be downloaded, and keeps its bytes until the upload. */
static sw_status open_target(worker *self, swi_place place, sw_error *error) {
    const swi_transfer *transfer = self->crew->transfer;
    uint64_t size;
    SW_TRY(swi_open_id(transfer->folder, place.file, SW_OPEN_CREATE, &self->target, error));
    if (!swi_uploads(&self->target))
        return SW_OK;
    swi_will_grow(transfer->folder, &self->target, &(sw_growth){.is_bulk = true});
    SW_TRY(sw_file_size(&self->target, &size, error));
    return size > place.offset && !transfer->mends
               ? sw_file_truncate(&self->target, place.offset, error)
               : SW_OK;
}

static sw_status finish_unit(worker *self, uint64_t covered, uint64_t sent, sw_error *error) {
    const swi_transfer *transfer = self->crew->transfer;
    SWI_LOCKED(&self->crew->guard);
    self->crew->unsynced[self->number].range = SIZE_MAX;
    return transfer->on_unit ? transfer->on_unit(transfer->context, covered, sent, error) : SW_OK;
}

static sw_status move_unit(worker *self, swi_file_range left, sw_error *error) {
    const swi_transfer *transfer = self->crew->transfer;
    uint64_t covered = 0, sent = 0;
    if (left.end == 0)
        SW_TRY(open_target(self, (swi_place){.file = left.file}, error));
    while (left.start < left.end) {
        uint64_t start = left.start;
        swi_place place = swi_locate(transfer->identity.segment_size, left.file, start);
        SW_TRY(read_piece(self, &left, error));
        SW_TRY(sw_claim_hold(transfer->claim, error));
        if (self->piece.size > 0 && !self->target.storage)
            SW_TRY(open_target(self, place, error));
        SW_TRY(sw_file_write(&self->target, place.offset, swi_bytes_view(&self->piece),
                             (sw_string){0}, error));
        covered += left.start - start;
        sent += self->piece.size;
    }
    SW_TRY(self->target.storage ? sw_file_sync(&self->target, error) : SW_OK);
    SW_TRY(sw_file_finish(&self->target, error));
    return finish_unit(self, covered, sent, error);
}

/* ---- Sharing the units ---- */

/* An object is put as a whole. A run of the name index is one unit too, so that its size tells
 * whether it is complete. */
static uint64_t unit_end(const swi_transfer *transfer, swi_file_range range, uint64_t start) {
    uint64_t room = swi_locate(transfer->identity.segment_size, range.file, start).room;
    if (!swi_uploads(transfer->folder) && swi_has_segments(range.file))
        room = swi_min(room, FAR_PIECE - start % FAR_PIECE);
    return start + swi_min(room, range.end - start);
}

static position start_of(const swi_transfer *transfer, size_t range) {
    return (position){range, range < transfer->count ? transfer->ranges[range].start : 0};
}

static bool take_unit(worker *self, swi_file_range *unit) {
    crew *all = self->crew;
    SWI_LOCKED(&all->guard);
    if (all->failure.status != SW_OK || all->next.range == all->transfer->count)
        return false;
    swi_file_range range = all->transfer->ranges[all->next.range];
    all->unsynced[self->number] = all->next;
    *unit = (swi_file_range){range.file, all->next.offset,
                             unit_end(all->transfer, range, all->next.offset)};
    all->next.offset = unit->end;
    if (unit->end == range.end)
        all->next = start_of(all->transfer, all->next.range + 1);
    return true;
}

static bool take_mark(crew *self, position *mark) {
    SWI_LOCKED(&self->guard);
    if (!self->transfer->on_mark || swi_now() < self->next_mark)
        return false;
    self->next_mark = INFINITY;
    *mark = self->next;
    for (const position *at = self->unsynced; at < self->unsynced + self->threads; at++)
        if (at->range < mark->range || (at->range == mark->range && at->offset < mark->offset))
            *mark = *at;
    return true;
}

static sw_status mark_if_due(crew *self, sw_error *error) {
    const swi_transfer *transfer = self->transfer;
    position mark;
    if (!take_mark(self, &mark))
        return SW_OK;
    SW_TRY(transfer->on_mark(transfer->context, mark.range, mark.offset, error));
    SWI_LOCKED(&self->guard);
    self->next_mark = swi_now() + MARK_SECONDS;
    return SW_OK;
}

static unsigned join(crew *self) {
    SWI_LOCKED(&self->guard);
    self->unsynced[self->threads].range = SIZE_MAX;
    return self->threads++;
}

static void work(void *context) {
    crew *all = context;
    const swi_transfer *transfer = all->transfer;
    worker self = {.crew = all, .number = join(all)};
    sw_error error = {0};
    sw_status status =
        self.number == 0 && transfer->beside ? transfer->beside(transfer->context, &error) : SW_OK;
    for (swi_file_range unit; status == SW_OK && take_unit(&self, &unit);)
        if ((status = move_unit(&self, unit, &error)) == SW_OK)
            status = mark_if_due(all, &error);
    sw_file_close(&self.target);
    swi_bytes_free(&self.piece);
    swi_bytes_free(&self.again);
    SWI_LOCKED(&all->guard);
    if (status != SW_OK && all->failure.status == SW_OK) {
        all->failure = error;
        all->failure.status = status;
    }
}

sw_status swi_transfer_run(const swi_transfer *transfer, sw_error *error) {
    crew self = {.transfer = transfer,
                 .is_far = swi_dataset_is_far(transfer->source),
                 .guard = PTHREAD_MUTEX_INITIALIZER,
                 .next = start_of(transfer, 0),
                 .next_mark = swi_now() + MARK_SECONDS};
    SW_TRY(swi_files_folder(&transfer->source->files, &self.source, error));
    if (transfer->count > 0 || transfer->beside)
        swi_pool_run(transfer->threads, work, &self);
    if (self.failure.status == SW_OK)
        return SW_OK;
    self.next_mark = 0;
    (void)mark_if_due(&self, error); /* only so that the next try has less to do */
    return (*error = self.failure).status;
}
