/* Whatever a dataset's files hold, reading it, salvaging it and appending to it end in a status.
 *
 * An input is a row of files, each as MARK, its name, a NUL and its bytes. */
#include "explore.h"
#include "fuzz.h"
#include "play.h"

#define MARK "\nFILE:"
#define MARK_SIZE (sizeof MARK - 1)

static void prepare(void) {
    static bool prepared;
    if (!prepared) {
        enter_workroom();
        REQUIRE(atexit(leave_workroom) == 0);
    }
    prepared = true;
}

static bool is_plain_name(const char *name, size_t length) {
    return length > 0 && length < FILE_NAME_SIZE && name[0] != '.' && !memchr(name, '/', length);
}

static void unpack(const char *data, size_t size) {
    struct snapshot files = {0};
    const char *end = data + size;
    const char *next = memmem(data, size, MARK, MARK_SIZE);
    while (next && files.count < MOST_FILES) {
        const char *name = next + MARK_SIZE;
        next = memmem(name, (size_t)(end - name), MARK, MARK_SIZE);
        size_t room = (size_t)((next ? next : end) - name);
        size_t length = strnlen(name, room);
        if (length == room || !is_plain_name(name, length))
            continue;
        memcpy(files.names[files.count], name, length);
        files.files[files.count++] =
            (struct blob){.data = (char *)name + length + 1, .size = room - length - 1};
    }
    restore_snapshot(&files);
}

static void add(struct blob *packed, const void *data, size_t size) {
    resize_blob(packed, packed->size + size);
    memcpy(packed->data + packed->size - size, data, size);
}

static struct blob pack(void) {
    struct snapshot files;
    struct blob packed = {0};
    take_snapshot(&files);
    for (size_t i = 0; i < files.count; i++) {
        add(&packed, MARK, MARK_SIZE);
        add(&packed, files.names[i], strlen(files.names[i]) + 1);
        add(&packed, files.files[i].data, files.files[i].size);
    }
    free_snapshot(&files);
    return packed;
}

/* What the story lacks: fill values, gaps, other types, trees of blocks and paged tables. */
static void write_oddities(sw_type type, uint64_t blocks, int names) {
    static const char zeros[64];
    static const sw_string strings[] = {{"one", 3}, {"", 0}};
    const void *data = type >= SW_STRING ? (const void *)strings : zeros;
    uint64_t shape[] = {3 * blocks};
    sw_attribute labels = {"labels", SW_STRING, 1, (uint64_t[]){2}, strings, sizeof strings};
    sw_definition definition = {SW_SIZED(sw_definition),
                                .name = "odd",
                                .type = type,
                                .ndim = 1,
                                .shape = shape,
                                .fill = data,
                                .fill_size = sw_type_size(type),
                                .attributes = &labels,
                                .attribute_count = 1};
    sw_writer *writer;
    sw_error error;
    MUST(sw_writer_open(DATASET, SW_REPLACE, NULL, &writer, &error));
    MUST(sw_begin_step(writer, &error));
    for (uint64_t start = 0; start < shape[0]; start += 3) {
        sw_block block = {SW_SIZED(sw_block), .ndim = 1, .start = &start, .count = (uint64_t[]){2}};
        MUST(sw_write(writer, &definition, &block, data, 2 * sw_type_size(type), &error));
    }
    for (int i = 0; i < names; i++) {
        char name[64];
        print_to(name, sizeof name, "%040" PRIx64, mix((uint64_t)i, 0));
        sw_definition scalar = {SW_SIZED(sw_definition), .name = name, .type = type};
        MUST(sw_write(writer, &scalar, NULL, data, sw_type_size(type), &error));
    }
    MUST(sw_end_step(writer, &error));
    MUST(sw_writer_close(writer, &error));
}

/* An image in tiles, whose bytes also make floats that are smooth enough to round. */
static void write_tiles(sw_type type, const char *compression) {
    static uint8_t bytes[24 * 32 * 4];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(i % 4 == 3 ? 0x40 : i / 16 + i % 4);
    uint64_t shape[] = {24, sizeof bytes / 24 / sw_type_size(type)};
    sw_definition definition = {
        SW_SIZED(sw_definition), .name = "tiles",           .type = type, .ndim = 2,
        .shape = shape,          .compression = compression};
    sw_writer *writer;
    sw_error error;
    MUST(sw_writer_open(DATASET, SW_REPLACE, NULL, &writer, &error));
    MUST(sw_begin_step(writer, &error));
    MUST(sw_write(writer, &definition, NULL, bytes, sizeof bytes, &error));
    MUST(sw_end_step(writer, &error));
    MUST(sw_writer_close(writer, &error));
}

