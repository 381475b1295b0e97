#include "native/copy/copy.h"

#include "api/checks.h"
#include "exec/pool.h"

sw_status sw_copy_dataset(const char *source, const char *destination,
                          const sw_copy_options *options, sw_copy_info *info, sw_error *error) {
    sw_copy_options given;
    sw_copy_info found = {SW_SIZED(sw_copy_info)};
    sw_error cause = {0};
    if (!source || !destination)
        return SWI_NULL_ARGUMENT(error);
    SW_TRY(SWI_READ_SIZED(sw_copy_options, options, &given, error));
    SW_TRY(info ? swi_check_sized(info, "sw_copy_info", error) : SW_OK);
    if (given.transfers > SWI_MOST_THREADS)
        return SW_FAIL(error, SW_E_ARGUMENT, "there can be at most %d transfers", SWI_MOST_THREADS);
    sw_status status = swi_copy_dataset(source, destination, &given, &found, &cause);
    if (info)
        swi_write_sized(info, &found, sizeof found);
    if (status != SW_OK && error) {
        *error = cause;
        error->status = status;
        swi_add_context(error, "cannot copy %s to %s", swi_quote(source).text,
                        swi_quote(destination).text);
    }
    return status;
}
