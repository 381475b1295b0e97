/* A set of variables, attributes and settings, with which datasets are opened. */
#ifndef ADIOS2_C_IO_H
#define ADIOS2_C_IO_H

#include "adios2_c_types.h"

#if ADIOS2_USE_MPI
#include <mpi.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

adios2_error adios2_in_config_file(adios2_bool *result, const adios2_io *io);
adios2_error adios2_set_engine(adios2_io *io, const char *engine_type);
adios2_error adios2_engine_type(char *engine_type, size_t *size, const adios2_io *io);
adios2_error adios2_set_parameter(adios2_io *io, const char *key, const char *value);
/* As in "key=value, key=value". */
adios2_error adios2_set_parameters(adios2_io *io, const char *parameters);
/* A parameter that is not set is empty. */
adios2_error adios2_get_parameter(char *value, size_t *size, const adios2_io *io, const char *key);
adios2_error adios2_clear_parameters(adios2_io *io);
adios2_error adios2_add_transport(size_t *transport_index, adios2_io *io, const char *type);
adios2_error adios2_set_transport_parameter(adios2_io *io, size_t transport_index, const char *key,
                                            const char *value);

/* A local array has NULL for `shape` and `start`, and a global value for `count` too. */
adios2_variable *adios2_define_variable(adios2_io *io, const char *name, adios2_type type,
                                        size_t ndims, const size_t *shape, const size_t *start,
                                        const size_t *count, adios2_constant_dims constant_dims);
adios2_variable *adios2_inquire_variable(adios2_io *io, const char *name);
adios2_error adios2_remove_variable(adios2_bool *result, adios2_io *io, const char *name);
adios2_error adios2_remove_all_variables(adios2_io *io);

/* An array of strings is given as pointers to them. */
adios2_attribute *adios2_define_attribute(adios2_io *io, const char *name, adios2_type type,
                                          const void *value);
adios2_attribute *adios2_define_attribute_array(adios2_io *io, const char *name, adios2_type type,
                                                const void *data, size_t size);
adios2_attribute *adios2_define_variable_attribute(adios2_io *io, const char *name,
                                                   adios2_type type, const void *value,
                                                   const char *variable_name,
                                                   const char *separator);
adios2_attribute *adios2_define_variable_attribute_array(adios2_io *io, const char *name,
                                                         adios2_type type, const void *data,
                                                         size_t size, const char *variable_name,
                                                         const char *separator);
adios2_attribute *adios2_inquire_attribute(adios2_io *io, const char *name);
adios2_attribute *adios2_inquire_variable_attribute(adios2_io *io, const char *name,
                                                    const char *variable_name,
                                                    const char *separator);
adios2_error adios2_remove_attribute(adios2_bool *result, adios2_io *io, const char *name);
adios2_error adios2_remove_all_attributes(adios2_io *io);

/* These lists are sorted by name. The caller frees each list, and each name in it. A group is the
 * start of names whose parts are divided by slashes. */
char **adios2_available_variables(adios2_io *io, size_t *size);
char **adios2_available_attributes(adios2_io *io, size_t *size);
adios2_error adios2_inquire_all_variables(adios2_variable ***variables, size_t *size,
                                          adios2_io *io);
adios2_error adios2_inquire_all_attributes(adios2_attribute ***attributes, size_t *size,
                                           adios2_io *io);
adios2_error adios2_inquire_group_variables(adios2_variable ***variables, const char *group,
                                            size_t *size, adios2_io *io);
adios2_error adios2_inquire_group_attributes(adios2_attribute ***attributes, const char *group,
                                             size_t *size, adios2_io *io);
adios2_error adios2_inquire_subgroups(char ***names, const char *group, size_t *size,
                                      adios2_io *io);

adios2_engine *adios2_open(adios2_io *io, const char *name, adios2_mode mode);
#if ADIOS2_USE_MPI
adios2_engine *adios2_open_new_comm(adios2_io *io, const char *name, adios2_mode mode,
                                    MPI_Comm comm);
#endif
adios2_engine *adios2_get_engine(adios2_io *io, const char *name);
adios2_error adios2_flush_all_engines(adios2_io *io);

/* Not supported. */
adios2_engine *adios2_open_with_metadata(adios2_io *io, const char *name, const char *md,
                                         size_t mdsize);

#ifdef __cplusplus
}
#endif
#endif
