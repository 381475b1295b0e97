#include "native/format/kept.h"

#include "base/types.h"

size_t swi_kept_seek(const swi_kept *kept, sw_string name) {
    size_t low = 0;
    for (size_t high = swi_kept_count(kept); low < high;) {
        size_t middle = (low + high) / 2;
        if (swi_compare(swi_kept_at(kept, middle)->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void swi_add_range(swi_bytes *ranges, swi_file_range range) {
    swi_add_varints(ranges, 3, (uint64_t[]){range.file, range.start, range.end});
}

swi_file_range swi_take_range(swi_parser *ranges) {
    uint64_t numbers[3];
    swi_take_varints(ranges, 3, numbers);
    return (swi_file_range){numbers[0], numbers[1], numbers[2]};
}

void swi_add_kept_body(swi_bytes *body, const swi_kept_value *value) {
    swi_add_varints(body, 2, (uint64_t[]){value->step, value->epoch});
    swi_add_blob(body, value->ranges);
    if (value->until)
        swi_add_varint(body, value->until);
}

int swi_compare_kept(const swi_kept_value *a, const swi_kept_value *b) {
    int order = swi_compare(a->name, b->name);
    return order ? order : (a->step > b->step) - (a->step < b->step);
}

static sw_status parse(swi_kept *kept, sw_error *error) {
    swi_kept_value last = {0};
    for (swi_parser parser = swi_parse(kept->contents); parser.left > 0;) {
        swi_kept_value value = {.name = swi_take_blob(&parser)};
        swi_parser body = swi_parse(swi_take_blob(&parser));
        value.step = swi_take_at_most(&body, UINT64_MAX >> 8);
        value.epoch = swi_take_varint(&body);
        value.ranges = swi_take_blob(&body);
        value.until = body.left > 0 ? swi_take_varint(&body) : 0;
        if (body.failed || !swi_is_name(value.name.data, value.name.size) ||
            swi_compare_kept(&value, &last) <= 0)
            return SWI_MALFORMED(error, "file \"" SWI_KEPT_NAME "\"");
        last = value;
        swi_add(&kept->values, &value, sizeof value);
    }
    return swi_bytes_check(&kept->values, error);
}

static sw_status complete(swi_kept *kept, sw_status status, sw_error *error) {
    if (status == SW_OK)
        status = parse(kept, error);
    if (status != SW_OK)
        swi_kept_free(kept);
    return status;
}

sw_status swi_kept_read(const sw_file *folder, uint64_t seed, swi_kept *kept, sw_error *error) {
    swi_kept_free(kept);
    return complete(
        kept,
        swi_small_file_read(folder, SWI_KEPT_NAME, seed, &kept->bytes, &kept->contents, error),
        error);
}

sw_status swi_kept_take(swi_kept *kept, swi_bytes *contents, sw_error *error) {
    swi_kept_free(kept);
    swi_bytes_swap(&kept->bytes, contents);
    kept->contents = swi_bytes_view(&kept->bytes);
    return complete(kept, swi_bytes_check(&kept->bytes, error), error);
}

void swi_kept_free(swi_kept *kept) {
    swi_bytes_free(&kept->bytes);
    swi_bytes_free(&kept->values);
    kept->contents = (sw_string){0};
}
