/* A checked selection, and reading it from the blocks that it touches. */
#ifndef SWI_SELECTION_H
#define SWI_SELECTION_H

#include "api/read/reader.h"

typedef struct swi_selected {
    const sw_array *array;
    int ndim;
    uint64_t start[SW_MAX_DIMS], count[SW_MAX_DIMS], stride[SW_MAX_DIMS];
    uint64_t elements;
    bool in_block;
    uint64_t block;
    const void *fill; /* or NULL */
} swi_selected;

sw_status swi_select(const sw_array *array, const sw_selection *selection, swi_selected *selected,
                     sw_error *error);

/* SW_E_GAP, naming a gap, unless blocks cover the selection. It reads no data. */
sw_status swi_check_covered(const swi_selected *selected, sw_error *error);

/* Sets *needed if there is a gap and a value to fill it with. The caller then fills all of the
 * target before reading. */
sw_status swi_needs_fill(const swi_selected *selected, bool *needed, sw_error *error);

/* Reads into a dense target; `text` is as in sw_region. Without a fill value a gap is an error. */
sw_status swi_read_selected(const swi_selected *selected, void *target, bool text, sw_error *error);

#endif
