/* JSON as people save it, read into a cJSON tree that has lost nothing.
 *
 * cJSON alone rounds numbers, keeps duplicate keys, cuts some strings short and knows no lines. So
 * it is given only tokens that the lexer has checked, and its tree is then annotated: a number is a
 * cJSON_Raw holding the digits as written, and every item knows its line. */
#ifndef SWI_JSON_H
#define SWI_JSON_H

#include <cjson/cJSON.h>

#include "base/bytes.h"

#define SWI_MAX_DEPTH 64

/* An error that gains its keys as it is passed up, and keeps the line where it arose. */
typedef struct swi_fault {
    sw_error *error;
    int line;
} swi_fault;

static inline int swi_json_line(const cJSON *item) {
    return item->valueint;
}

#define SWI_FAULT_AT(fault, number, ...)                                                           \
    ((fault)->line = (number), SW_FAIL((fault)->error, SW_E_PARAMETER, __VA_ARGS__))
#define SWI_FAULT(fault, item, ...) SWI_FAULT_AT(fault, swi_json_line(item), __VA_ARGS__)

/* Release *root with cJSON_Delete, also on failure. */
sw_status swi_json_parse(sw_string saved, cJSON **root, swi_fault *fault);

/* For the second of two members with the same meaning. */
sw_status swi_json_duplicate(const cJSON *first, const cJSON *second, swi_fault *fault);

sw_status swi_json_check_unique(const cJSON *object, swi_fault *fault);

/* ---- For other syntaxes, which build the same trees ---- */

/* Gives `item` to `parent`, or else deletes it. Either may be NULL for want of memory. `key` is
 * NULL in an array. */
sw_status swi_json_attach(cJSON *parent, const char *key, cJSON *item, int line, swi_fault *fault);
sw_status swi_json_attach_copy(cJSON *parent, const char *key, const cJSON *item, swi_fault *fault);

sw_status swi_json_too_deep(int line, swi_fault *fault);

/* Fails with another parser's `cause`, and quotes the line around `offset`. */
sw_status swi_refuse_syntax(const char *syntax, const char *cause, sw_string text, size_t offset,
                            int line, swi_fault *fault);

/* These append to `json`, and mark it failed if memory runs out. */
void swi_json_format(swi_bytes *json, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void swi_json_add_item(swi_bytes *json, const cJSON *item);
void swi_json_add_string(swi_bytes *json, const char *text);

#endif
