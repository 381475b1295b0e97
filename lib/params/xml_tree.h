#ifndef SWI_PARAMS_XML_TREE_H
#define SWI_PARAMS_XML_TREE_H

#include "json/json.h"

/* The key of the member that marks an element with text in it. */
#define SWI_XML_TEXT "#text"

/* Reads XML into a tree like swi_json_parse's. An element is an object under its tag, and holds its
 * attributes as strings and then its elements, so keys may repeat. No entity can be declared, and
 * nothing is fetched. This changes `text`. Release *root with cJSON_Delete, also on failure. */
sw_status swi_xml_parse(swi_bytes *text, cJSON **root, swi_fault *fault);

#endif
