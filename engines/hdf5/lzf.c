#include "lzf.h"

/* A byte below 32 starts that many literal bytes and one more. Any other starts a copy of earlier
 * output: its top 3 bits, and if those are 7 the next byte too, are the length less 2; its low 5
 * bits and the byte after are the distance less 1. Without `out` this only measures. 0 is damage.
 */
static size_t decode(const uint8_t *in, size_t size, uint8_t *out) {
    size_t done = 0;
    for (const uint8_t *end = in + size; in < end;) {
        size_t head = *in++, left = (size_t)(end - in);
        if (head < 32) {
            if (head >= left)
                return 0;
            if (out)
                memcpy(out + done, in, head + 1);
            in += head + 1;
            done += head + 1;
            continue;
        }
        size_t length = head >> 5;
        if (left < 1U + (length == 7))
            return 0;
        length += 2 + (length == 7 ? *in++ : 0U);
        size_t distance = (head & 31) * 256 + *in++ + 1;
        if (distance > done)
            return 0;
        for (size_t i = 0; out && i < length; i++)
            out[done + i] = out[done + i - distance];
        done += length;
    }
    return done;
}

/* h5py's third number is the size of a chunk, and HDF5 trusts a filter to give no less. */
static size_t filter(unsigned flags, size_t count, const unsigned *numbers, size_t size,
                     size_t *capacity, void **data) {
    size_t decoded = flags & H5Z_FLAG_REVERSE ? decode(*data, size, NULL) : 0;
    bool is_whole = decoded > 0 && (count < 3 || decoded >= numbers[2]);
    void *out = is_whole ? H5allocate_memory(decoded, false) : NULL;
    if (!out)
        return 0;
    decode(*data, size, out);
    (void)H5free_memory(*data);
    *data = out;
    return *capacity = decoded;
}

sw_status lzf_register(sw_error *error) {
    static const H5Z_class2_t lzf = {.version = H5Z_CLASS_T_VERS,
                                     .id = LZF_FILTER,
                                     .decoder_present = 1,
                                     .name = "lzf",
                                     .filter = filter};
    CHECK(H5Zregister(&lzf), "register a filter");
    return SW_OK;
}
