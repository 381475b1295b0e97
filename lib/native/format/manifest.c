#include "native/format/manifest.h"

/* Far above what the tiers of runs can come to. */
#define MAX_RUNS 1024

sw_status swi_manifest_replace(swi_manifest *manifest, size_t first, size_t count, swi_run run,
                               sw_string root, sw_error *error) {
    run.root = (swi_bytes){0};
    if (!swi_bytes_reserve(&manifest->runs, sizeof run))
        return SW_NO_MEMORY(error);
    SW_TRY(swi_bytes_assign(&run.root, root, error));
    size_t after = swi_run_count(manifest) - first - count;
    for (size_t i = first; i < first + count; i++)
        swi_bytes_free(&swi_run_at(manifest, i)->root);
    memmove(swi_run_at(manifest, first + 1), swi_run_at(manifest, first + count),
            after * sizeof run);
    *swi_run_at(manifest, first) = run;
    manifest->runs.size = (first + 1 + after) * sizeof run;
    return SW_OK;
}

void swi_manifest_keep(swi_manifest *manifest, size_t count) {
    for (size_t i = count; i < swi_run_count(manifest); i++)
        swi_bytes_free(&swi_run_at(manifest, i)->root);
    manifest->runs.size = count * sizeof(swi_run);
    manifest->runs.failed = false;
}

void swi_manifest_start_at(swi_manifest *manifest, uint64_t first_step) {
    size_t gone = 0;
    for (; gone < swi_run_count(manifest) && swi_run_at(manifest, gone)->end_step <= first_step;
         gone++)
        swi_bytes_free(&swi_run_at(manifest, gone)->root);
    manifest->first_step = first_step;
    manifest->runs.size -= gone * sizeof(swi_run);
    if (manifest->runs.size == 0)
        return;
    memmove(swi_run_at(manifest, 0), swi_run_at(manifest, gone), manifest->runs.size);
    swi_run_at(manifest, 0)->first_step = first_step;
}

void swi_manifest_free(swi_manifest *manifest) {
    swi_manifest_keep(manifest, 0);
    swi_bytes_free(&manifest->runs);
}

/* Release 1.0 would misread a run with lost names. So the anchor of such a run is stored inverted,
 * and that release ignores the run as one that does not match. */
static uint64_t invert_if_damaged(const swi_run *run) {
    return run->after_damage ? ~run->anchor : run->anchor;
}

static sw_status decode(sw_string contents, swi_manifest *manifest, sw_error *error) {
    swi_parser parser = swi_parse(contents);
    while (parser.left > 0) {
        swi_parser fields = swi_parse(swi_take_blob(&parser));
        swi_run run = {.first_step = swi_manifest_end(manifest)};
        run.id = swi_take_at_most(&fields, SWI_MAX_FILE_NUMBER);
        run.end_step = swi_take_at_most(&fields, UINT64_MAX >> 8);
        run.anchor = swi_take_u64(&fields);
        run.tier = swi_take_varint(&fields);
        run.entries = swi_take_at_most(&fields, INT64_MAX);
        sw_string root = swi_take_blob(&fields);
        run.after_damage = fields.left > 0 && swi_take_u8(&fields) == 1;
        run.anchor = invert_if_damaged(&run);
        if (fields.failed || run.end_step <= run.first_step || swi_run_count(manifest) == MAX_RUNS)
            return SWI_MALFORMED(error, "file \"" SWI_MANIFEST_NAME "\"");
        SW_TRY(swi_manifest_replace(manifest, swi_run_count(manifest), 0, run, root, error));
    }
    return SW_OK;
}

sw_status swi_manifest_parse(sw_string bytes, uint64_t seed, swi_manifest *manifest,
                             sw_error *error) {
    sw_string contents;
    swi_manifest_keep(manifest, 0);
    manifest->checksum = manifest->first_step = 0;
    SW_TRY(swi_small_file_parse(SWI_MANIFEST_NAME, seed, bytes, &contents, error));
    manifest->checksum = swi_load_u64(bytes.data);
    sw_status status = decode(contents, manifest, error);
    if (status != SW_OK)
        swi_manifest_keep(manifest, 0);
    return status;
}

sw_status swi_manifest_read(const sw_file *folder, uint64_t seed, swi_manifest *manifest,
                            sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes bytes = {0};
    sw_string contents;
    swi_manifest_keep(manifest, 0);
    manifest->checksum = manifest->first_step = 0;
    sw_status status =
        swi_small_file_read(folder, SWI_MANIFEST_NAME, seed, &bytes, &contents, error);
    if (status == SW_OK)
        return swi_manifest_parse(swi_bytes_view(&bytes), seed, manifest, error);
    return error->os_errno == ENOENT ? SW_OK : status;
}

sw_status swi_manifest_write(const sw_file *folder, uint64_t seed, const swi_manifest *manifest,
                             sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes bytes = {0};
    SWI_AUTO(swi_bytes_free) swi_bytes fields = {0};
    for (size_t i = 0; i < swi_run_count(manifest); i++) {
        const swi_run *run = swi_run_at(manifest, i);
        fields.size = 0;
        swi_add_varint(&fields, run->id);
        swi_add_varint(&fields, run->end_step);
        swi_add_u64(&fields, invert_if_damaged(run));
        swi_add_varint(&fields, run->tier);
        swi_add_varint(&fields, run->entries);
        swi_add_blob(&fields, swi_bytes_view(&run->root));
        if (run->after_damage)
            swi_add_u8(&fields, 1);
        swi_add_blob(&bytes, swi_bytes_view(&fields));
    }
    SW_TRY(swi_bytes_check(&fields, error));
    return swi_small_file_write(folder, SWI_MANIFEST_NAME, seed, &bytes, false, error);
}

sw_string swi_index_key(char *key, sw_string name, uint64_t last_step) {
    size_t size = name.size;
    int digits = last_step ? (71 - __builtin_clzll(last_step)) / 8 : 0;
    memcpy(key, name.data, size);
    key[size++] = '\0';
    key[size++] = (char)digits;
    while (digits-- > 0)
        key[size++] = (char)(last_step >> (8 * digits));
    return (sw_string){key, size};
}

sw_string swi_index_value(char *value, sw_interval steps) {
    const char *end =
        swi_put_varints(value, steps.count > 1 ? 2 : 0, (uint64_t[]){steps.count, steps.stride});
    return (sw_string){value, (size_t)(end - value)};
}

bool swi_parse_index_entry(sw_string key, sw_string value, sw_string *name, sw_interval *steps) {
    swi_parser parser = swi_parse(key);
    *name = swi_take(&parser, strnlen(key.data, key.size));
    swi_take_u8(&parser);
    uint64_t last = 0;
    for (uint64_t digits = swi_take_at_most(&parser, 7); digits > 0; digits--)
        last = last << 8 | swi_take_u8(&parser);
    swi_parser fields = swi_parse(value);
    uint64_t count = value.size ? swi_take_varint(&fields) : 1;
    uint64_t stride = value.size ? swi_take_varint(&fields) : 1;
    uint64_t span;
    if (parser.failed || name->size == 0 || name->size > SW_MAX_NAME || count == 0 || stride == 0 ||
        __builtin_mul_overflow(count - 1, stride, &span) || span > last)
        return false;
    *steps = (sw_interval){last - span, count, count > 1 ? stride : 1};
    return true;
}
