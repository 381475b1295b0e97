/* What describes a variable, and what selects the part of it for the next put or get. */
#ifndef ADIOS2_C_VARIABLE_H
#define ADIOS2_C_VARIABLE_H

#include "adios2_c_types.h"

#ifdef __cplusplus
extern "C" {
#endif

adios2_error adios2_variable_name(char *name, size_t *size, const adios2_variable *variable);
adios2_error adios2_variable_type(adios2_type *type, const adios2_variable *variable);
adios2_error adios2_variable_type_string(char *type, size_t *size, const adios2_variable *variable);
adios2_error adios2_variable_shapeid(adios2_shapeid *shapeid, const adios2_variable *variable);
adios2_error adios2_variable_ndims(size_t *ndims, const adios2_variable *variable);
adios2_error adios2_variable_shape(size_t *shape, const adios2_variable *variable);
adios2_error adios2_variable_start(size_t *start, const adios2_variable *variable);
adios2_error adios2_variable_count(size_t *count, const adios2_variable *variable);
adios2_error adios2_variable_steps_start(size_t *steps_start, const adios2_variable *variable);
adios2_error adios2_variable_steps(size_t *steps, const adios2_variable *variable);
adios2_error adios2_variable_min(void *min, const adios2_variable *variable);
adios2_error adios2_variable_max(void *max, const adios2_variable *variable);

adios2_error adios2_set_shape(adios2_variable *variable, size_t ndims, const size_t *shape);
/* `start` is NULL for a local array. */
adios2_error adios2_set_selection(adios2_variable *variable, size_t ndims, const size_t *start,
                                  const size_t *count);
adios2_error adios2_set_memory_selection(adios2_variable *variable, size_t ndims,
                                         const size_t *memory_start, const size_t *memory_count);
adios2_error adios2_set_block_selection(adios2_variable *variable, size_t block_id);
adios2_error adios2_set_step_selection(adios2_variable *variable, size_t step_start,
                                       size_t step_count);
/* In elements, over all selected steps. */
adios2_error adios2_selection_size(size_t *size, const adios2_variable *variable);

adios2_error adios2_add_operation(size_t *operation_index, adios2_variable *variable,
                                  adios2_operator *op, const char *key, const char *value);
adios2_error adios2_set_operation_parameter(adios2_variable *variable, size_t operation_id,
                                            const char *key, const char *value);
adios2_error adios2_remove_operations(adios2_variable *variable);

/* Buffers are always in the host's memory. */
adios2_error adios2_set_memory_space(adios2_variable *variable, adios2_memory_space mem);
adios2_error adios2_get_memory_space(adios2_memory_space *mem, adios2_variable *variable);
adios2_error adios2_variable_shape_with_memory_space(size_t *shape, const adios2_variable *variable,
                                                     adios2_memory_space mem);

/* Only adios2_false is supported. */
adios2_error adios2_store_stats_only(adios2_variable *variable, adios2_bool mode);

#ifdef __cplusplus
}
#endif
#endif
