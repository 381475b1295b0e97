/* The list of the engines that the library knows without being told of them.
 *
 * The library names no engine. It goes by this list, and by what each entry declares in its
 * sw_engine. An entry is of one of two kinds:
 *
 * - A whole engine has a writer, a reader or both.
 * - An engine that needs a large library has capabilities, but its writer and reader are in the
 *   plug-in of the same name, which is loaded when first used. */
#ifndef SWI_BUILTIN_H
#define SWI_BUILTIN_H

#include <stepwell_engine.h>

#define SWI_DEFAULT_ENGINE "flush"

/* For messages, and for the help on the parameter `engine`. */
#define SWI_ENGINE_NAMES "flush, hold, hdf5, stream, null"
#define SWI_ENGINE_HELP                                                                            \
    "How blocks reach storage: " SWI_ENGINE_NAMES                                                  \
    " or a plug-in. Unless one is named, an HDF5 file gets hdf5."

extern const sw_engine swi_flush_engine, swi_hold_engine, swi_hdf5_engine, swi_stream_engine,
    swi_null_engine, swi_bp_engine;

extern const sw_engine *const swi_builtin_engines[];
extern const size_t swi_builtin_count;

/* Whether the engine only reads what other programs have stored. */
static inline bool swi_is_foreign_format(const sw_engine *entry) {
    return (entry->capabilities & (SW_CAN_SEEK | SW_CAN_APPEND)) == SW_CAN_SEEK;
}

/* The engine of that name in the list, or NULL. */
const sw_engine *swi_builtin_engine(const char *name);

#endif
