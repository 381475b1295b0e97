/* Moving the elements of a dataset (values.h), in pieces of bounded size. */
#include "names.h"
#include "texts.h"
#include "values.h"

#define DIRECT_READ_BYTES (16 * MIB)
#define TEXTS_PER_READ 256

/* HDF5 spends some KiB on each chunk that one call touches, however small the chunks are. */
#define CHUNKS_PER_CALL 1024

/* A piece on its way between the dataset and dense memory, and the part of it that is at hand. */
typedef struct transfer {
    const values *stored;
    hid_t memory;
    const void *source; /* NULL in a read */
    void *target;
    hsize_t start[SW_MAX_DIMS], step[SW_MAX_DIMS], count[SW_MAX_DIMS];
    hsize_t in_memory[SW_MAX_DIMS];
} transfer;

/* If the part touches too many chunks, the axis along which it touches most; or else -1. */
static int axis_to_cut(const transfer *self) {
    const uint64_t *chunk = self->stored->chunk;
    uint64_t touched[SW_MAX_DIMS] = {0};
    int longest = 0;
    if (!chunk[0])
        return -1;
    for (int axis = 0; axis < self->stored->ndim; axis++) {
        uint64_t reach =
            self->start[axis] % chunk[axis] + (self->count[axis] - 1) * self->step[axis];
        touched[axis] = least(self->count[axis], reach / chunk[axis] + 1);
        if (touched[axis] > touched[longest])
            longest = axis;
    }
    return count_elements(self->stored->ndim, touched) > CHUNKS_PER_CALL ? longest : -1;
}

static sw_status move_at_once(const transfer *self, sw_error *error) {
    const values *stored = self->stored;
    hid_t type = stored->element.id;
    if (stored->ndim > 0)
        CHECK(H5Sselect_hyperslab(stored->space, H5S_SELECT_SET, self->start, self->step,
                                  self->count, NULL),
              "select a block");
    if (self->source)
        CHECK(H5Dwrite(stored->id, type, self->memory, stored->space, H5P_DEFAULT, self->source),
              "write a block");
    else
        CHECK(H5Dread(stored->id, type, self->memory, stored->space, H5P_DEFAULT, self->target),
              "read a block");
    return SW_OK;
}

static sw_status move_part(const transfer *self, sw_error *error) {
    int axis = axis_to_cut(self);
    if (axis < 0)
        return move_at_once(self, error);
    transfer half = *self;
    half.count[axis] /= 2;
    for (int i = 0; i < 2; i++) {
        CHECK(H5Sselect_hyperslab(half.memory, H5S_SELECT_SET, half.in_memory, NULL, half.count,
                                  NULL),
              "select a block");
        TRY(move_part(&half, error));
        half.start[axis] += half.count[axis] * half.step[axis];
        half.in_memory[axis] += half.count[axis];
        half.count[axis] = self->count[axis] - half.count[axis];
    }
    return SW_OK;
}

/* Moves the elements origin + (piece->start + i) * stride of the dataset. */
static sw_status move_piece(transfer *self, const uint64_t *origin, const uint64_t *stride,
                            const box *piece, sw_error *error) {
    for (int axis = 0; axis < self->stored->ndim; axis++) {
        uint64_t distance = stride ? stride[axis] : 1;
        self->step[axis] = piece->count[axis] > 1 ? distance : 1;
        self->start[axis] = origin[axis] + piece->start[axis] * distance;
        self->count[axis] = piece->count[axis];
    }
    SCOPED_ID memory = make_space(self->stored->ndim, piece->count);
    CHECK(self->memory = memory, "select a block");
    return move_part(self, error);
}

static sw_status write_piece(const values *self, const uint64_t *origin, const box *piece,
                             const void *data, sw_error *error) {
    return move_piece(&(transfer){.stored = self, .source = data}, origin, NULL, piece, error);
}

static sw_status read_piece(const values *self, const uint64_t *origin, const uint64_t *stride,
                            const box *piece, void *data, sw_error *error) {
    return move_piece(&(transfer){.stored = self, .target = data}, origin, stride, piece, error);
}

sw_status values_read_box(const values *self, const uint64_t *origin, const box *piece, void *data,
                          sw_error *error) {
    memset(data, 0, count_elements(self->ndim, piece->count) * self->element.size);
    return read_piece(self, origin, NULL, piece, data, error);
}

sw_status values_write(const values *self, const box *place, uint64_t first, uint64_t count,
                       const void *data, sw_error *error) {
    SCOPED(buffer_free) buffer packed = {0};
    if (holds_text(self->element.type)) {
        TRY(texts_pack(&self->element, data, count, &packed, error));
        data = packed.data;
    }
    for (uint64_t done = 0; done < count;) {
        box piece;
        const char *from = (const char *)data + done * self->element.size;
        done += next_piece(self->ndim, place->count, first + done, count - done, &piece);
        TRY(write_piece(self, place->start, &piece, from, error));
    }
    return SW_OK;
}

static uint64_t elements_per_read(const values *self) {
    uint64_t fitting = greatest(MIB / self->element.size, 1);
    return holds_text(self->element.type) ? least(fitting, TEXTS_PER_READ) : fitting;
}

