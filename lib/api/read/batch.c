/* Opening and reading many arrays in one call. Each item is a task for one thread, from looking up
 * its name to checking its bytes. */
#include "api/read/reader.h"
#include "exec/tasks.h"

unsigned sw_batch_threads(const sw_reader *reader) {
    if (!reader || !reader->reading.plans)
        return 1;
    return (unsigned)swi_max(reader->reading.threads, reader->reading.threads_for_disk);
}

static sw_status run_batch(sw_reader *reader, swi_task run, void *context, size_t count,
                           size_t *failed, sw_error *error) {
    SWI_READING(reader);
    const swi_reading *reading = &reader->reading;
    sw_error cause;
    size_t first;
    sw_status status = swi_run_reads(run, context, count, reading->plans ? reading->threads : 1,
                                     sw_batch_threads(reader), &first, &cause);
    if (failed)
        *failed = first;
    return status == SW_OK ? SW_OK : swi_report(status, &cause, NULL, SW_NEWEST, NULL, error);
}

typedef struct opening {
    sw_reader *reader;
    uint64_t step;
    const char *const *names;
    sw_array **arrays;
} opening;

static sw_status open_one(void *context, size_t index, sw_error *error) {
    const opening *self = context;
    return sw_array_open(self->reader, self->step, self->names[index], &self->arrays[index], error);
}

sw_status sw_array_open_many(sw_reader *reader, uint64_t step, const char *const *names,
                             size_t count, sw_array **arrays, size_t *failed, sw_error *error) {
    if (failed)
        *failed = 0;
    if (!reader || (count > 0 && (!names || !arrays)))
        return SWI_NULL_ARGUMENT(error);
    for (size_t i = 0; i < count; i++)
        arrays[i] = NULL;
    sw_status status =
        run_batch(reader, open_one, &(opening){reader, step, names, arrays}, count, failed, error);
    for (size_t i = 0; i < count && status != SW_OK; i++) {
        sw_array_close(arrays[i]);
        arrays[i] = NULL;
    }
    return status;
}

typedef struct getting {
    sw_reader *reader;
    uint64_t step;
    const char *items; /* as the caller's release lays them out */
    size_t item_size;
    unsigned threads; /* for each item */
} getting;

static sw_status read_one(void *context, size_t index, sw_error *error) {
    const getting *self = context;
    const sw_read_item *given = (const sw_read_item *)(self->items + index * self->item_size);
    sw_read_item item;
    sw_error cause;
    if (given->struct_size != self->item_size)
        return SW_FAIL(error, SW_E_ARGUMENT, "item %zu lacks SW_SIZED(sw_read_item)", index);
    SW_TRY(SWI_READ_SIZED(sw_read_item, given, &item, error));
    if (!item.name == !item.array || (item.array && item.array->reader != self->reader))
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "item %zu needs either a name or an array of this reader", index);
    if (item.name)
        return swi_read_by_name(self->reader, self->step, &item, self->threads, error);
    return swi_array_report(item.array, swi_get(item.array, &item, self->threads, &cause), &cause,
                            error);
}

sw_status sw_read_many(sw_reader *reader, uint64_t step, const sw_read_item *items, size_t count,
                       size_t *failed, sw_error *error) {
    if (failed)
        *failed = 0;
    if (!reader || (count > 0 && !items))
        return SWI_NULL_ARGUMENT(error);
    if (count == 0)
        return SW_OK;
    SW_TRY(swi_check_sized(items, "sw_read_item", error));
    /* With fewer items than threads, a large one can still use its share of them. */
    getting self = {reader, step, (const char *)items, items->struct_size,
                    (unsigned)swi_max(reader->reading.threads / count, 1)};
    return run_batch(reader, read_one, &self, count, failed, error);
}
