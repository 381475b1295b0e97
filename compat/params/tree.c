#include "compat/params/tree.h"

sw_status swi_tree_add(cJSON *parent, const char *key, cJSON *item, int line,
                       swi_diagnostic *diag) {
    if (!parent || !item ||
        !(key ? cJSON_AddItemToObject(parent, key, item) : cJSON_AddItemToArray(parent, item))) {
        cJSON_Delete(item);
        return SW_NO_MEMORY(diag->error);
    }
    item->valueint = line;
    return SW_OK;
}

sw_status swi_tree_add_copy(cJSON *parent, const char *key, const cJSON *item,
                            swi_diagnostic *diag) {
    return swi_tree_add(parent, key, cJSON_Duplicate(item, true), swi_json_line(item), diag);
}

sw_string swi_text_line(sw_string text, int line) {
    const char *start = text.data;
    const char *end = start + text.size;
    const char *at = start;
    for (; at < end && (line > 1 || (*at != '\r' && *at != '\n')); at++)
        if (*at == '\n' || (*at == '\r' && (at + 1 == end || at[1] != '\n'))) {
            start = at + 1;
            line--;
        }
    return (sw_string){start, line > 1 ? 0 : (size_t)(at - start)};
}

sw_status swi_refuse_syntax(const char *syntax, const char *cause, sw_string text, int line,
                            size_t column, swi_diagnostic *diag) {
    if (memchr(text.data, '\0', text.size))
        return SWI_REFUSE_AT(diag, line, "not %s: %s; if it is UTF-16 or UTF-32, save it as UTF-8",
                             syntax, cause);
    sw_string shown = swi_text_line(text, line);
    if (shown.size == 0)
        return SWI_REFUSE_AT(diag, line, "not %s: %s", syntax, cause);
    return SWI_REFUSE_AT(diag, line, "not %s in column %zu of %s: %s", syntax, column,
                         sw_quote(shown.data, shown.size).text, cause);
}

typedef struct anchor {
    swi_map_node node; /* first, so that a node is its anchor */
    const cJSON *item;
} anchor;

sw_status swi_anchors_define(swi_anchors *anchors, const char *name, const cJSON *item,
                             swi_diagnostic *diag) {
    anchor *named = (anchor *)swi_map_find(&anchors->map, swi_string(name));
    if (!named && !(named = swi_map_add(&anchors->map, swi_string(name), sizeof *named)))
        return SW_NO_MEMORY(diag->error);
    named->item = item;
    return SW_OK;
}

/* Adds roughly the length of the item's text to *bytes, and returns how deep it nests. */
static int measure(const cJSON *item, size_t *bytes) {
    *bytes += 4 + (item->valuestring ? strlen(item->valuestring) : 0);
    int deepest = 0;
    for (const cJSON *child = item->child; child; child = child->next) {
        *bytes += child->string ? strlen(child->string) : 0;
        int depth = measure(child, bytes);
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest + (cJSON_IsArray(item) || cJSON_IsObject(item));
}

sw_status swi_anchors_use(swi_anchors *anchors, const char *name, int line, int depth,
                          const cJSON **item, swi_diagnostic *diag) {
    const anchor *known = (const anchor *)swi_map_find(&anchors->map, swi_string(name));
    if (!known)
        return SWI_REFUSE_AT(diag, line, "%s is not defined", swi_quote(name).text);
    *item = known->item;
    if (depth + measure(known->item, &anchors->repeated_bytes) > SWI_MAX_DEPTH)
        return SWI_TOO_DEEP(diag, line);
    if (anchors->repeated_bytes > SWI_MIB)
        return SWI_REFUSE_AT(diag, line, "repeating %s makes it larger than the limit of 1 MiB",
                             swi_quote(name).text);
    return SW_OK;
}
