#include "scratch.h"

#include <fts.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int enter_scratch(void **state) {
    const char *base = getenv("TMPDIR");
    char *path = NULL;
    if (asprintf(&path, "%s/stepwell-test-XXXXXX", base && *base ? base : "/tmp") < 0)
        return -1;
    *state = mkdtemp(path) ? realpath(path, NULL) : NULL;
    free(path);
    return *state ? chdir(*state) : -1;
}

int leave_scratch(void **state) {
    int result = chdir("..");
    remove_tree(*state);
    free(*state);
    return result;
}

void write_text_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

/* Sums `measure` over all that is at or under `path`, a folder after its contents. */
static uint64_t sum_over_tree(const char *path, uint64_t (*measure)(const FTSENT *entry)) {
    FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    assert_non_null(tree);
    uint64_t sum = 0;
    for (const FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info != FTS_D)
            sum += measure(entry);
    assert_int_equal(fts_close(tree), 0);
    return sum;
}

static uint64_t remove_entry(const FTSENT *entry) {
    return remove(entry->fts_path) != 0;
}

void remove_tree(const char *path) {
    assert_int_equal(sum_over_tree(path, remove_entry), 0);
}

static glob_t matches(const char *pattern) {
    glob_t found = {0};
    int result = glob(pattern, 0, NULL, &found);
    assert_true(result == 0 || result == GLOB_NOMATCH);
    return found;
}

size_t count_files(const char *pattern) {
    glob_t found = matches(pattern);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static uint64_t entry_size(const FTSENT *entry) {
    return entry->fts_info == FTS_F ? (uint64_t)entry->fts_statp->st_size : 0;
}

uint64_t bytes_in_files(const char *pattern) {
    glob_t found = matches(pattern);
    uint64_t bytes = 0;
    for (size_t i = 0; i < found.gl_pathc; i++)
        bytes += sum_over_tree(found.gl_pathv[i], entry_size);
    globfree(&found);
    return bytes;
}

void for_each_file(const char *pattern, void (*visit)(const char *path)) {
    glob_t found = matches(pattern);
    for (size_t i = 0; i < found.gl_pathc; i++)
        visit(found.gl_pathv[i]);
    globfree(&found);
}

static uint64_t entry_hash(const FTSENT *entry) {
    uint64_t hash = 0;
    for (const char *at = entry->fts_path; *at; at++)
        hash = hash * 1000003 + (unsigned char)*at;
    if (entry->fts_info != FTS_F)
        return hash;
    FILE *file = fopen(entry->fts_path, "rb");
    assert_non_null(file);
    for (int byte; (byte = getc(file)) != EOF;)
        hash = hash * 1000003 + (unsigned)byte + 1;
    assert_int_equal(fclose(file), 0);
    return hash;
}

uint64_t fingerprint(const char *path) {
    return sum_over_tree(path, entry_hash);
}
