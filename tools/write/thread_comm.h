/* A communicator whose ranks are threads of this process. */
#ifndef TOOLS_THREAD_COMM_H
#define TOOLS_THREAD_COMM_H

#include "base/basics.h"

/* Fills `comms` with one end for each rank; each must be released. */
sw_status thread_comms_create(int size, sw_comm **comms, sw_error *error);

#endif
