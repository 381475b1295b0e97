#include "native/format/sealed.h"

#include <stdio.h>

#include "kernels/kernels.h"

/* Far above what any such file can come to. */
#define MOST_SIZE (16 * SWI_MIB)

static sw_status read_all(const sw_file *file, swi_bytes *bytes, sw_error *error) {
    uint64_t size;
    SW_TRY(sw_file_size(file, &size, error));
    SW_TRY(swi_bytes_allot(bytes, swi_min(size, MOST_SIZE), error));
    return sw_file_read(file, 0, bytes->data, bytes->size, error);
}

sw_status swi_small_file_read(const sw_file *folder, const char *name, uint64_t seed,
                              swi_bytes *bytes, sw_string *contents, sw_error *error) {
    sw_file file;
    sw_status status = sw_file_open(folder, name, SW_OPEN_READ, &file, error);
    if (status != SW_OK)
        return error->status = error->os_errno == ENOENT ? SW_E_CORRUPT : status;
    status = read_all(&file, bytes, error);
    sw_file_close(&file);
    SW_TRY(status);
    swi_parser parser = swi_parse(swi_bytes_view(bytes));
    uint64_t checksum = swi_take_u64(&parser);
    *contents = swi_take_rest(&parser);
    if (parser.failed || checksum != swi_hash(*contents, seed))
        return SW_FAIL(error, SW_E_CORRUPT, "file \"%s\" is damaged", name);
    return SW_OK;
}

static sw_status fill(sw_file *file, uint64_t seed, sw_string contents, bool durable,
                      sw_error *error) {
    uint64_t checksum = swi_hash(contents, seed);
    SW_TRY(sw_file_write(file, 0, (sw_string){(const char *)&checksum, sizeof checksum}, contents,
                         error));
    SW_TRY(sw_file_truncate(file, sizeof checksum + contents.size, error));
    if (durable)
        SW_TRY(sw_file_sync(file, error));
    return sw_file_finish(file, error);
}

sw_status swi_small_file_write(const sw_file *folder, const char *name, uint64_t seed,
                               const swi_bytes *contents, bool durable, sw_error *error) {
    swi_file_name draft;
    sw_file file;
    SW_TRY(swi_bytes_check(contents, error));
    (void)snprintf(draft.text, sizeof draft.text, "%s" SWI_DRAFT_SUFFIX, name);
    SW_TRY(sw_file_open(folder, draft.text, SW_OPEN_CREATE, &file, error));
    sw_status status = fill(&file, seed, swi_bytes_view(contents), durable, error);
    sw_file_close(&file);
    SW_TRY(status);
    SW_TRY(sw_file_rename(folder, draft.text, name, error));
    return durable ? sw_folder_sync(folder, 0, error) : SW_OK;
}
