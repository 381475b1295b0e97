/* A growing buffer to encode into, and a parser to decode from.
 *
 * Their failures are sticky: after a failed allocation or a read past the end, later calls do
 * nothing. So a whole record is encoded or decoded first, and checked once. */
#ifndef SWI_BYTES_H
#define SWI_BYTES_H

#include <string.h>

#include "base/meter.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "values are stored as they are in memory");
_Static_assert(sizeof(size_t) == sizeof(uint64_t), "sizes in memory and on disk are both 64-bit");

#define SWI_KIB ((size_t)1 << 10)
#define SWI_MIB ((size_t)1 << 20)
#define SWI_VARINT_MAX ((size_t)10)

static inline uint64_t swi_min(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t swi_max(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline uint64_t swi_divide_up(uint64_t a, uint64_t b) {
    return a / b + (a % b != 0);
}

/* The bytes of a variable, as they are in memory. */
#define SWI_BYTES_OF(object) ((sw_string){(const char *)&(object), sizeof(object)})

static inline sw_string swi_string(const char *text) {
    return (sw_string){text, strlen(text)};
}

static inline uint64_t swi_load_u64(const char *data) {
    uint64_t value;
    memcpy(&value, data, sizeof value);
    return value;
}

/* How many leading bytes are the same. */
static inline size_t swi_common_prefix(sw_string a, sw_string b) {
    size_t most = swi_min(a.size, b.size);
    size_t same = 0;
    for (; same + sizeof(uint64_t) <= most; same += sizeof(uint64_t)) {
        uint64_t difference = swi_load_u64(a.data + same) ^ swi_load_u64(b.data + same);
        if (difference)
            return same + (size_t)__builtin_ctzll(difference) / 8;
    }
    while (same < most && a.data[same] == b.data[same])
        same++;
    return same;
}

/* Byte order, as memcmp, with a prefix first. */
static inline int swi_compare(sw_string a, sw_string b) {
    size_t same = swi_common_prefix(a, b);
    if (same < a.size && same < b.size)
        return (uint8_t)a.data[same] - (uint8_t)b.data[same];
    return (a.size > b.size) - (a.size < b.size);
}

static inline bool swi_equal(sw_string a, sw_string b) {
    return a.size == b.size && swi_common_prefix(a, b) == a.size;
}

static inline bool swi_starts_with(sw_string text, sw_string prefix) {
    return text.size >= prefix.size && swi_equal((sw_string){text.data, prefix.size}, prefix);
}

/* All zero is empty. */
typedef struct swi_bytes {
    char *data;
    size_t size, capacity;
    bool failed;
} swi_bytes;

bool swi_bytes_grow(swi_bytes *bytes, size_t extra);
void swi_bytes_free(swi_bytes *bytes);

/* Gives memory back if the capacity is above both `keep` and the size. */
void swi_bytes_trim(swi_bytes *bytes, size_t keep);

static inline bool swi_bytes_reserve(swi_bytes *bytes, size_t extra) {
    return (bytes->data && extra <= bytes->capacity - bytes->size) || swi_bytes_grow(bytes, extra);
}

static inline void swi_bytes_clear(swi_bytes *bytes) {
    bytes->size = 0;
    bytes->failed = false;
}

/* Clears a buffer that is kept for reuse, and frees it if one use has made it large. */
static inline void swi_bytes_reset(swi_bytes *bytes) {
    if (bytes->capacity > 256 * SWI_KIB)
        swi_bytes_free(bytes);
    swi_bytes_clear(bytes);
}

static inline void swi_bytes_swap(swi_bytes *a, swi_bytes *b) {
    swi_bytes old = *a;
    *a = *b;
    *b = old;
}

static inline sw_status swi_bytes_check(const swi_bytes *bytes, sw_error *error) {
    return bytes->failed ? SW_NO_MEMORY(error) : SW_OK;
}

/* Sets the size. The contents are then undefined. */
static inline sw_status swi_bytes_resize(swi_bytes *bytes, size_t size, sw_error *error) {
    swi_bytes_clear(bytes);
    if (!swi_bytes_reserve(bytes, size))
        return SW_NO_MEMORY(error);
    bytes->size = size;
    return SW_OK;
}

static inline sw_string swi_bytes_view(const swi_bytes *bytes) {
    return (sw_string){bytes->data, bytes->size};
}

/* A memcpy that returns the end of the target. Most fields are a few bytes, for which a call would
 * cost more than the copy. Two overlapping moves of n bytes copy any size from n to 2n. */
static inline char *swi_put(char *at, const void *data, size_t size) {
    const char *from = data;
    if (size > 32) {
        memcpy(at, from, size);
    } else if (size >= 16) {
        memcpy(at, from, 16);
        memcpy(at + size - 16, from + size - 16, 16);
    } else if (size >= 8) {
        memcpy(at, from, 8);
        memcpy(at + size - 8, from + size - 8, 8);
    } else if (size >= 4) {
        memcpy(at, from, 4);
        memcpy(at + size - 4, from + size - 4, 4);
    } else if (size > 0) {
        at[0] = from[0];
        at[size / 2] = from[size / 2];
        at[size - 1] = from[size - 1];
    }
    return at + size;
}

static inline char *swi_put_varint(char *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at = (char)value;
    return at + 1;
}

static inline char *swi_put_varints(char *at, int count, const uint64_t *values) {
    for (int i = 0; i < count; i++)
        at = swi_put_varint(at, values[i]);
    return at;
}

/* A blob is a varint length and then the bytes. */
static inline char *swi_put_blob(char *at, sw_string blob) {
    return swi_put(swi_put_varint(at, blob.size), blob.data, blob.size);
}

/* Reserves room for a record of `varints` varints and `size` more bytes, and returns its start, or
 * NULL without memory. The caller fills it with the swi_put functions, and passes its end to
 * swi_end_record. */
static inline char *swi_begin_record(swi_bytes *bytes, size_t varints, size_t size) {
    return swi_bytes_reserve(bytes, varints * SWI_VARINT_MAX + size) ? bytes->data + bytes->size
                                                                     : NULL;
}

static inline void swi_end_record(swi_bytes *bytes, const char *end) {
    bytes->size = (size_t)(end - bytes->data);
}

static inline void swi_add(swi_bytes *bytes, const void *data, size_t size) {
    char *at = size > 0 ? swi_begin_record(bytes, 0, size) : NULL;
    if (at)
        swi_end_record(bytes, swi_put(at, data, size));
}

static inline sw_status swi_bytes_assign(swi_bytes *bytes, sw_string value, sw_error *error) {
    swi_bytes_clear(bytes);
    swi_add(bytes, value.data, value.size);
    return swi_bytes_check(bytes, error);
}

static inline void swi_add_u8(swi_bytes *bytes, unsigned value) {
    uint8_t byte = (uint8_t)value;
    swi_add(bytes, &byte, 1);
}

static inline void swi_add_u64(swi_bytes *bytes, uint64_t value) {
    swi_add(bytes, &value, sizeof value);
}

static inline void swi_add_pointer(swi_bytes *bytes, const void *pointer) {
    swi_add(bytes, &pointer, sizeof pointer);
}

static inline size_t swi_varint_size(uint64_t value) {
    return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

static inline void swi_add_varints(swi_bytes *bytes, int count, const uint64_t *values) {
    char *at = swi_begin_record(bytes, (size_t)count, 0);
    if (at)
        swi_end_record(bytes, swi_put_varints(at, count, values));
}

static inline void swi_add_varint(swi_bytes *bytes, uint64_t value) {
    swi_add_varints(bytes, 1, &value);
}

static inline void swi_add_blob(swi_bytes *bytes, sw_string blob) {
    char *at = swi_begin_record(bytes, 1, blob.size);
    if (at)
        swi_end_record(bytes, swi_put_blob(at, blob));
}

/* A key and a body, as two blobs: the form in which records are sorted, merged and sent. */
static inline void swi_add_record(swi_bytes *bytes, sw_string key, sw_string body) {
    char *at = swi_begin_record(bytes, 2, key.size + body.size);
    if (at)
        swi_end_record(bytes, swi_put_blob(swi_put_blob(at, key), body));
}

typedef struct swi_parser {
    const char *at;
    size_t left;
    bool failed;
} swi_parser;

static inline swi_parser swi_parse(sw_string text) {
    return (swi_parser){text.data ? text.data : "", text.size, false};
}

static inline void swi_reject(swi_parser *parser) {
    parser->failed = true;
    parser->left = 0;
}

static inline sw_string swi_take(swi_parser *parser, uint64_t size) {
    if (size > parser->left) {
        swi_reject(parser);
        size = 0;
    }
    sw_string taken = {parser->at, size};
    parser->at += size;
    parser->left -= size;
    return taken;
}

static inline sw_string swi_take_rest(swi_parser *parser) {
    return swi_take(parser, parser->left);
}

static inline unsigned swi_take_u8(swi_parser *parser) {
    sw_string byte = swi_take(parser, 1);
    return byte.size ? (uint8_t)byte.data[0] : 0;
}

static inline uint64_t swi_take_u64(swi_parser *parser) {
    sw_string taken = swi_take(parser, sizeof(uint64_t));
    return taken.size ? swi_load_u64(taken.data) : 0;
}

static inline uint64_t swi_take_varint(swi_parser *parser) {
    const uint8_t *at = (const uint8_t *)parser->at;
    if (__builtin_expect(parser->left > 0 && at[0] < 0x80, 1)) {
        parser->at++;
        parser->left--;
        return at[0];
    }
    uint64_t value = 0;
    for (size_t i = 0, most = swi_min(parser->left, SWI_VARINT_MAX); i < most; i++) {
        value |= (uint64_t)(at[i] & 0x7f) << (7 * i);
        if (at[i] < (i == SWI_VARINT_MAX - 1 ? 2 : 0x80)) {
            parser->at += i + 1;
            parser->left -= i + 1;
            return value;
        }
    }
    swi_reject(parser);
    return 0;
}

/* A varint that must not exceed `most`. */
static inline uint64_t swi_take_at_most(swi_parser *parser, uint64_t most) {
    uint64_t value = swi_take_varint(parser);
    if (value <= most)
        return value;
    swi_reject(parser);
    return 0;
}

static inline void swi_take_varints(swi_parser *parser, int count, uint64_t *values) {
    for (int i = 0; i < count; i++)
        values[i] = swi_take_varint(parser);
}

static inline sw_string swi_take_blob(swi_parser *parser) {
    return swi_take(parser, swi_take_varint(parser));
}

#endif
