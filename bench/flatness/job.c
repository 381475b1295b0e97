/* The C jobs of bench/flat.
 *
 *     flat_job JOB FOLDER COUNT SIZE PARAMS
 *
 * The dataset is FOLDER/data.sw. Every block starts with the number of its item, as 8 bytes, so
 * that a reader can tell that it is in its place.
 */
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <stepwell_mpi.h>

#include "probe.h"

#define REUSED 4
#define IDLE 100000
#define SLOW_READER_MICROSECONDS 50

typedef struct job {
    char dataset[PATH_MAX];
    MPI_Comm comm;
    uint64_t count, size, rank, ranks;
    sw_options options;
    char *data;
    size_t data_size;
    probe probe;
} job;

static sw_error error;

static void check(sw_status status) {
    if (status != SW_OK)
        die(error.message);
}

static sw_writer *open_writer(const job *self, const char *path) {
    sw_writer *writer;
    check(sw_writer_open_mpi(self->comm, path, SW_REPLACE, &self->options, &writer, &error));
    return writer;
}

static const void *stamped(job *self, uint64_t item) {
    return memcpy(self->data, &item, sizeof item);
}

/* Writes rows of an image under a name of its own. The names do not come in sorted order. */
static void write_image(job *self, sw_writer *writer, uint64_t item, uint64_t top, uint64_t rows) {
    char name[48];
    (void)snprintf(name, sizeof name, "%08" PRIx32 "_slide_%" PRIu64 ".png",
                   (uint32_t)item * 2654435761U, item);
    sw_definition image = {SW_SIZED(sw_definition), .name = name, .type = SW_UINT8, .ndim = 3,
                           .shape = (uint64_t[]){self->size, self->size, 3}};
    sw_block block = {SW_SIZED(sw_block), .ndim = 3, .start = (uint64_t[]){top, 0, 0},
                      .count = (uint64_t[]){rows, self->size, 3}};
    check(sw_write(writer, &image, &block, stamped(self, item), rows * self->size * 3, &error));
}

/* An image of SIZE x SIZE x 3 in each step, its rows split over the ranks. */
static void images(job *self, sw_writer *writer) {
    uint64_t top, rows;
    check(sw_split(self->size, self->ranks, self->rank, &top, &rows, &error));
    for (uint64_t item = 0; item < self->count; item++) {
        check(sw_begin_step(writer, &error));
        write_image(self, writer, item, top, rows);
        check(sw_end_step(writer, &error));
        probe_tick(&self->probe);
    }
}

/* One step, in which each rank writes COUNT images. */
static void names(job *self, sw_writer *writer) {
    check(sw_begin_step(writer, &error));
    for (uint64_t item = 0; item < self->count; item++) {
        write_image(self, writer, item * self->ranks + self->rank, 0, self->size);
        probe_tick(&self->probe);
    }
    check(sw_end_step(writer, &error));
}

/* A variable with an attribute, and `rows` rows of SIZE bytes for each rank. */
static sw_variable define(const job *self, sw_writer *writer, int number, uint64_t rows) {
    char name[32];
    (void)snprintf(name, sizeof name, "field_%d", number);
    sw_attribute units = {"units", SW_STRING, .data = &(sw_string){"K", 1}, sizeof(sw_string)};
    sw_definition field = {SW_SIZED(sw_definition),
                           .name = name,
                           .type = SW_UINT8,
                           .ndim = 2,
                           .shape = (uint64_t[]){rows * self->ranks, self->size},
                           .attributes = &units,
                           .attribute_count = 1};
    sw_variable variable;
    check(sw_define(writer, &field, &variable, &error));
    return variable;
}

static sw_status put_row(job *self, sw_writer *writer, sw_variable variable, uint64_t row,
                         uint64_t item) {
    sw_block block = {SW_SIZED(sw_block), .ndim = 2,
                      .start = (uint64_t[]){row * self->ranks + self->rank, 0},
                      .count = (uint64_t[]){1, self->size}};
    return sw_put(writer, variable, &block, SW_UINT8, stamped(self, item), self->size, &error);
}

