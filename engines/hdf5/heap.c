#include "heap.h"

#include "texts.h"

#define CONVERSION "stepwell reference"

/* A collection is larger only if one of its objects is. */
#define WINDOW_BYTES (64 * KIB)

typedef struct collection_head {
    char signature[8];
    uint64_t size;
} collection_head;

/* Followed by its bytes, and zeros up to a multiple of 8. Index 0 is the free space at the end. */
typedef struct object_head {
    uint16_t index, unused[3];
    uint64_t size;
} object_head;

static hid_t reference_type;

/* A conversion that leaves the stored bytes as they are. HDF5 offers it other types too. */
static herr_t keep_reference(hid_t from, hid_t to, H5T_cdata_t *call, size_t count, size_t stride,
                             size_t background_stride, void *data, void *background,
                             hid_t transfer) {
    (void)count, (void)stride, (void)background_stride, (void)data, (void)background;
    (void)transfer;
    if (call->command != H5T_CONV_INIT)
        return 0;
    call->need_bkg = H5T_BKG_NO;
    return H5Tget_size(from) == sizeof(heap_reference) && H5Tequal(to, reference_type) > 0 ? 0 : -1;
}

sw_status heap_open(const hdf5_file *file, heap *self, sw_error *error) {
    hsize_t user_block;
    SCOPED_ID options = H5Fget_create_plist(file->id);
    CHECK(H5Pget_userblock(options, &user_block), "read the superblock");
    *self = (heap){.bytes = file->bytes, .base = user_block};
    reference_type = self->reference_type = H5Tcreate(H5T_OPAQUE, sizeof(heap_reference));
    CHECK(H5Tset_tag(reference_type, CONVERSION), "make a type");
    SCOPED_ID sequence = H5Tvlen_create(H5T_NATIVE_UINT8);
    CHECK(H5Tregister(H5T_PERS_SOFT, CONVERSION, sequence, reference_type, keep_reference),
          "register a conversion");
    return SW_OK;
}

void heap_close(heap *self) {
    (void)H5Tunregister(H5T_PERS_SOFT, CONVERSION, -1, -1, keep_reference);
    release_id(&self->reference_type);
    buffer_free(&self->window);
}

static sw_status fetch(const heap *self, uint64_t at, void *data, size_t size, sw_error *error) {
    if (at >= self->start && at + size <= self->start + self->window.size) {
        memcpy(data, self->window.data + (at - self->start), size);
        return SW_OK;
    }
    int failure = journaled_read(self->bytes, at, data, size);
    return failure ? READ_FAILED(error, failure) : SW_OK;
}

/* What is no collection counts as an empty one. */
static sw_status enter_collection(heap *self, uint64_t start, sw_error *error) {
    collection_head head;
    uint64_t file_end = self->bytes->size;
    self->window.size = 0;
    self->start = self->end = self->cursor = start;
    if (start > file_end || file_end - start < sizeof head)
        return SW_OK;
    TRY(fetch(self, start, &head, sizeof head, error));
    if (memcmp(head.signature, "GCOL", 4) != 0 || head.size > file_end - start)
        return SW_OK;
    TRY(buffer_resize(&self->window, least(head.size, WINDOW_BYTES), error));
    int failure = journaled_read(self->bytes, start, self->window.data, self->window.size);
    if (failure)
        return READ_FAILED(error, failure);
    self->end = start + head.size;
    self->cursor = start + sizeof head;
    return SW_OK;
}

static sw_status find_from(heap *self, uint64_t at, uint32_t index, bool *found, sw_error *error) {
    object_head head;
    for (; at + sizeof head <= self->end; at += sizeof head + (head.size + 7) / 8 * 8) {
        TRY(fetch(self, at, &head, sizeof head, error));
        if (head.index == 0 || head.size > self->end - at - sizeof head)
            break;
        if (head.index == index) {
            *found = head.size == self->left;
            self->cursor = at;
            self->at = at + sizeof head;
            break;
        }
    }
    return SW_OK;
}

sw_status heap_seek(heap *self, heap_reference string, bool *is_same, sw_error *error) {
    self->left = string.size;
    if (string.size == 0)
        return SW_OK;
    bool found = false;
    uint64_t start = self->base + least(string.collection, INT64_MAX);
    if (start != self->start)
        TRY(enter_collection(self, start, error));
    /* Strings mostly follow each other. */
    TRY(find_from(self, self->cursor, string.index, &found, error));
    if (!found)
        TRY(find_from(self, start + sizeof(collection_head), string.index, &found, error));
    *is_same &= found;
    return SW_OK;
}

sw_status heap_match(heap *self, sw_type type, sw_string text, bool *is_same, sw_error *error) {
    char wanted[4 * KIB], found[4 * KIB];
    for (size_t done = 0; *is_same && done < text.size;) {
        size_t size = 0;
        for (; done < text.size && size + 2 <= sizeof wanted; done++) {
            bool is_escaped = type == SW_STRING && !text.data[done];
            memcpy(wanted + size, is_escaped ? ESCAPED_NUL : text.data + done, 1U + is_escaped);
            size += 1U + is_escaped;
        }
        *is_same = size <= self->left;
        if (!*is_same)
            break;
        TRY(fetch(self, self->at, found, size, error));
        *is_same = memcmp(wanted, found, size) == 0;
        self->at += size;
        self->left -= size;
    }
    return SW_OK;
}
