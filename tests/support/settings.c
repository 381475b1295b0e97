#include "settings.h"

#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void assert_holds(const char *text, const char *part) {
    if (!strstr(text, part))
        fail_msg("<%s> is not in %s", part, text);
}

char *resolve_settings(const char *path, const sw_options *options) {
    char *json = NULL;
    assert_ok(sw_resolve_params(path, options, &json, &failure));
    return json;
}

sw_status check_settings(const sw_options *options) {
    char *json = NULL;
    sw_status status = sw_resolve_params(NULL, options, &json, &failure);
    free(json);
    return status;
}

void assert_setting(const char *path, const sw_options *options, const char *setting) {
    char *json = resolve_settings(path, options);
    assert_holds(json, setting);
    free(json);
}

void assert_same_settings(const sw_options *options, const char *params) {
    char *actual = resolve_settings(NULL, options);
    char *expected = resolve_settings(NULL, OPTIONS(.params = params));
    assert_string_equal(actual, expected);
    free(actual);
    free(expected);
}

void write_encoded_file(const char *path, const char *encoding, const char *text) {
    size_t size = strlen(text);
    size_t capacity = 4 * size + 4;
    size_t left = capacity;
    char *saved = allocate(capacity);
    char *end = saved;
    iconv_t converter = iconv_open(encoding, "UTF-8");
    assert_int_equal(iconv(converter, (char **)&text, &size, &end, &left), 0);
    assert_int_equal(iconv_close(converter), 0);
    (void)remove(path); /* truncating a file makes ext4 wait for the disk */
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_int_equal(fwrite(saved, 1, capacity - left, file), capacity - left);
    assert_int_equal(fclose(file), 0);
    free(saved);
}