static void define_fields(const job *self, sw_writer *writer, sw_variable *fields, int count) {
    for (int i = 0; i < count; i++)
        fields[i] = define(self, writer, i, 1);
}

static void step_of(job *self, sw_writer *writer, const sw_variable *fields, int count) {
    check(sw_begin_step(writer, &error));
    for (int i = 0; i < count; i++)
        check(put_row(self, writer, fields[i], 0, sw_writer_describe(writer)->step));
    check(sw_end_step(writer, &error));
}

/* The same few variables in each step. */
static void reused(job *self, sw_writer *writer) {
    sw_variable fields[REUSED];
    define_fields(self, writer, fields, REUSED);
    for (uint64_t item = 0; item < self->count; item++) {
        step_of(self, writer, fields, REUSED);
        probe_tick(&self->probe);
    }
}

/* Two writers take turns, so that both meet the same noise. The one that makes the odd items also
 * has IDLE variables, which it wrote once and then left defined. */
static void idle(job *self, sw_writer *crowded) {
    char path[PATH_MAX + 8];
    (void)snprintf(path, sizeof path, "%s.bare", self->dataset);
    sw_writer *bare = open_writer(self, path);
    static sw_variable few[REUSED], many[REUSED + IDLE];
    define_fields(self, bare, few, REUSED);
    define_fields(self, crowded, many, REUSED + IDLE);
    step_of(self, crowded, many, REUSED + IDLE);
    probe_sample(&self->probe);
    for (uint64_t item = 0; item < self->count; item++) {
        step_of(self, item % 2 ? crowded : bare, item % 2 ? many : few, REUSED);
        probe_tick(&self->probe);
    }
    check(sw_writer_close(bare, &error));
}

/* One step, in which each rank makes COUNT puts of SIZE bytes. */
static void bulk(job *self, sw_writer *writer) {
    sw_variable field = define(self, writer, 0, self->count);
    check(sw_begin_step(writer, &error));
    for (uint64_t row = 0; row < self->count; row++) {
        check(put_row(self, writer, field, row, row * self->ranks + self->rank));
        probe_tick(&self->probe);
    }
    check(sw_end_step(writer, &error));
}

/* Leaves the whole buffer resident, which is the worst start for the next step. */
static void fill_buffer(job *self, sw_writer *writer) {
    sw_definition filler = {SW_SIZED(sw_definition), .name = "filler", .type = SW_UINT8,
                            .layout = SW_LOCAL, .ndim = 1};
    sw_block block = {SW_SIZED(sw_block), .ndim = 1, .count = (uint64_t[]){self->data_size}};
    sw_status status = sw_begin_step(writer, &error);
    for (uint64_t i = 0; i < self->count && status == SW_OK; i++)
        status = sw_write(writer, &filler, &block, self->data, self->data_size, &error);
    check(status == SW_E_FULL ? sw_end_step(writer, &error) : status);
}

/* Three small steps, a full one, and one that takes puts until one is refused. Rank 0 prints why.
 */
static void overflow(job *self, sw_writer *writer) {
    sw_variable small = define(self, writer, 1, 1), large = define(self, writer, 0, self->count);
    for (int step = 0; step < 3; step++)
        step_of(self, writer, &small, 1);
    fill_buffer(self, writer);
    check(sw_begin_step(writer, &error));
    for (uint64_t row = 0; row < self->count; row++) {
        sw_status status = put_row(self, writer, large, row, row * self->ranks + self->rank);
        if (status == SW_E_FULL && self->rank == 0)
            puts(error.message);
        if (status == SW_E_FULL)
            break;
        check(status);
        probe_tick(&self->probe);
    }
    check(sw_end_step(writer, &error));
}

static void read_variable(job *self, sw_reader *reader, uint64_t step, uint64_t index) {
    sw_array *array;
    check(sw_array_open_at(reader, step, index, &array, &error));
    check(sw_get(array, NULL, SW_UINT8, self->data, self->data_size, &error));
    sw_array_close(array);
    if (memcmp(self->data, &step, sizeof step) != 0)
        die("a step holds another's data");
}

