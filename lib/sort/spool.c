#include "sort/spool.h"

sw_status swi_spool_add(swi_spool *spool, const void *data, size_t size, sw_error *error) {
    if (spool->rest.size + size > SWI_SPOOL_MEMORY) {
        if (!spool->scratch.storage)
            SW_TRY(sw_scratch_open(NULL, &spool->scratch, error));
        SW_TRY(sw_file_write(&spool->scratch, spool->spilled, swi_bytes_view(&spool->rest),
                             (sw_string){0}, error));
        spool->spilled += spool->rest.size;
        spool->rest.size = 0;
    }
    swi_add(&spool->rest, data, size);
    return swi_bytes_check(&spool->rest, error);
}

sw_status swi_spool_read(const swi_spool *spool, uint64_t offset, void *data, size_t size,
                         sw_error *error) {
    size_t in_file = swi_min(size, spool->spilled - swi_min(offset, spool->spilled));
    if (in_file > 0)
        SW_TRY(sw_file_read(&spool->scratch, offset, data, in_file, error));
    if (in_file < size)
        memcpy((char *)data + in_file, spool->rest.data + (offset + in_file - spool->spilled),
               size - in_file);
    return SW_OK;
}

void swi_spool_free(swi_spool *spool) {
    sw_file_close(&spool->scratch);
    swi_bytes_free(&spool->rest);
    *spool = (swi_spool){0};
}
