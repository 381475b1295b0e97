/* A parameter file outlasts the open that it was meant for. So its restart_at counts once in a
 * process for each dataset: opening that again must not take back what was written since. */
#ifndef SWI_RESTARTS_H
#define SWI_RESTARTS_H

#include "api/opened.h"

/* Collective. Takes restart_at out of the settings if it has been applied. */
sw_status swi_skip_repeated_restart(swi_opened *opened, sw_error *error);

/* Once the open has succeeded. */
sw_status swi_note_restart(const swi_opened *opened, sw_error *error);

#endif
