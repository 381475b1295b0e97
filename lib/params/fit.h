#ifndef SWI_PARAMS_FIT_H
#define SWI_PARAMS_FIT_H

#include "params/options.h"

/* Turns what was asked for into what the engine will do, so that the settings in effect are true.
 * A key that an engine has no use for is no error: one file must be able to retarget a program. */
void swi_fit_to_engine(swi_values *values);

#endif
