/* JSON as people save it, read into a cJSON tree that has lost nothing.
 *
 * cJSON is the parser. On its own it refuses comments and trailing commas, rounds numbers, keeps
 * duplicate keys, cuts a string short at \u0000 and knows no lines. So one pass before it blanks
 * what it would refuse and refuses what it would misread, and one pass after it completes the tree.
 *
 * In such a tree, text is UTF-8 with no NUL, a number is a cJSON_Raw that holds its digits as
 * written, an object's keys differ, and every item knows its line. */
#ifndef SWI_JSON_H
#define SWI_JSON_H

#include <cjson/cJSON.h>

#include "base/bytes.h"

#define SWI_MAX_DEPTH 64

/* An error and the line where it arose. Callers put keys in front of the message as they pass it
 * up, and the last of them adds the file and this line. */
typedef struct swi_diagnostic {
    sw_error *error;
    int line;
} swi_diagnostic;

static inline int swi_json_line(const cJSON *item) {
    return item->valueint;
}

#define SWI_REFUSE_AT(diag, number, ...)                                                           \
    ((diag)->line = (number), SW_FAIL((diag)->error, SW_E_PARAMETER, __VA_ARGS__))
#define SWI_REFUSE(diag, item, ...) SWI_REFUSE_AT(diag, swi_json_line(item), __VA_ARGS__)

static inline void swi_json_free(cJSON *const *tree) {
    cJSON_Delete(*tree);
}

/* Declares a tree that is deleted at the end of its block. */
#define SWI_AUTO_JSON SWI_AUTO(swi_json_free) cJSON *

/* Release *root with cJSON_Delete, also on failure. */
sw_status swi_json_parse(sw_string text, cJSON **root, swi_diagnostic *diag);

/* Fails for `second`, a member whose key means the same as that of `first`. */
sw_status swi_json_duplicate(const cJSON *first, const cJSON *second, swi_diagnostic *diag);

sw_status swi_json_check_unique(const cJSON *object, swi_diagnostic *diag);

/* Drops the spaces at both ends, the invisible and non-breaking ones too. */
sw_string swi_trim(sw_string text);

/* Counts each LF, CRLF and CR. */
int swi_count_line_ends(const char *text, size_t size);

/* These append to `json`, and mark it failed if memory runs out. */
void swi_json_format(swi_bytes *json, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void swi_json_add_item(swi_bytes *json, const cJSON *item);
void swi_json_add_string(swi_bytes *json, const char *text);

#endif
