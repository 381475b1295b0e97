/* Spools: bytes in bounded memory, which spill to a scratch file. See stepwell_storage.h. */
#include <libgen.h>
#include <stdio.h>

#include "storage/storage.h"

void sw_spool_clear(sw_spool *spool) {
    sw_file_close(&spool->scratch);
    spool->size = spool->spilled = 0;
}

void sw_spool_free(sw_spool *spool) {
    sw_spool_clear(spool);
    swi_free(spool->memory);
    spool->memory = NULL;
    spool->capacity = 0;
}

/* If the output's folder may be written but not read, the file goes to TMPDIR too. */
static sw_status open_scratch(sw_spool *spool, sw_error *error) {
    char path[PATH_MAX];
    sw_file folder = {0};
    if (spool->output && sw_path_is_local(spool->output)) {
        (void)snprintf(path, sizeof path, "%s", spool->output);
        sw_status status = sw_file_open(NULL, dirname(path), SW_OPEN_FOLDER, &folder, error);
        if (status != SW_OK && error->os_errno != EACCES)
            return status;
    }
    sw_status status = sw_scratch_open(&folder, &spool->scratch, error);
    sw_file_close(&folder);
    return status;
}

/* Writes what is in memory to the file, and `more` after it. */
static sw_status spill(sw_spool *spool, sw_string more, sw_error *error) {
    sw_string held = {spool->memory, spool->size - spool->spilled};
    if (held.size + more.size > 0 && !spool->scratch.storage)
        SW_TRY(open_scratch(spool, error));
    SW_TRY(sw_file_write(&spool->scratch, spool->spilled, held, more, error));
    spool->spilled = spool->size += more.size;
    return SW_OK;
}

sw_status sw_spool_spill(sw_spool *spool, sw_error *error) {
    return spill(spool, (sw_string){0}, error);
}

/* A large spool grows by an eighth, to stay near what it holds. */
static sw_status grow(sw_spool *spool, size_t needed, size_t limit, sw_error *error) {
    SWI_SCOPE_KIND(spool->output ? SW_MEMORY_BUFFERS : swi_current_scope().kind);
    size_t spare = spool->capacity < SWI_MIB ? spool->capacity / 2 + 256 : spool->capacity / 8;
    size_t capacity = swi_max(needed, swi_min(spool->capacity + spare, limit));
    char *memory = swi_reallocate(spool->memory, capacity);
    if (!memory)
        return SW_NO_MEMORY(error);
    spool->memory = memory;
    spool->capacity = capacity;
    return SW_OK;
}

sw_status sw_spool_add(sw_spool *spool, const void *data, size_t size, sw_error *error) {
    size_t limit = spool->limit ? spool->limit : SWI_SPOOL_MEMORY;
    if (size > limit)
        return spill(spool, (sw_string){data, size}, error);
    if (size > limit - (spool->size - spool->spilled))
        SW_TRY(sw_spool_spill(spool, error));
    size_t held = spool->size - spool->spilled;
    if (held + size > spool->capacity)
        SW_TRY(grow(spool, held + size, limit, error));
    if (size > 0)
        memcpy(spool->memory + held, data, size);
    spool->size += size;
    return SW_OK;
}

static size_t part_in_file(const sw_spool *spool, uint64_t offset, size_t size) {
    return offset < spool->spilled ? swi_min(size, spool->spilled - offset) : 0;
}

sw_status sw_spool_read(const sw_spool *spool, uint64_t offset, void *data, size_t size,
                        sw_error *error) {
    size_t in_file = part_in_file(spool, offset, size);
    if (in_file < size)
        memcpy((char *)data + in_file, spool->memory + (offset + in_file - spool->spilled),
               size - in_file);
    return in_file > 0 ? sw_file_read(&spool->scratch, offset, data, in_file, error) : SW_OK;
}

sw_status sw_spool_overwrite(sw_spool *spool, uint64_t offset, const void *data, size_t size,
                             sw_error *error) {
    sw_string in_file = {data, part_in_file(spool, offset, size)};
    if (in_file.size < size)
        memcpy(spool->memory + (offset + in_file.size - spool->spilled),
               in_file.data + in_file.size, size - in_file.size);
    return in_file.size > 0 ? sw_file_write(&spool->scratch, offset, in_file, (sw_string){0}, error)
                            : SW_OK;
}
