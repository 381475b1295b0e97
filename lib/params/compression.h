/* The values of `compression` and `variables`. */
#ifndef SWI_PARAMS_COMPRESSION_H
#define SWI_PARAMS_COMPRESSION_H

#include "base/map.h"
#include "json/json.h"

sw_status swi_compression_read(const cJSON *item, sw_compression *compression, swi_fault *fault);
void swi_compression_print(sw_compression compression, swi_bytes *json);

/* The compression of variables by pattern, in the order written. All zero is empty. */
typedef struct swi_rules {
    struct swi_rule *list;
    size_t count;
    swi_map literals;           /* so that a long list of plain names does not slow a define */
    struct swi_rule *last_glob; /* the other rules, linked backwards */
} swi_rules;

/* Replaces *rules. */
sw_status swi_rules_read(const cJSON *object, swi_rules *rules, swi_fault *fault);
void swi_rules_print(const swi_rules *rules, swi_bytes *json);
void swi_rules_change(swi_rules *rules, void (*change)(sw_compression *compression));
void swi_rules_free(swi_rules *rules);

/* That of the last rule that matches, or NULL. */
const sw_compression *swi_rules_find(const swi_rules *rules, const char *variable);

#endif
