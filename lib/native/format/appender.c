#include "native/format/appender.h"

#include "kernels/kernels.h"

#define BUFFER_LIMIT (256 * SWI_KIB)

static sw_status write_out(swi_appender *appender, sw_string more, sw_error *error) {
    SW_TRY(swi_segmented_write(appender->file, appender->offset, swi_bytes_view(&appender->buffer),
                               more, error));
    appender->offset += appender->buffer.size + more.size;
    swi_bytes_clear(&appender->buffer);
    return SW_OK;
}

sw_status swi_append(swi_appender *appender, sw_string bytes, swi_ref *ref, sw_error *error) {
    if (ref)
        *ref = (swi_ref){swi_appender_end(appender), bytes.size, swi_hash(bytes, appender->seed)};
    if (appender->buffer.size + bytes.size > BUFFER_LIMIT)
        return write_out(appender, bytes, error);
    swi_add(&appender->buffer, bytes.data, bytes.size);
    return swi_bytes_check(&appender->buffer, error);
}

sw_status swi_appender_flush(swi_appender *appender, sw_error *error) {
    return write_out(appender, (sw_string){0}, error);
}

void swi_appender_restart(swi_appender *appender, uint64_t offset) {
    if (offset < appender->offset || offset > swi_appender_end(appender))
        appender->offset = offset;
    swi_bytes_clear(&appender->buffer);
    appender->buffer.size = offset - appender->offset;
}
