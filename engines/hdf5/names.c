#include "names.h"

/* Groups are nested no deeper than this, since tools that walk a file recurse into them. */
#define MAX_NESTING 32

bool is_plain_path(const char *name) {
    for (const char *part = name;; part++) {
        size_t length = strcspn(part, "/");
        if (length == 0 || (length == 1 && *part == '.'))
            return false;
        part += length;
        if (!*part)
            return true;
    }
}

bool is_nested(const char *name) {
    int slashes = 0;
    for (const char *c = name; *c; c++)
        slashes += *c == '/';
    return slashes <= MAX_NESTING && is_plain_path(name);
}

static bool looks_escaped(const char *text) {
    return *text == '%' && (!strncmp(text, "%25", 3) || !strncmp(text, "%2F", 3) ||
                            !strncmp(text, "%2E", 3) || !strncmp(text, DISPLACED, 3));
}

static void escape(const char *name, bool keep_slashes, bool displaced, escaped_name *escaped) {
    char *out = escaped->text;
    for (const char *c = name; *c; c++) {
        if (looks_escaped(c))
            out = stpcpy(out, "%25");
        else if (!keep_slashes && *c == '/')
            out = stpcpy(out, "%2F");
        else if (!keep_slashes && strcmp(name, ".") == 0)
            out = stpcpy(out, "%2E");
        else
            *out++ = *c;
    }
    (void)stpcpy(out, displaced ? DISPLACED : "");
}

void variable_path(const char *name, bool displaced, escaped_name *path) {
    escape(name, is_nested(name), displaced, path);
}

void root_attribute_name(const char *name, escaped_name *escaped) {
    bool is_ours = strcmp(name, STEP_COUNT_NAME) == 0 || strcmp(name, TABLE_NAME) == 0 ||
                   strncmp(name, TABLE_NAME ".", sizeof TABLE_NAME) == 0;
    escape(name, true, is_ours, escaped);
}

bool is_among(const buffer *names, const char *name) {
    for (size_t at = 0; at < names->size; at += strlen(names->data + at) + 1)
        if (strcmp(names->data + at, name) == 0)
            return true;
    return false;
}

short_name numbered(const char *prefix, uint64_t number) {
    short_name name;
    (void)snprintf(name.text, sizeof name.text, "%s%" PRIu64, prefix, number);
    return name;
}
