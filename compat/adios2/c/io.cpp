/* adios2_c_io.h: an IO's settings, variables and engines. */
#include "binding.hpp"

using namespace sw::adios;
using namespace sw::adios::c;

adios2_error adios2_in_config_file(adios2_bool *result, const adios2_io *io) {
    return run([&] { *GIVEN(result) = c_bool(core(io).in_config_file()); });
}

adios2_error adios2_set_engine(adios2_io *io, const char *engine_type) {
    return run([&] { core(io).set_engine(GIVEN(engine_type)); });
}

adios2_error adios2_engine_type(char *engine_type, size_t *size, const adios2_io *io) {
    return run([&] { give_text(core(io).engine_type(), engine_type, size); });
}

adios2_error adios2_set_parameter(adios2_io *io, const char *key, const char *value) {
    return run([&] { core(io).parameters()[GIVEN(key)] = GIVEN(value); });
}

adios2_error adios2_set_parameters(adios2_io *io, const char *parameters) {
    return run([&] { core(io).set_parameters(GIVEN(parameters)); });
}

adios2_error adios2_get_parameter(char *value, size_t *size, const adios2_io *io, const char *key) {
    return run([&] {
        const Params &parameters = core(io).parameters();
        auto found = parameters.find(GIVEN(key));
        give_text(found == parameters.end() ? "" : found->second, value, size);
    });
}

adios2_error adios2_clear_parameters(adios2_io *io) {
    return run([&] { core(io).parameters().clear(); });
}

adios2_error adios2_add_transport(size_t *transport_index, adios2_io *io, const char *type) {
    return run([&] { *GIVEN(transport_index) = core(io).add_transport(GIVEN(type), {}); });
}

adios2_error adios2_set_transport_parameter(adios2_io *io, size_t transport_index, const char *key,
                                            const char *value) {
    return run(
        [&] { core(io).set_transport_parameter(transport_index, GIVEN(key), GIVEN(value)); });
}

adios2_variable *adios2_define_variable(adios2_io *io, const char *name, adios2_type type,
                                        size_t ndims, const size_t *shape, const size_t *start,
                                        const size_t *count, adios2_constant_dims constant_dims) {
    return make([&] {
        return pointer_to<adios2_variable>(core(io).define_variable(
            GIVEN(name), core(type), dims_of(ndims, shape), dims_of(ndims, start),
            dims_of(ndims, count), constant_dims == adios2_constant_dims_true));
    });
}

adios2_variable *adios2_inquire_variable(adios2_io *io, const char *name) {
    return make(
        [&] { return pointer_to<adios2_variable>(core(io).inquire_variable(GIVEN(name))); });
}

adios2_error adios2_remove_variable(adios2_bool *result, adios2_io *io, const char *name) {
    return run([&] { *GIVEN(result) = c_bool(core(io).remove_variable(GIVEN(name))); });
}

adios2_error adios2_remove_all_variables(adios2_io *io) {
    return run([&] { core(io).remove_all_variables(); });
}

adios2_engine *adios2_open(adios2_io *io, const char *name, adios2_mode mode) {
    return make([&] { return pointer_to<adios2_engine>(core(io).open(GIVEN(name), core(mode))); });
}

adios2_engine *adios2_open_with_metadata(adios2_io * /*io*/, const char * /*name*/,
                                         const char * /*md*/, size_t /*mdsize*/) {
    return make([]() -> adios2_engine * { unsupported("opening with saved metadata"); });
}

adios2_engine *adios2_get_engine(adios2_io *io, const char *name) {
    return make([&] {
        Engine engine = core(io).find_engine(GIVEN(name));
        if (!engine)
            raise(SW_E_ARGUMENT, "this IO has not opened " + quote(name));
        return pointer_to<adios2_engine>(engine);
    });
}

adios2_error adios2_flush_all_engines(adios2_io *io) {
    return run([&] { core(io).flush_all(); });
}