sw_status values_copy(const values *self, const box *place, const values *target, sw_error *error) {
    static const uint64_t origin[SW_MAX_DIMS];
#if !H5_VERSION_GE(1, 10, 6)
    /* Until one chunk has left the cache, HDF5 would read fill values for all chunks. */
    CHECK(H5Dflush(self->id), "write a dataset");
#endif
    SCOPED(texts_free) texts held = {0};
    for (uint64_t done = 0, total = count_elements(self->ndim, place->count); done < total;) {
        box piece;
        done += next_piece(self->ndim, place->count, done, elements_per_read(self), &piece);
        TRY(texts_prepare(&held, &self->element, count_elements(self->ndim, piece.count), error));
        TRY(read_piece(self, place->start, NULL, &piece, held.raw.data, error));
        TRY(write_piece(target, origin, &piece, held.raw.data, error));
    }
    return SW_OK;
}

char *target_of(int ndim, const sw_region *region, uint64_t index) {
    char *target = region->target;
    for (int axis = ndim - 1; axis >= 0; axis--) {
        target += index % region->count[axis] * region->target_strides[axis];
        index /= region->count[axis];
    }
    return target;
}

static sw_status deliver_texts(texts *held, int ndim, const sw_region *region, uint64_t first,
                               sw_error *error) {
    const sw_type_info *type = sw_type_describe(held->element->type);
    TRY(texts_unpack(held, error));
    if (!held->is_utf8)
        return FAIL(error, SW_E_UNSUPPORTED, "a string is not UTF-8");
    for (size_t i = 0; i < held->count; i++) {
        const char *element = held->unpacked.data + i * type->size;
        char *target = target_of(ndim, region, first + i);
        if (!region->text)
            memcpy(target, element, type->size);
        for (size_t k = 0; k < type->parts->string_count; k++) {
            sw_string *from = sw_string_at(type, element, k), *to = sw_string_at(type, target, k);
            if (!region->text)
                to->data = NULL;
            else if (to->size == from->size && from->size > 0)
                memcpy((char *)to->data, from->data, from->size);
        }
    }
    return SW_OK;
}

sw_status values_check_utf8(const values *self, const box *place, bool *is_utf8, sw_error *error) {
    SCOPED(texts_free) texts held = {0};
    uint64_t total = count_elements(self->ndim, place->count);
    for (uint64_t done = 0, count; done < total && *is_utf8; done += count) {
        box piece;
        count = next_piece(self->ndim, place->count, done, elements_per_read(self), &piece);
        TRY(texts_prepare(&held, &self->element, count, error));
        TRY(read_piece(self, place->start, NULL, &piece, held.raw.data, error));
        TRY(texts_unpack(&held, error));
        *is_utf8 = held.is_utf8;
    }
    return SW_OK;
}

/* The piece has a dimension: a scalar is read directly. */
static void deliver_numbers(const texts *held, int ndim, const sw_region *region, uint64_t first,
                            const box *piece) {
    size_t width = held->element->size;
    uint64_t row = piece->count[ndim - 1];
    uint64_t stride = region->target_strides[ndim - 1];
    uint64_t run = stride == width ? row : 1;
    for (size_t i = 0; i < held->count; i += run)
        memcpy(target_of(ndim, region, first + i), held->raw.data + i * width, run * width);
}

bool has_dense_target(const values *self, const sw_region *region) {
    uint64_t dense = self->element.size;
    for (int axis = self->ndim - 1; axis >= 0; dense *= region->count[axis--])
        if (region->count[axis] > 1 && region->target_strides[axis] != dense)
            return false;
    return true;
}

sw_status values_read(const values *self, const uint64_t *origin, const sw_region *region,
                      sw_error *error) {
    int ndim = self->ndim;
    uint64_t start[SW_MAX_DIMS];
    for (int axis = 0; axis < ndim; axis++)
        start[axis] = origin[axis] + region->start[axis];
    bool is_direct = self->element.form == FORM_NUMBER && has_dense_target(self, region);
    uint64_t most = is_direct ? DIRECT_READ_BYTES / self->element.size : elements_per_read(self);
    SCOPED(texts_free) texts held = {0};
    for (uint64_t done = 0, count, total = count_elements(ndim, region->count); done < total;
         done += count) {
        box piece;
        count = next_piece(ndim, region->count, done, most, &piece);
        /* HDF5 skips what was never written if the dataset has no fill value. */
        char *data = region->target + done * self->element.size;
        if (is_direct) {
            memset(data, 0, count * self->element.size);
            TRY(read_piece(self, start, region->stride, &piece, data, error));
            continue;
        }
        TRY(texts_prepare(&held, &self->element, count, error));
        TRY(read_piece(self, start, region->stride, &piece, held.raw.data, error));
        if (self->element.form == FORM_NUMBER)
            deliver_numbers(&held, ndim, region, done, &piece);
        else
            TRY(deliver_texts(&held, ndim, region, done, error));
    }
    return SW_OK;
}
