/* Turns a merge of (name, interval) records into one run, a slice at a time if need be. */
#ifndef SWI_RUN_WRITER_H
#define SWI_RUN_WRITER_H

#include "native/format/manifest.h"
#include "native/format/table_writer.h"
#include "sort/merge.h"

/* All zero is idle. It must not move while it is in use. */
typedef struct swi_run_writer {
    swi_merge merge; /* the caller adds the sources, oldest steps first */
    swi_run run;
    bool finished;
    sw_string root; /* once it is finished */

    swi_segmented file;
    swi_appender out;
    swi_table_writer table;
    swi_bytes name; /* of the interval that is still growing */
    sw_interval steps;
} swi_run_writer;

sw_status swi_run_writer_start(swi_run_writer *writer, const sw_file *folder, uint64_t seed,
                               swi_run run, sw_error *error);

/* Takes up to *budget records, and subtracts them. */
sw_status swi_run_writer_work(swi_run_writer *writer, uint64_t *budget, sw_error *error);

/* Makes it idle. The file stays. */
void swi_run_writer_free(swi_run_writer *writer);

#endif
