/* Finds ADIOS2's library, and starts a worker with it. */
#ifndef BP_LAUNCH_H
#define BP_LAUNCH_H

#include "files.h"
#include "process.h"
#include "protocol.h"

/* Sends a request, and first starts the worker if it is not running. Without a library that will
 * do, it gives SW_E_UNSUPPORTED and says how to get one. */
sw_status ask_worker(process *worker, const bp_files *files, const request *asked, sw_error *error);

/* Receives a part of the answer. A failure is put in ADIOS2's name. */
sw_status hear_worker(process *worker, void *data, size_t size, sw_error *error);

#endif
