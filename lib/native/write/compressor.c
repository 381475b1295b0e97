#include "native/write/compressor.h"

#include "base/types.h"
#include "base/view.h"
#include "exec/pool.h"
#include "exec/tasks.h"

/* Each thread gets up to this much between two waits for the others. */
#define BYTES_PER_THREAD SWI_MIB
#define CHUNKS_PER_THREAD 16
#define LEAST_PER_THREAD (128 * SWI_KIB) /* that pays for waking it */

typedef struct swi_workspace {
    swi_codecs codecs;
    swi_bytes gathered;
} swi_workspace;

typedef struct job {
    swi_compressor *compressor;
    const sw_engine_put *put;
    const swi_chunk_grid *grid;
    uint64_t position; /* of the first chunk */
    _Atomic unsigned workers;
    swi_tasks tasks;
} job;

static bool is_in_order(const sw_view *view, const uint64_t *shape) {
    int axis = 0;
    while (axis < view->ndim && shape[axis] == 1)
        axis++;
    for (axis++; axis < view->ndim; axis++)
        if (shape[axis] != view->count[axis])
            return false;
    return view->contiguous;
}

/* Describes the chunk, and gives the view that has it from element number *first on. */
static sw_view locate(const job *self, uint64_t position, swi_chunk *chunk, uint64_t *first) {
    const swi_chunk_grid *grid = self->grid;
    sw_view view = *self->put->view;
    *first = 0;
    chunk->type = grid->type;
    chunk->ndim = view.ndim;
    if (grid->tile) {
        uint64_t start[SW_MAX_DIMS];
        chunk->raw.size = swi_tile_box(grid, position, start, chunk->shape);
        for (int axis = 0; axis < view.ndim; axis++)
            view.data += (int64_t)start[axis] * view.strides[axis];
        view.contiguous = is_in_order(&view, chunk->shape);
        view.count = chunk->shape;
        return view;
    }
    chunk->raw.size = swi_min(grid->end - position, (uint64_t)1 << grid->chunk_shift);
    memcpy(chunk->shape, view.count, (size_t)view.ndim * sizeof *chunk->shape);
    if (chunk->raw.size < grid->raw_size) {
        chunk->ndim = 1;
        chunk->shape[0] = chunk->raw.size / view.element_size;
        *first = position / view.element_size;
    }
    return view;
}

/* Where the strings end is rising numbers, which can be predicted; their text cannot. */
static void describe_text(const job *self, uint64_t position, swi_chunk *chunk) {
    uint64_t ends_size = self->put->view->elements * sizeof(uint64_t);
    bool has_ends =
        position + chunk->raw.size <= ends_size && chunk->raw.size < self->grid->raw_size;
    chunk->raw.data = self->compressor->text.data + (position - self->position);
    chunk->type = has_ends ? SW_UINT64 : SW_UINT8;
    chunk->ndim = has_ends;
    chunk->shape[0] = chunk->raw.size / sizeof(uint64_t);
}

static sw_status encode(const job *self, swi_workspace *workspace, size_t index, sw_error *error) {
    uint64_t position = self->position + (index << self->grid->chunk_shift), first;
    swi_chunk chunk;
    sw_view view = locate(self, position, &chunk, &first);
    if (swi_is_text(self->put->type)) {
        describe_text(self, position, &chunk);
    } else if (view.contiguous) {
        chunk.raw.data = view.data + first * view.element_size;
    } else {
        SW_TRY(swi_bytes_resize(&workspace->gathered, chunk.raw.size, error));
        sw_view_copy(&view, first, chunk.raw.size / view.element_size, workspace->gathered.data);
        chunk.raw.data = workspace->gathered.data;
    }
    return swi_encode_chunk(&workspace->codecs, self->put, self->grid, &chunk,
                            &self->compressor->chunks[index], error);
}

static void work(void *context) {
    job *self = context;
    swi_workspace *workspace = &self->compressor->workspaces[self->workers++];
    swi_stretch own = {0};
    sw_error error;
    for (size_t index; swi_next_task(&self->tasks, &own, &index);) {
        sw_status status = encode(self, workspace, index, &error);
        if (status != SW_OK)
            swi_task_failed(&self->tasks, index, status, &error);
    }
}

static sw_status prepare(swi_compressor *self, sw_error *error) {
    if (!self->workspaces)
        self->workspaces = swi_allocate_zeroed(self->threads, sizeof *self->workspaces);
    if (!self->chunks)
        self->chunks =
            swi_allocate_zeroed((size_t)self->threads * CHUNKS_PER_THREAD, sizeof *self->chunks);
    return self->workspaces && self->chunks ? SW_OK : SW_NO_MEMORY(error);
}

sw_status swi_compress_chunks(swi_compressor *compressor, const sw_engine_put *put,
                              const swi_chunk_grid *grid, uint64_t position,
                              swi_text_source next_text, void *context, size_t *count,
                              sw_error *error) {
    SW_TRY(prepare(compressor, error));
    uint64_t left = swi_extent_end(grid, position) - position;
    uint64_t chunks = swi_divide_up(left, (uint64_t)1 << grid->chunk_shift);
    uint64_t chunk_size = grid->tile ? grid->raw_size / grid->end : left / chunks;
    uint64_t each = swi_min(swi_max(BYTES_PER_THREAD / chunk_size, 1), CHUNKS_PER_THREAD);
    uint64_t threads = swi_min(compressor->threads, chunks * chunk_size / LEAST_PER_THREAD);
    *count = threads > 1 ? swi_min(chunks, threads * each) : 1;
    if (swi_is_text(put->type)) {
        SW_TRY(
            swi_bytes_resize(&compressor->text, swi_min(left, *count << grid->chunk_shift), error));
        next_text(context, compressor->text.data, compressor->text.size);
    }
    job own = {compressor, put, grid, position, 0, SWI_TASKS(*count, *count, error)};
    if (*count == 1)
        return encode(&own, compressor->workspaces, 0, error);
    if (!compressor->uses_pool)
        swi_pool_add_user();
    compressor->uses_pool = true;
    swi_pool_run((unsigned)swi_min(threads, *count), work, &own);
    return swi_tasks_status(&own.tasks);
}

void swi_compressor_free(swi_compressor *compressor) {
    if (compressor->uses_pool)
        swi_pool_remove_user();
    for (size_t i = 0; compressor->workspaces && i < compressor->threads; i++) {
        swi_codecs_free(&compressor->workspaces[i].codecs);
        swi_bytes_free(&compressor->workspaces[i].gathered);
    }
    for (size_t i = 0; compressor->chunks && i < (size_t)compressor->threads * CHUNKS_PER_THREAD;
         i++)
        swi_bytes_free(&compressor->chunks[i].bytes);
    swi_free(compressor->workspaces);
    swi_free(compressor->chunks);
    swi_bytes_free(&compressor->text);
}
