/* JSON as people save it, read into a cJSON tree that has lost nothing.
 *
 * cJSON alone rounds numbers, keeps duplicate keys, cuts some strings short and knows no lines. So
 * it is given only tokens that the lexer has checked, and its tree is then annotated: a number is a
 * cJSON_Raw holding the digits as written, and every item knows its line. */
#ifndef SWI_PARAMS_JSON_H
#define SWI_PARAMS_JSON_H

#include <cjson/cJSON.h>

#include "base/bytes.h"

/* An error that gains its keys as it is passed up, and keeps the line where it arose. */
typedef struct swi_fault {
    sw_error *error;
    int line;
} swi_fault;

static inline int swi_json_line(const cJSON *item) {
    return item->valueint;
}

#define SWI_FAULT(fault, item, ...)                                                                \
    ((fault)->line = swi_json_line(item), SW_FAIL((fault)->error, SW_E_PARAMETER, __VA_ARGS__))

/* Release *root with cJSON_Delete, also on failure. */
sw_status swi_json_parse(sw_string saved, cJSON **root, swi_fault *fault);

/* For the second of two members with the same meaning. */
sw_status swi_json_duplicate(const cJSON *first, const cJSON *second, swi_fault *fault);

/* These append to `json`, and mark it failed if memory runs out. */
void swi_json_format(swi_bytes *json, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void swi_json_add_item(swi_bytes *json, const cJSON *item);
void swi_json_add_string(swi_bytes *json, const char *text);

#endif
