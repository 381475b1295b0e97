/* A growing buffer to encode into, and a parser to decode from.
 *
 * Both fail stickily: after a failed allocation or a read past the end, later calls do nothing, so
 * a whole record is encoded or decoded first and checked once. */
#ifndef SWI_BYTES_H
#define SWI_BYTES_H

#include <string.h>

#include "base/error.h"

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

static inline sw_string swi_string(const char *text) {
    return (sw_string){text, strlen(text)};
}

/* Byte order, as memcmp, with a prefix first. */
static inline int swi_compare(sw_string a, sw_string b) {
    size_t common = swi_min(a.size, b.size);
    int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool swi_equal(sw_string a, sw_string b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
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

/* Clears a buffer that is kept for reuse, and lets go of it if one large use has swollen it. */
static inline void swi_bytes_reset(swi_bytes *bytes) {
    if (bytes->capacity > 256 * SWI_KIB)
        swi_bytes_free(bytes);
    swi_bytes_clear(bytes);
}

static inline void swi_bytes_swap(swi_bytes *a, swi_bytes *b) {
    swi_bytes held = *a;
    *a = *b;
    *b = held;
}

static inline sw_status swi_bytes_check(const swi_bytes *bytes, sw_error *error) {
    return bytes->failed ? SW_NO_MEMORY(error) : SW_OK;
}

/* Makes the size `size`, with undefined contents. */
static inline sw_status swi_bytes_allot(swi_bytes *bytes, size_t size, sw_error *error) {
    swi_bytes_clear(bytes);
    if (!swi_bytes_reserve(bytes, size))
        return SW_NO_MEMORY(error);
    bytes->size = size;
    return SW_OK;
}

static inline sw_string swi_bytes_view(const swi_bytes *bytes) {
    return (sw_string){bytes->data, bytes->size};
}

static inline void swi_add(swi_bytes *bytes, const void *data, size_t size) {
    if (size > 0 && swi_bytes_reserve(bytes, size)) {
        memcpy(bytes->data + bytes->size, data, size);
        bytes->size += size;
    }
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

static inline size_t swi_varint_size(uint64_t value) {
    return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

static inline size_t swi_encode_varint(char *target, uint64_t value) {
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        target[size++] = (char)(value | 0x80);
    target[size] = (char)value;
    return size + 1;
}

static inline void swi_add_varint(swi_bytes *bytes, uint64_t value) {
    if (swi_bytes_reserve(bytes, SWI_VARINT_MAX))
        bytes->size += swi_encode_varint(bytes->data + bytes->size, value);
}

static inline void swi_add_varints(swi_bytes *bytes, int count, const uint64_t *values) {
    for (int i = 0; i < count; i++)
        swi_add_varint(bytes, values[i]);
}

/* A blob is a varint length and then the bytes. */
static inline void swi_add_blob(swi_bytes *bytes, sw_string blob) {
    swi_add_varint(bytes, blob.size);
    swi_add(bytes, blob.data, blob.size);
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

static inline uint64_t swi_load_u64(const char *data) {
    uint64_t value;
    memcpy(&value, data, sizeof value);
    return value;
}

static inline uint64_t swi_take_u64(swi_parser *parser) {
    sw_string taken = swi_take(parser, sizeof(uint64_t));
    return taken.size ? swi_load_u64(taken.data) : 0;
}

uint64_t swi_take_long_varint(swi_parser *parser);

static inline uint64_t swi_take_varint(swi_parser *parser) {
    if (parser->left == 0 || (uint8_t)parser->at[0] >= 0x80)
        return swi_take_long_varint(parser);
    parser->left--;
    return (uint8_t)*parser->at++;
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
