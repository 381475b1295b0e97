/* Checking stored bytes without using them. */
#ifndef SWI_NATIVE_VERIFY_H
#define SWI_NATIVE_VERIFY_H

#include "native/read/dataset.h"

/* All that a step refers to: its tables, attributes and chunks. */
sw_status swi_verify_contents(swi_dataset *dataset, uint64_t step, sw_error *error);

/* As verify_step and verify_files of sw_reader_ops. */
sw_status swi_verify_frame(void *dataset, uint64_t step, sw_error *error);
sw_status swi_verify_files(void *dataset, sw_error *error);

#endif
