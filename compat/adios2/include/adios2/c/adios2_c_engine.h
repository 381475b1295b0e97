/* An open dataset: its steps, puts and gets. */
#ifndef ADIOS2_C_ENGINE_H
#define ADIOS2_C_ENGINE_H

#include "adios2_c_types.h"

#ifdef __cplusplus
extern "C" {
#endif

adios2_error adios2_engine_name(char *name, size_t *size, const adios2_engine *engine);
adios2_error adios2_engine_get_type(char *type, size_t *size, const adios2_engine *engine);
adios2_error adios2_engine_openmode(adios2_mode *mode, const adios2_engine *engine);

/* A negative timeout waits for ever. */
adios2_error adios2_begin_step(adios2_engine *engine, adios2_step_mode mode, float timeout_seconds,
                               adios2_step_status *status);
adios2_error adios2_end_step(adios2_engine *engine);
adios2_error adios2_between_step_pairs(size_t *between_step_pairs, const adios2_engine *engine);
adios2_error adios2_current_step(size_t *current_step, const adios2_engine *engine);
adios2_error adios2_steps(size_t *steps, const adios2_engine *engine);

/* With adios2_mode_deferred, `data` must last until the puts or gets are performed, or the step
 * ends. A string is put with a terminator, and comes back at once, without one. */
adios2_error adios2_put(adios2_engine *engine, adios2_variable *variable, const void *data,
                        adios2_mode launch);
adios2_error adios2_put_by_name(adios2_engine *engine, const char *variable_name, const void *data,
                                adios2_mode launch);
adios2_error adios2_perform_puts(adios2_engine *engine);
adios2_error adios2_perform_data_write(adios2_engine *engine);
adios2_error adios2_get(adios2_engine *engine, adios2_variable *variable, void *data,
                        adios2_mode launch);
adios2_error adios2_get_by_name(adios2_engine *engine, const char *variable_name, void *data,
                                adios2_mode launch);
adios2_error adios2_get_string(adios2_engine *engine, adios2_variable *variable, char *data,
                               size_t *length);
adios2_error adios2_perform_gets(adios2_engine *engine);

adios2_varinfo *adios2_inquire_blockinfo(adios2_engine *engine, adios2_variable *variable,
                                         size_t step);
void adios2_free_blockinfo(adios2_varinfo *data_blocks);

/* There is one transport, so its index is 0, or -1 for all. */
adios2_error adios2_flush(adios2_engine *engine);
adios2_error adios2_flush_by_index(adios2_engine *engine, int transport_index);
adios2_error adios2_close(adios2_engine *engine);
adios2_error adios2_close_by_index(adios2_engine *engine, int transport_index);

/* Hints, which Stepwell does not need. */
adios2_error adios2_lock_writer_definitions(adios2_engine *engine);
adios2_error adios2_lock_reader_selections(adios2_engine *engine);

/* Not supported. */
adios2_error adios2_engine_get_metadata(adios2_engine *engine, char **md, size_t *size);

#ifdef __cplusplus
}
#endif
#endif
