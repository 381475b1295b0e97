#include "params/labels.h"

#include <stdlib.h>

#include "params/params.h"

typedef struct label {
    swi_map_node node; /* first, so that a node is its label */
    const cJSON *item;
    char name[];
} label;

sw_status swi_labels_define(swi_labels *labels, const char *name, const cJSON *item,
                            swi_fault *fault) {
    sw_string key = swi_string(name);
    label *known = (label *)swi_map_find(&labels->map, key);
    if (known) {
        known->item = item;
        return SW_OK;
    }
    label *added = malloc(sizeof *added + key.size);
    if (!added)
        return SW_NO_MEMORY(fault->error);
    memcpy(added->name, key.data, key.size);
    added->node = (swi_map_node){.key = {added->name, key.size}};
    added->item = item;
    sw_status status = swi_map_insert(&labels->map, &added->node, fault->error);
    if (status != SW_OK)
        free(added);
    return status;
}

/* Adds about the least text that could spell the item, and returns how deep it nests. */
static int weigh(const cJSON *item, size_t *bytes) {
    *bytes += 4 + (item->valuestring ? strlen(item->valuestring) : 0);
    int deepest = 0;
    for (const cJSON *child = item->child; child; child = child->next) {
        *bytes += child->string ? strlen(child->string) : 0;
        int depth = weigh(child, bytes);
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest + (cJSON_IsArray(item) || cJSON_IsObject(item));
}

sw_status swi_labels_use(swi_labels *labels, const char *name, int line, int depth,
                         const cJSON **item, swi_fault *fault) {
    const label *known = (const label *)swi_map_find(&labels->map, swi_string(name));
    if (!known)
        return SWI_FAULT_AT(fault, line, "%s is not defined", swi_quote(name).text);
    *item = known->item;
    if (depth + weigh(known->item, &labels->spent) > SWI_MAX_DEPTH)
        return swi_json_too_deep(line, fault);
    if (labels->spent > SWI_MAX_PARAMS_TEXT)
        return SWI_FAULT_AT(fault, line, "repeating %s makes it larger than the limit of 1 MiB",
                            swi_quote(name).text);
    return SW_OK;
}

static void free_label(swi_map_node *node) {
    free(node);
}

void swi_labels_free(swi_labels *labels) {
    swi_map_free(&labels->map, free_label);
}
