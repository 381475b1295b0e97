#include "sort/merge.h"

static sw_status refill_if_empty(swi_source *source, sw_error *error) {
    return source->window.size > 0 ? SW_OK : source->refill(source, error);
}

static void consume(swi_source *source, size_t size) {
    source->window.data += size;
    source->window.size -= size;
}

sw_status swi_source_read(swi_source *source, void *target, size_t size, sw_error *error) {
    for (size_t done = 0; done < size;) {
        SW_TRY(refill_if_empty(source, error));
        size_t taken = swi_min(size - done, source->window.size);
        if (taken == 0)
            return SW_FAIL(error, SW_E_CORRUPT, "a stream of sorted records ends too soon");
        memcpy((char *)target + done, source->window.data, taken);
        consume(source, taken);
        done += taken;
    }
    return SW_OK;
}

static sw_status read_varint(swi_source *source, uint64_t *value, sw_error *error) {
    *value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte;
        SW_TRY(swi_source_read(source, &byte, 1, error));
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return SW_OK;
}

static sw_status read_copy(swi_source *source, size_t size, swi_bytes *copy, sw_string *result,
                           sw_error *error) {
    SW_TRY(swi_bytes_resize(copy, size, error));
    *result = swi_bytes_view(copy);
    return swi_source_read(source, copy->data, size, error);
}

/* A record that lies whole in the window is used in place. */
static sw_status read_key(swi_source *source, bool *found, sw_error *error) {
    SW_TRY(refill_if_empty(source, error));
    *found = source->window.size > 0;
    if (!*found)
        return SW_OK;
    swi_parser parser = swi_parse(source->window);
    source->key = swi_take_blob(&parser);
    source->body_size = swi_take_varint(&parser);
    if (!parser.failed && source->body_size <= parser.left) {
        source->window = swi_take_rest(&parser);
        return SW_OK;
    }
    uint64_t size;
    SW_TRY(read_varint(source, &size, error));
    SW_TRY(read_copy(source, size, &source->key_copy, &source->key, error));
    return read_varint(source, &source->body_size, error);
}

static swi_source **heap_of(const swi_merge *merge) {
    return (swi_source **)merge->heap.data;
}

static size_t heap_count(const swi_merge *merge) {
    return merge->heap.size / sizeof(swi_source *);
}

static bool precedes(const swi_source *a, const swi_source *b) {
    int order = swi_compare(a->key, b->key);
    return order < 0 || (order == 0 && a->order < b->order);
}

static void sift_down(swi_merge *merge) {
    swi_source **heap = heap_of(merge);
    size_t count = heap_count(merge);
    for (size_t at = 0, child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], heap[at]))
            break;
        swi_source *moved = heap[at];
        heap[at] = heap[child];
        heap[child] = moved;
    }
}

void swi_merge_clear(swi_merge *merge) {
    swi_bytes_clear(&merge->heap);
    swi_bytes_clear(&merge->body_copy);
    swi_bytes_trim(&merge->body_copy, 64 * SWI_KIB);
    merge->source = NULL;
    merge->added = 0;
}

sw_status swi_merge_add(swi_merge *merge, swi_source *source, sw_error *error) {
    bool found;
    SW_TRY(read_key(source, &found, error));
    if (!found)
        return SW_OK;
    source->order = merge->added++;
    swi_add(&merge->heap, &source, sizeof(swi_source *));
    SW_TRY(swi_bytes_check(&merge->heap, error));
    swi_source **heap = heap_of(merge);
    size_t at = heap_count(merge) - 1;
    for (; at > 0 && precedes(source, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = source;
    return SW_OK;
}

sw_status swi_merge_next(swi_merge *merge, sw_error *error) {
    swi_source **heap = heap_of(merge);
    if (merge->source) {
        bool found;
        SW_TRY(read_key(merge->source, &found, error));
        if (!found) {
            heap[0] = heap[heap_count(merge) - 1];
            merge->heap.size -= sizeof(swi_source *);
        }
        sift_down(merge);
    }
    swi_source *source = merge->source = heap_count(merge) > 0 ? heap[0] : NULL;
    if (!source)
        return SW_OK;
    merge->key = source->key;
    if (source->body_size > source->window.size)
        return read_copy(source, source->body_size, &merge->body_copy, &merge->body, error);
    merge->body = (sw_string){source->window.data, source->body_size};
    consume(source, source->body_size);
    return SW_OK;
}

void swi_merge_free(swi_merge *merge) {
    swi_bytes_free(&merge->heap);
    swi_bytes_free(&merge->body_copy);
}
