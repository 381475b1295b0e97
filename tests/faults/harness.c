#include "harness.h"

#include <errno.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define SECONDS_TO_A_HANG 120

static char trial[512];
static char workroom[PATH_MAX];

static void report_hang(int signal_number) {
    static const char text[] = ": it hangs\n";
    (void)signal_number;
    (void)!write(STDERR_FILENO, trial, strlen(trial));
    (void)!write(STDERR_FILENO, text, sizeof text - 1);
    abort();
}

void begin_trial(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(trial, sizeof trial, format, arguments);
    va_end(arguments);
    (void)signal(SIGALRM, report_hang);
    alarm(SECONDS_TO_A_HANG);
}

void give_up(const char *format, ...) {
    char text[4 * KIB];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "FAILED: %s\n  %s\n  in %s\n", trial, text, workroom);
    abort();
}

void print_to(char *text, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, size, format, arguments);
    va_end(arguments);
    REQUIRE(length >= 0 && (size_t)length < size);
}

uint64_t number_argument(int argc, char **argv, int index) {
    char *end = NULL;
    uint64_t number = index < argc ? strtoull(argv[index], &end, 10) : 0;
    if (!end || end == argv[index] || *end)
        give_up("argument %d must be a number; see the top of the program's source", index);
    return number;
}

uint64_t mix(uint64_t a, uint64_t b) {
    return XXH3_64bits_withSeed(&a, sizeof a, b);
}

uint64_t roll(struct dice *dice, uint64_t sides) {
    REQUIRE(sides > 0);
    return mix(dice->throws++, dice->seed) % sides;
}

static int remove_visited(const char *path, const struct stat *status, int kind, struct FTW *at) {
    (void)status, (void)kind, (void)at;
    return remove(path);
}

static void remove_all(const char *path) {
    REQUIRE(nftw(path, remove_visited, 8, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT);
}

void enter_workroom(void) {
    const char *base = getenv("TMPDIR");
    print_to(workroom, sizeof workroom, "%s/stepwell-faults-XXXXXX", base && *base ? base : "/tmp");
    REQUIRE(mkdtemp(workroom) && chdir(workroom) == 0 && getcwd(workroom, sizeof workroom));
}

void leave_workroom(void) {
    REQUIRE(chdir("..") == 0);
    remove_all(workroom);
}

void remove_dataset(void) {
    remove_all(DATASET);
}

void resize_blob(struct blob *bytes, size_t size) {
    if (size >= bytes->capacity) {
        bytes->capacity += size + 1;
        char *data = realloc(bytes->data, bytes->capacity);
        REQUIRE(data);
        bytes->data = data;
    }
    if (size > bytes->size)
        memset(bytes->data + bytes->size, 0, size - bytes->size);
    bytes->size = size;
}

struct blob load_file(const char *path) {
    struct blob bytes = {0};
    FILE *file = fopen(path, "rb");
    REQUIRE(file && fseek(file, 0, SEEK_END) == 0);
    long size = ftell(file);
    REQUIRE(size >= 0 && fseek(file, 0, SEEK_SET) == 0);
    resize_blob(&bytes, (size_t)size);
    REQUIRE(fread(bytes.data, 1, bytes.size, file) == bytes.size && fclose(file) == 0);
    return bytes;
}

void save_file(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "wb");
    REQUIRE(file && (size == 0 || fwrite(data, 1, size, file) == size) && fclose(file) == 0);
}

void save_in_dataset(const char *name, const void *data, size_t size) {
    char path[sizeof DATASET + FILE_NAME_SIZE];
    print_to(path, sizeof path, DATASET "/%s", name);
    save_file(path, data, size);
}

void remove_from_dataset(const char *name) {
    char path[sizeof DATASET + FILE_NAME_SIZE];
    print_to(path, sizeof path, DATASET "/%s", name);
    REQUIRE(remove(path) == 0);
}

void take_snapshot(struct snapshot *copy) {
    glob_t found;
    REQUIRE(glob(DATASET "/*", 0, NULL, &found) == 0 && found.gl_pathc <= MOST_FILES);
    copy->count = found.gl_pathc;
    for (size_t i = 0; i < copy->count; i++) {
        print_to(copy->names[i], FILE_NAME_SIZE, "%s", found.gl_pathv[i] + sizeof DATASET);
        copy->files[i] = load_file(found.gl_pathv[i]);
    }
    globfree(&found);
}

void restore_snapshot(const struct snapshot *copy) {
    remove_dataset();
    REQUIRE(mkdir(DATASET, 0777) == 0);
    for (size_t i = 0; i < copy->count; i++)
        save_in_dataset(copy->names[i], copy->files[i].data, copy->files[i].size);
}

void free_snapshot(struct snapshot *copy) {
    for (; copy->count > 0; copy->count--)
        free(copy->files[copy->count - 1].data);
}
