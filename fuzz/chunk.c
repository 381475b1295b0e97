/* Whatever a chunk holds, decoding it ends in a status. Whatever its elements are, encoding them
 * without an error and decoding that gives them back.
 *
 * An input is a type, a codec, the number of rows and of columns, and then the chunk. */
#include "chunk/chunk.h"
#include "fuzz.h"

#define HEAD 4

typedef struct trial {
    swi_chunk_grid grid;
    swi_chunk chunk;
    swi_codecs codecs;
    swi_encoded_chunk encoded;
} trial;

static trial start(const uint8_t head[HEAD]) {
    sw_type type = (sw_type)(SW_BOOL + head[0] % SW_COMPLEX128);
    uint64_t rows = 1 + head[2] % 64U, columns = 1 + head[3] % 64U;
    /* As one chunk of many, which always says how it was encoded. */
    return (trial){
        .grid = {.type = type,
                 .codec = (sw_codec)(1 + head[1] % SW_CODEC_JPEG),
                 .raw_size = UINT64_MAX},
        .chunk = {{NULL, rows * columns * sw_type_size(type)}, type, 2, {rows, columns}}};
}

static void finish(trial *self) {
    swi_codecs_free(&self->codecs);
    swi_bytes_free(&self->encoded.bytes);
}

static sw_string encode(trial *self, const char *raw, double bound) {
    sw_error error;
    sw_type type = self->grid.type;
    sw_compression compression = {self->grid.codec, 1, .shuffle = true, .predict = true};
    sw_view view = {raw, sw_type_size(type), 2, .count = self->chunk.shape};
    sw_engine_put put = {.type = type, .compression = &compression, .view = &view, .error = bound};
    self->chunk.raw.data = raw;
    MUST(swi_encode_chunk(&self->codecs, &put, &self->grid, &self->chunk, &self->encoded, &error));
    return swi_bytes_view(&self->encoded.bytes);
}

struct blob make_seed(size_t index) {
    static const struct {
        sw_type type;
        sw_codec codec;
        uint8_t rows, columns;
        double bound;
    } seeds[] = {{SW_UINT8, SW_CODEC_ZSTD, 40, 40, 0},      {SW_INT16, SW_CODEC_LZ4, 64, 4, 0},
                 {SW_UINT64, SW_CODEC_ZLIB, 10, 10, 0},     {SW_FLOAT16, SW_CODEC_LZ4, 20, 20, 0.1},
                 {SW_FLOAT32, SW_CODEC_ZSTD, 30, 30, 1e-3}, {SW_COMPLEX128, SW_CODEC_LZ4, 9, 9, 1},
                 {SW_UINT8, SW_CODEC_JPEG, 24, 17, 0}};
    static char raw[4096];
    struct blob seed = {0};
    if (index >= LENGTH(seeds))
        return seed;
    uint8_t head[HEAD] = {(uint8_t)(seeds[index].type - SW_BOOL), (uint8_t)(seeds[index].codec - 1),
                          (uint8_t)(seeds[index].rows - 1), (uint8_t)(seeds[index].columns - 1)};
    trial self = start(head);
    size_t width = sw_type_size(self.grid.type);
    for (size_t i = 0; i < sizeof raw; i++)
        raw[i] =
            (char)(width > 1 && i % width == width - 1 ? (i % 97 ? 0x40 : 0x7f) : i / width / 3);
    sw_string stored = encode(&self, raw, seeds[index].bound);
    resize_blob(&seed, HEAD + stored.size);
    memcpy(mempcpy(seed.data, head, HEAD), stored.data, stored.size);
    finish(&self);
    return seed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size <= HEAD)
        return 0;
    sw_error error;
    trial self = start(data);
    size_t raw_size = self.chunk.raw.size;
    char *raw = malloc(raw_size), *again = malloc(raw_size);
    REQUIRE(raw && again);
    sw_string stored = {(const char *)data + HEAD, size - HEAD};
    if (swi_decode_chunk(&self.codecs, &self.grid, stored, raw, raw_size, &error) == SW_OK &&
        self.grid.codec != SW_CODEC_JPEG) {
        stored = encode(&self, raw, 0);
        MUST(swi_decode_chunk(&self.codecs, &self.grid, stored, again, raw_size, &error));
        REQUIRE(memcmp(raw, again, raw_size) == 0);
    }
    free(raw);
    free(again);
    finish(&self);
    return 0;
}
