#include "write/transfer.h"

#include "base/interrupt.h"
#include "print/progress.h"

static uint64_t mebibytes(uint64_t bytes) {
    return (bytes + MIB - 1) / MIB;
}

static sw_status show_progress(void *shown, const sw_copy_info *info, sw_error *error) {
    (void)error;
    sw_copy_info *last = shown;
    if (info->total != last->total)
        progress_begin("copying", mebibytes(info->total), "MiB");
    progress_add(0, info->sent_bytes - last->sent_bytes);
    progress_reach(mebibytes(info->done));
    *last = *info;
    return check_interrupt();
}

sw_status transfer_dataset(const char *source, const char *destination, bool force,
                           unsigned transfers, sw_copy_info *info, sw_error *error) {
    sw_copy_info shown = {0};
    sw_copy_options options = {SW_SIZED(sw_copy_options), force, transfers, show_progress, &shown};
    *info = (sw_copy_info){SW_SIZED(sw_copy_info)};
    defer_interrupts();
    sw_status status = sw_copy_dataset(source, destination, &options, info, error);
    progress_end();
    if (status != SW_E_EXISTS || !info->needs_force)
        return status;
    sw_error cause = *error;
    return FAIL(error, status, "%s; --force replaces it", cause.message);
}
