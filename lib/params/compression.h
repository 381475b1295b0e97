/* Reading and printing the parameters `compression` and `variables`, by the table of codecs.
 *
 * `variables` is a list of rules, each a pattern of names and a compression. The last rule that
 * matches a name applies to it. */
#ifndef SWI_PARAMS_COMPRESSION_H
#define SWI_PARAMS_COMPRESSION_H

#include "base/map.h"
#include "json/json.h"

/* The values that `compression` takes, as its help lists them. */
extern char swi_compression_help[];

sw_status swi_compression_read(const cJSON *item, sw_compression *compression,
                               swi_diagnostic *diag);
/* The same from JSON text, in which a string needs no quotes. */
sw_status swi_compression_parse(const char *text, sw_compression *compression,
                                swi_diagnostic *diag);
/* Refuses the keys of a compression among the parameters around it. */
sw_status swi_compression_refuse_strays(const cJSON *object, swi_diagnostic *diag);
void swi_compression_print(sw_compression compression, swi_bytes *json);

/* The rules, in the order written. All zero is empty. */
typedef struct swi_rules {
    struct swi_rule *list;
    size_t count;
    swi_map literals;           /* the rules that are plain names, of which there may be many */
    struct swi_rule *last_glob; /* the other rules, linked backwards */
} swi_rules;

/* Replaces *rules. */
sw_status swi_rules_read(const cJSON *object, swi_rules *rules, swi_diagnostic *diag);
void swi_rules_print(const swi_rules *rules, swi_bytes *json);
void swi_rules_change(swi_rules *rules, void (*change)(sw_compression *compression));
void swi_rules_free(swi_rules *rules);

/* The compression of the last rule that matches, or NULL. */
const sw_compression *swi_rules_find(const swi_rules *rules, const char *variable);

#endif
