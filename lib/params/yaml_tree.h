#ifndef SWI_PARAMS_YAML_TREE_H
#define SWI_PARAMS_YAML_TREE_H

#include "json/json.h"

/* Reads one YAML document into a tree like swi_json_parse's, but in which keys may repeat. Every
 * scalar is a string, so that "Type: Null" names an engine; only an omitted value is null. Aliases
 * are expanded within the limits on size and depth. Release *root with cJSON_Delete, also on
 * failure. */
sw_status swi_yaml_parse(sw_string text, cJSON **root, swi_fault *fault);

#endif
