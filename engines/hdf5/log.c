#include "log.h"

#include <xxhash.h>

/* Data is summed in pages, each seeded with its offset, so that a sum can be carried on. */
#define PAGE_BYTES (4 * KIB)
#define READ_BYTES (128 * KIB)

_Static_assert(sizeof(log_record) == 64, "files hold it as it is");

uint64_t log_slots_at(const stamp *file) {
    const char *bytes = file->superblock;
    int version = (unsigned char)bytes[8];
    uint64_t end = 0;
    /* Each version has its own places for the size of an address and for the end of the file. */
    if (version == 0 && bytes[13] == sizeof end)
        memcpy(&end, bytes + 40, sizeof end);
    if ((version == 2 || version == 3) && bytes[9] == sizeof end)
        memcpy(&end, bytes + 28, sizeof end);
    return bytes[0] == '\x89' && end < INT64_MAX - LOG_SLOTS_BYTES ? end : 0;
}

static uint64_t record_checksum(const log_record *record, uint64_t slots_at) {
    return XXH3_64bits_withSeed(record, offsetof(log_record, checksum), slots_at);
}

int stamp_read(int fd, stamp *result) {
    log_record slots[2] = {0};
    size_t got;
    *result = (stamp){0};
    int failure = read_at(fd, 0, result->superblock, sizeof result->superblock, &got);
    uint64_t at = log_slots_at(result);
    if (!failure && at)
        failure = read_at(fd, at, slots, sizeof slots, &got);
    for (size_t i = 0; i < 2; i++)
        if (slots[i].checksum != record_checksum(&slots[i], at))
            slots[i] = (log_record){0};
    size_t newer = slots[1].sequence > slots[0].sequence;
    result->records[0] = slots[newer];
    result->records[1] = slots[!newer];
    return failure;
}

sw_status log_read(int fd, const log_record *record, buffer *patches, bool *is_whole,
                   sw_error *error) {
    size_t got;
    TRY(buffer_resize(patches, record->log_size, error));
    int failure = read_at(fd, record->log_at, patches->data, patches->size, &got);
    patches->size = got;
    *is_whole = XXH3_64bits(patches->data, got) == record->log_checksum;
    return failure ? FAIL_CALL(error, failure, "pread") : SW_OK;
}

sw_status log_sum_data(int fd, const stamp *file, uint64_t end, log_progress *progress,
                       uint64_t *checksum, sw_error *error) {
    SCOPED(buffer_free) buffer piece = {0};
    uint64_t slots_at = log_slots_at(file);
    if (progress->slots_at != slots_at || progress->done > end)
        *progress = (log_progress){slots_at, slots_at + LOG_SLOTS_BYTES, 0};
    *checksum = progress->sum;
    for (uint64_t at = progress->done; at < end; at += piece.size) {
        size_t got;
        TRY(buffer_resize(&piece, least(end - at, READ_BYTES), error));
        int failure = read_at(fd, at, piece.data, piece.size, &got);
        if (failure)
            return FAIL_CALL(error, failure, "pread");
        /* HDF5 need not write all that it allocates. The log will turn the rest into zeros. */
        memset(piece.data + got, 0, piece.size - got);
        for (size_t done = 0, size; done < piece.size; done += size) {
            size = least(piece.size - done, PAGE_BYTES);
            *checksum += XXH3_64bits_withSeed(piece.data + done, size, at + done);
            if (size == PAGE_BYTES)
                *progress = (log_progress){slots_at, at + done + size, *checksum};
        }
    }
    return SW_OK;
}

int log_write(int fd, stamp *file, log_record *record, const buffer *patches) {
    uint64_t slots_at = log_slots_at(file);
    record->sequence++;
    record->log_size = patches->size;
    record->log_checksum = XXH3_64bits(patches->data, patches->size);
    record->checksum = record_checksum(record, slots_at);
    int failure = write_at(fd, record->log_at, patches->data, patches->size);
    uint64_t slot_at = slots_at + record->sequence % 2 * sizeof *record;
    if (!failure)
        failure = write_at(fd, slot_at, record, sizeof *record);
    if (!failure)
        file->records[0] = *record;
    return failure;
}
