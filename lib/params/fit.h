/* Fitting the parameters to an engine, so that the settings in effect say what it will really do.
 *
 * A key that an engine does not use is no error, because one parameter file must be able to
 * retarget a program. The key is checked like any other, and then takes its default. */
#ifndef SWI_PARAMS_FIT_H
#define SWI_PARAMS_FIT_H

#include "params/options.h"

/* Goes by the engine's keys, fit_settings and fit_compression. */
sw_status swi_fit_to_engine(swi_option_values *values, const sw_engine *engine, sw_error *error);

#endif