/* Reads every variable of every step that `images` or `reused` wrote. */
static void walk(job *self) {
    sw_reader *reader;
    check(sw_reader_open(self->dataset, NULL, &reader, &error));
    if (sw_step_count(reader) != self->count)
        die("steps are missing");
    for (uint64_t step = 0; step < self->count; step++) {
        uint64_t variables;
        check(sw_variable_count(reader, step, &variables, &error));
        if (variables == 0)
            die("a step is empty");
        for (uint64_t index = 0; index < variables; index++)
            read_variable(self, reader, step, index);
        probe_tick(&self->probe);
    }
    sw_reader_close(reader);
}

/* Reads the steps of `reused` more slowly than they come, and prints how many it missed. */
static void follow_slowly(job *self) {
    sw_reader *reader;
    uint64_t missed = 0;
    check(sw_reader_open_mpi(self->comm, self->dataset, &self->options, &reader, &error));
    for (uint64_t step = 0; step < self->count; step++) {
        sw_status status = sw_wait_step(reader, step, INFINITY, &error);
        missed += status == SW_E_NO_STEP;
        if (status != SW_E_NO_STEP) {
            check(status);
            for (uint64_t index = 0; index < REUSED; index++)
                read_variable(self, reader, step, index);
            usleep(SLOW_READER_MICROSECONDS);
        }
        probe_tick(&self->probe);
    }
    sw_reader_close(reader);
    printf("%" PRIu64 "\n", missed);
}

/* The last rank reads what the others write. */
static void stream(job *self) {
    bool reads = self->rank == --self->ranks;
    MPI_Comm_split(MPI_COMM_WORLD, reads, 0, &self->comm);
    self->probe.dataset = NULL;
    if (reads) {
        follow_slowly(self);
        return;
    }
    sw_writer *writer = open_writer(self, self->dataset);
    reused(self, writer);
    check(sw_writer_close(writer, &error));
}

static void run(job *self, const char *name) {
    static const struct {
        const char *name;
        void (*write)(job *, sw_writer *);
    } writers[] = {{"images", images}, {"names", names}, {"reused", reused},
                   {"idle", idle},     {"bulk", bulk},   {"overflow", overflow}};
    for (size_t i = 0; i < sizeof writers / sizeof *writers; i++) {
        if (strcmp(name, writers[i].name) != 0)
            continue;
        sw_writer *writer = open_writer(self, self->dataset);
        probe_sample(&self->probe);
        writers[i].write(self, writer);
        check(sw_writer_close(writer, &error));
        return;
    }
    if (strcmp(name, "walk") == 0)
        walk(self);
    else if (strcmp(name, "stream") == 0)
        stream(self);
    else
        die("no such job");
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc != 6)
        die("usage: flat_job JOB FOLDER COUNT SIZE PARAMS");
    job self = {.comm = MPI_COMM_WORLD,
                .count = strtoull(argv[3], NULL, 10),
                .size = strtoull(argv[4], NULL, 10),
                .rank = (uint64_t)rank,
                .ranks = (uint64_t)ranks,
                .options = {SW_SIZED(sw_options), .params = argv[5]}};
    if (self.count == 0 || self.size < 8 || self.size > 1 << 24)
        die("COUNT must be at least 1, and SIZE from 8 to 16777216");
    (void)snprintf(self.dataset, sizeof self.dataset, "%s/data.sw", argv[2]);
    self.data_size = self.size > 512 ? self.size : 512 * 512 * 3; /* a row, or any image */
    self.data = malloc(self.data_size);
    if (!self.data)
        die("out of memory");
    for (size_t i = 0; i < self.data_size; i++)
        self.data[i] = (char)(i * 2654435761U >> 24);

    probe_start(&self.probe, argv[2], self.dataset, rank, self.count);
    run(&self, argv[1]);
    probe_finish(&self.probe);
    free(self.data);
    MPI_Finalize();
    return 0;
}
