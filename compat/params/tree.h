/* ADIOS2's XML and YAML files as trees.
 *
 * expat and libyaml do the parsing, and their events become a cJSON tree whose items know their
 * lines, as in json/json.h. But keys may repeat, and every scalar is a string. The syntax is
 * checked throughout a file, and the meaning only in the IO that is used. No file can make a tree
 * deeper than SWI_MAX_DEPTH or much larger than itself, and nothing but the file is read. */
#ifndef SWI_COMPAT_TREE_H
#define SWI_COMPAT_TREE_H

#include "base/map.h"
#include "json/values.h"

/* What file.c needs of a syntax. */
typedef struct swi_adios2_syntax {
    /* Release *root with cJSON_Delete, also on failure. */
    sw_status (*parse)(sw_string text, cJSON **root, swi_diagnostic *diag);

    /* Sets *name for a child of the root that is an IO, and leaves it alone for any other. */
    sw_status (*name_of)(const cJSON *child, const char **name, swi_diagnostic *diag);

    /* Fills an empty object with one IO, in the form that section.h describes. */
    sw_status (*to_section)(const cJSON *root, const cJSON *io, cJSON *section,
                            swi_diagnostic *diag);
} swi_adios2_syntax;

extern const swi_adios2_syntax swi_adios2_xml, swi_adios2_yaml;

/* Gives `item` to `parent`, or else deletes it. Either is NULL if memory ran out. `key` is NULL in
 * an array. */
sw_status swi_tree_add(cJSON *parent, const char *key, cJSON *item, int line, swi_diagnostic *diag);
sw_status swi_tree_add_copy(cJSON *parent, const char *key, const cJSON *item,
                            swi_diagnostic *diag);

#define SWI_TOO_DEEP(diag, line)                                                                   \
    SWI_REFUSE_AT(diag, line, "nested more than %d deep", SWI_MAX_DEPTH)

/* Returns a line of the text, counted from 1, without its end. */
sw_string swi_text_line(sw_string text, int line);

/* Fails with the `cause` that the parser of `syntax` gave, and quotes the line. */
sw_status swi_refuse_syntax(const char *syntax, const char *cause, sw_string text, int line,
                            size_t column, swi_diagnostic *diag);

/* Items that have a name, by which other places repeat them: YAML's anchors and XML's named
 * operators. All repeats together may come to 1 MiB. All zero is empty. */
typedef struct swi_anchors {
    swi_map map;
    size_t repeated_bytes;
} swi_anchors;

/* `item` must outlive the anchors. It replaces any item that had this name. */
sw_status swi_anchors_define(swi_anchors *anchors, const char *name, const cJSON *item,
                             swi_diagnostic *diag);

/* Finds an item to repeat on `line`, inside `depth` containers, and counts its size. */
sw_status swi_anchors_use(swi_anchors *anchors, const char *name, int line, int depth,
                          const cJSON **item, swi_diagnostic *diag);

static inline void swi_anchors_free(swi_anchors *anchors) {
    swi_map_free(&anchors->map, swi_free_node);
}

#endif
