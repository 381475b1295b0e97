/* The engines that are part of the library. */
#ifndef SWI_BUILTIN_H
#define SWI_BUILTIN_H

#include <stepwell_engine.h>

extern const sw_engine swi_flush_engine, swi_hold_engine, swi_null_engine;

#endif
