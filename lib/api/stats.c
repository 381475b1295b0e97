/* The statistics of a writer or a reader. */
#include "api/read/parts.h"
#include "api/write/writer.h"
#include "storage/storage.h"

static sw_status collect(const swi_opened *opened, const swi_parts *parts, uint64_t variables,
                         sw_stats *stats, sw_error *error) {
    sw_stats found = {SW_SIZED(sw_stats), .variables = variables};
    sw_error cause;
    SW_TRY(swi_check_sized(stats, "sw_stats", error));
    swi_meter_read(opened->meter, &found);
    sw_status status = swi_disk_use(opened->absolute_path, &found.disk_bytes, &cause);
    for (size_t i = 1; parts && i < parts->count && status == SW_OK; i++) {
        uint64_t bytes = 0;
        status = swi_disk_use(parts->at[i].reader.opened.absolute_path, &bytes, &cause);
        found.disk_bytes += bytes;
    }
    swi_write_sized(stats, &found, sizeof found);
    return swi_report(status, &cause, opened->path, SW_NEWEST, NULL, error);
}

sw_status sw_writer_stats(sw_writer *writer, sw_stats *stats, sw_error *error) {
    if (!writer || !stats)
        return SWI_NULL_ARGUMENT(error);
    return collect(&writer->opened, NULL, writer->definitions.by_name.count, stats, error);
}

sw_status sw_reader_stats(sw_reader *reader, sw_stats *stats, sw_error *error) {
    if (!reader || !stats)
        return SWI_NULL_ARGUMENT(error);
    return collect(&reader->opened, reader->parts, reader->variables, stats, error);
}
