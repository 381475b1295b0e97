/* Recognises ADIOS2's own files, which no engine here reads, so as to say what to do with them. */
#ifndef SWI_BP_H
#define SWI_BP_H

#include "base/error.h"

/* Fails with `status` if the path holds BP3, BP4 or BP5 data, and the engine is one of ours for
 * files. `stepwell convert` goes by the end of the message. */
sw_status swi_refuse_bp(const char *path, const char *engine, sw_status status, sw_error *error);

#endif
