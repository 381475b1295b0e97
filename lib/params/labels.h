/* Parts of a tree that have a name, by which other places repeat them: YAML's anchors, and the
 * operators of an XML file. All repeats share one budget, so a small file cannot become huge. */
#ifndef SWI_PARAMS_LABELS_H
#define SWI_PARAMS_LABELS_H

#include "base/map.h"
#include "json/json.h"

/* All zero is empty. */
typedef struct swi_labels {
    swi_map map;
    size_t spent;
} swi_labels;

/* `item` must outlive the labels. A name that is in use passes to it. */
sw_status swi_labels_define(swi_labels *labels, const char *name, const cJSON *item,
                            swi_fault *fault);

/* Gives the item, to be repeated on `line` inside `depth` containers, and pays for that. */
sw_status swi_labels_use(swi_labels *labels, const char *name, int line, int depth,
                         const cJSON **item, swi_fault *fault);

void swi_labels_free(swi_labels *labels);

#endif
