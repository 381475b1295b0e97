/* What is at a path, going by its content. */
#ifndef SWI_RECOGNISE_H
#define SWI_RECOGNISE_H

#include "base/error.h"

/* The engine that reads what is at `path`, given the one that the parameters name. Only the
 * parameters can choose a plug-in other than hdf5. */
const char *swi_engine_to_read(const char *path, const char *configured);

/* Fails with `status` if the path holds ADIOS2's BP3, BP4 or BP5 data, and the engine is one of
 * ours for files. `stepwell convert` goes by the end of the message. */
sw_status swi_refuse_bp(const char *path, const char *engine, sw_status status, sw_error *error);

/* The engine that writes to a path unless one is named: that of the dataset which an append finds
 * there, or else the one that the extension suggests. */
const char *swi_engine_to_write(const char *path, sw_mode mode);

#endif
