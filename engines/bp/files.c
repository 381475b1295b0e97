#include "files.h"

#include <xxhash.h>

#define SAMPLE_BYTES (16 * KIB)
/* No step takes less of the index: all in BP4, and at least in BP5. */
#define BP4_INDEX_RECORD 64
#define BP5_INDEX_RECORD 32

static sw_status open_part(const bp_files *files, const char *name, sw_file *file,
                           sw_error *error) {
    char path[SW_PATH_SIZE + 16];
    (void)snprintf(path, sizeof path, "%s/%s", files->path, name);
    return sw_file_open(NULL, files->version == 3 ? files->path : path, SW_OPEN_READ, file, error);
}

/* Hashes the last of the first `size` bytes. The header is left out, since a close changes it. */
static sw_status take_sample(const sw_file *file, uint64_t size, uint64_t *sample,
                             sw_error *error) {
    char bytes[SAMPLE_BYTES];
    size_t wanted = least(size - least(size, INDEX_HEADER), sizeof bytes), got = 0;
    TRY(sw_file_read_some(file, size - wanted, bytes, wanted, &got, error));
    *sample = XXH3_64bits(bytes, got);
    return SW_OK;
}

static sw_status replaced(sw_error *error) {
    return FAIL(error, SW_E_REWOUND, "the BP data was replaced or cut since it was opened");
}

/* *state is the earlier one, or all zero. */
static sw_status look_at(const sw_file *file, file_state *state, sw_error *error) {
    sw_file_info info;
    uint64_t sample = 0;
    TRY(sw_file_describe(file, NULL, &info, error));
    file_state now = {info.identity[1], info.size, info.modified, state->sample};
    if (memcmp(&now, state, sizeof now) == 0)
        return SW_OK;
    if (state->size > 0) {
        TRY(take_sample(file, state->size, &sample, error));
        if (now.identity != state->identity || now.size < state->size || sample != state->sample)
            return replaced(error);
    }
    *state = now;
    return take_sample(file, now.size, &state->sample, error);
}

/* The flag is read first, so that closed data has all its steps in the sizes that follow. */
static sw_status look(bp_files *files, sw_error *error) {
    SCOPED(sw_file_close) sw_file index = {0};
    SCOPED(sw_file_close) sw_file metadata = {0};
    index_header header = {true, 3, true};
    TRY(open_part(files, "md.idx", &index, error));
    TRY(open_part(files, "md.0", &metadata, error));
    if (files->version != 3)
        TRY(read_index_header(&index, &header, error));
    TRY(look_at(&index, &files->index, error));
    TRY(look_at(&metadata, &files->metadata, error));
    if (!header.is_whole)
        return FAIL(error, SW_E_NO_DATASET, "ADIOS2 has not finished a step of it");
    if (files->version != 3 && header.version != 4 && header.version != 5)
        return FAIL(error, SW_E_CORRUPT, "md.idx has no header of BP4 or BP5");
    files->version = header.version;
    files->is_closed = header.is_closed;
    return SW_OK;
}

/* Real ADIOS2 appends to a folder with no look at what is in it. */
static sw_status check_unmixed(const bp_files *files, sw_error *error) {
    SCOPED(sw_file_close) sw_file header = {0};
    char magic[8] = "";
    if (open_part(files, "header", &header, &(sw_error){0}) != SW_OK)
        return SW_OK;
    TRY(sw_file_read_some(&header, 0, magic, sizeof magic, &(size_t){0}, error));
    if (memcmp(magic, "STEPWELL", sizeof magic) != 0)
        return SW_OK;
    return FAIL(
        error, SW_E_MISMATCH,
        "the folder holds both a Stepwell dataset and BP data that ADIOS2 wrote. Move "
        "md.*, mmd.*, data.* and profiling.json into a folder of their own; each then opens");
}

sw_status files_open(const char *path, bp_files *files, sw_error *error) {
    sw_file_info info;
    *files = (bp_files){0};
    TRY(sw_path_resolve(path, files->path, error));
    if (files->path[0] != '/')
        return FAIL(error, SW_E_UNSUPPORTED, "BP data can only be read from a local path");
    TRY(sw_file_describe(NULL, files->path, &info, error));
    files->version = info.kind == SW_FILE ? 3 : 0;
    if (files->version != 3)
        TRY(check_unmixed(files, error));
    TRY(look(files, error));
    return files->version == 3 ? files_measure(files, &(sw_dataset_info){0}, error) : SW_OK;
}

sw_status files_look_again(const bp_files *known, bp_files *now, sw_error *error) {
    *now = *known;
    sw_status status = look(now, error);
    return status == SW_E_IO && error->os_errno == ENOENT ? replaced(error) : status;
}

bool files_differ(const bp_files *a, const bp_files *b) {
    return a->is_closed != b->is_closed || a->index.size != b->index.size ||
           a->metadata.size != b->metadata.size;
}

uint64_t files_most_steps(const bp_files *files) {
    if (files->version == 3)
        return UINT64_MAX;
    return (files->index.size - INDEX_HEADER) /
           (files->version == 4 ? BP4_INDEX_RECORD : BP5_INDEX_RECORD);
}

static sw_status check_bp3_data(const char *path, uint64_t size, sw_error *error) {
    SCOPED(sw_file_close) sw_file file = {0};
    TRY(sw_file_open(NULL, path, SW_OPEN_READ, &file, error));
    if (has_bp3_footer(&file, size, error))
        return SW_OK;
    return FAIL(error, SW_E_CORRUPT, "%s is cut short or was never closed",
                QUOTED(strrchr(path, '/') + 1));
}

sw_status files_measure(const bp_files *files, sw_dataset_info *info, sw_error *error) {
    char path[2 * SW_PATH_SIZE + 32];
    info->metadata_bytes = files->index.size + (files->version == 3 ? 0 : files->metadata.size);
    for (info->shards = info->data_bytes = 0;; info->shards++) {
        sw_file_info found;
        (void)snprintf(path, sizeof path, "%s%s%s.%" PRIu64, files->path,
                       files->version == 3 ? ".dir" : "",
                       files->version == 3 ? strrchr(files->path, '/') : "/data", info->shards);
        TRY(sw_file_describe(NULL, path, &found, error));
        if (found.kind != SW_FILE)
            return SW_OK;
        if (files->version == 3)
            TRY(check_bp3_data(path, found.size, error));
        info->data_bytes += found.size;
    }
}