static void write_named(const char *name, const char *compression) {
    static const sw_string zeros[64];
    sw_type type;
    sw_writer *writer;
    sw_error error;
    MUST(sw_type_named(name, &type, &error));
    size_t size = sw_type_size(type);
    sw_attribute first = {"first", type, .data = zeros, .size = size};
    sw_definition definition = {SW_SIZED(sw_definition),
                                .name = "named",
                                .type = type,
                                .ndim = 1,
                                .shape = (uint64_t[]){12},
                                .attributes = &first,
                                .attribute_count = 1,
                                .compression = compression};
    if (!strstr(name, "string")) {
        definition.fill = zeros;
        definition.fill_size = size;
    }
    MUST(sw_writer_open(DATASET, SW_REPLACE, NULL, &writer, &error));
    MUST(sw_begin_step(writer, &error));
    for (uint64_t start = 0; start < 12; start += 6) {
        sw_block block = {SW_SIZED(sw_block), .ndim = 1, .start = &start, .count = (uint64_t[]){6}};
        MUST(sw_write(writer, &definition, &block, zeros, 6 * size, &error));
    }
    MUST(sw_end_step(writer, &error));
    MUST(sw_writer_close(writer, &error));
}

struct blob make_seed(size_t index) {
    static const struct scene scenes[] = {{.acts = "."},
                                          {.acts = "...", .joins = true},
                                          {.acts = ".y.!"},
                                          {.acts = ".x."},
                                          {.acts = ".y.!", .segment_kib = 4},
                                          {.acts = "p....", .segment_kib = 4, .retains = true}};
    static const struct {
        sw_type type;
        int blocks, names;
    } oddities[] = {{SW_BOOL, 2, 0},  {SW_FLOAT16, 3, 1}, {SW_COMPLEX64, 1, 2},
                    {SW_BYTES, 4, 1}, {SW_INT8, 300, 0},  {SW_FLOAT32, 1, 250}};
    static const struct {
        sw_type type;
        const char *compression;
    } tiled[] = {{SW_UINT16, "{\"codec\": \"lz4\", \"chunk_size\": 1024}"},
                 {SW_FLOAT32, "{\"codec\": \"zstd\", \"chunk_size\": 1024, \"error\": 0.01}"},
                 {SW_UINT8, "{\"codec\": \"jpeg\", \"chunk_size\": 2048}"}};
    static const char *const named[] = {
        "sequence<int16[2]>", "{t: datetime64[10ms], e: enum<int8>{a: -1}, x: float80[2] @ 16; 56}",
        "{a: {\"b c\": string, d: ucs4(2)}[2], e: bfloat16; 56}"};
    prepare();
    remove_dataset();
    size_t untiled = LENGTH(scenes) + LENGTH(oddities), unnamed = untiled + LENGTH(tiled);
    if (index >= unnamed + LENGTH(named))
        return (struct blob){0};
    if (index >= unnamed) {
        write_named(named[index - unnamed], index % 2 ? "lz4" : NULL);
    } else if (index >= untiled) {
        write_tiles(tiled[index - untiled].type, tiled[index - untiled].compression);
    } else if (index < LENGTH(scenes)) {
        play(&(struct player){.history = NO_HISTORY}, &scenes[index]);
    } else {
        index -= LENGTH(scenes);
        write_oddities(oddities[index].type, (uint64_t)oddities[index].blocks,
                       oddities[index].names);
    }
    return pack();
}

static void append(const char *params) {
    sw_writer *writer;
    sw_options options = {SW_SIZED(sw_options), .params = params};
    sw_definition definition = {SW_SIZED(sw_definition), .name = "more", .type = SW_UINT8};
    sw_definition joined = {SW_SIZED(sw_definition), .name = "joined", .type = SW_UINT8,
                            .layout = SW_JOINED,     .ndim = 1,        .shape = (uint64_t[]){0}};
    sw_block row = {SW_SIZED(sw_block), .ndim = 1, .count = (uint64_t[]){1}};
    if (sw_writer_open(DATASET, SW_APPEND, &options, &writer, NULL) != SW_OK)
        return;
    (void)sw_begin_step(writer, NULL);
    (void)sw_write(writer, &definition, NULL, "x", 1, NULL);
    (void)sw_write(writer, &joined, &row, "x", 1, NULL);
    (void)sw_end_step(writer, NULL);
    (void)sw_writer_close(writer, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const appends[] = {"{\"sync\": \"none\"}",
                                          "{\"sync\": \"none\", \"restart_at\": 1}",
                                          "{\"max_shard_size\": 4096, \"retain_steps\": 1}"};
    prepare();
    if (size == 0)
        return 0;
    unpack((const char *)data, size);
    /* One way for each input, which keeps a try short. */
    if (size % 4 == 0)
        append(appends[size / 4 % LENGTH(appends)]);
    explore(size % 4 == 1);
    return 0;
}
