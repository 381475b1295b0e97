/* adios2_c_variable.h. */
#include "binding.hpp"

using namespace sw::adios;
using namespace sw::adios::c;

namespace {

void give_dims(const Dims &dims, size_t *values) {
    std::copy(dims.begin(), dims.end(), values);
}

void give_extreme(Variable variable, Element Extremes::*which, void *value) {
    if (variable.type() == SW_STRING)
        raise(SW_E_TYPE, "variable " + quote(variable.name()) + " is a string");
    std::memcpy(value, (variable.extremes().*which).bytes, sw_type_size(variable.type()));
}

void check_space(adios2_memory_space space) {
    if (space != adios2_memory_space_detect && space != adios2_memory_space_host)
        unsupported("memory on a GPU");
}

} // namespace

adios2_error adios2_variable_name(char *name, size_t *size, const adios2_variable *variable) {
    return run([&] { give_text(core(variable).name(), name, size); });
}

adios2_error adios2_variable_type(adios2_type *type, const adios2_variable *variable) {
    return run([&] { *GIVEN(type) = c_type(core(variable).type()); });
}

adios2_error adios2_variable_type_string(char *type, size_t *size,
                                         const adios2_variable *variable) {
    return run([&] { give_text(type_name(core(variable).type()), type, size); });
}

adios2_error adios2_variable_shapeid(adios2_shapeid *shapeid, const adios2_variable *variable) {
    /* C's enum has the order of C++'s, but starts at -1. */
    return run([&] {
        *GIVEN(shapeid) = static_cast<adios2_shapeid>(static_cast<int>(core(variable).kind()) - 1);
    });
}

adios2_error adios2_variable_ndims(size_t *ndims, const adios2_variable *variable) {
    return run([&] { *GIVEN(ndims) = core(variable).box().count.size(); });
}

adios2_error adios2_variable_shape(size_t *shape, const adios2_variable *variable) {
    return run([&] { give_dims(core(variable).shape(), GIVEN(shape)); });
}

adios2_error adios2_variable_start(size_t *start, const adios2_variable *variable) {
    return run([&] {
        Dims dims = core(variable).box().start;
        if (!dims.empty())
            give_dims(dims, GIVEN(start));
    });
}

adios2_error adios2_variable_count(size_t *count, const adios2_variable *variable) {
    return run([&] { give_dims(core(variable).box().count, GIVEN(count)); });
}

/* As in BP5, steps count among those that hold the variable, so the first is 0. */
adios2_error adios2_variable_steps_start(size_t *steps_start, const adios2_variable *variable) {
    return run([&] {
        core(variable);
        *GIVEN(steps_start) = 0;
    });
}

adios2_error adios2_variable_steps(size_t *steps, const adios2_variable *variable) {
    return run([&] { *GIVEN(steps) = core(variable).steps(); });
}

adios2_error adios2_variable_min(void *min, const adios2_variable *variable) {
    return run([&] { give_extreme(core(variable), &Extremes::min, GIVEN(min)); });
}

adios2_error adios2_variable_max(void *max, const adios2_variable *variable) {
    return run([&] { give_extreme(core(variable), &Extremes::max, GIVEN(max)); });
}

adios2_error adios2_set_shape(adios2_variable *variable, size_t ndims, const size_t *shape) {
    return run([&] { core(variable).set_shape(dims_of(ndims, GIVEN(shape))); });
}

adios2_error adios2_set_selection(adios2_variable *variable, size_t ndims, const size_t *start,
                                  const size_t *count) {
    return run([&] {
        core(variable).select_box({dims_of(ndims, start), dims_of(ndims, GIVEN(count))});
    });
}

adios2_error adios2_set_memory_selection(adios2_variable *variable, size_t ndims,
                                         const size_t *memory_start, const size_t *memory_count) {
    return run([&] {
        core(variable).select_memory(
            {dims_of(ndims, GIVEN(memory_start)), dims_of(ndims, GIVEN(memory_count))});
    });
}

adios2_error adios2_set_block_selection(adios2_variable *variable, size_t block_id) {
    return run([&] { core(variable).select_block(block_id); });
}

adios2_error adios2_set_step_selection(adios2_variable *variable, size_t step_start,
                                       size_t step_count) {
    return run([&] { core(variable).select_steps(step_start, step_count); });
}

adios2_error adios2_selection_size(size_t *size, const adios2_variable *variable) {
    return run([&] { *GIVEN(size) = core(variable).size(); });
}

adios2_error adios2_add_operation(size_t *operation_index, adios2_variable *variable,
                                  adios2_operator *op, const char *key, const char *value) {
    return run([&] {
        Operation operation = core(op).operation();
        /* Programs that have no parameter give an empty key. The operator's own ones come first. */
        if (*GIVEN(key))
            operation.parameters.emplace(key, GIVEN(value));
        *GIVEN(operation_index) = core(variable).add_operation(operation);
    });
}

adios2_error adios2_set_operation_parameter(adios2_variable *variable, size_t operation_id,
                                            const char *key, const char *value) {
    return run([&] {
        std::vector<Operator> operations = core(variable).operations();
        if (operation_id >= operations.size())
            raise(SW_E_ARGUMENT, "variable " + quote(core(variable).name()) + " has no operation " +
                                     std::to_string(operation_id));
        operations[operation_id].operation().parameters[GIVEN(key)] = GIVEN(value);
    });
}

adios2_error adios2_remove_operations(adios2_variable *variable) {
    return run([&] { core(variable).remove_operations(); });
}

adios2_error adios2_set_memory_space(adios2_variable *variable, adios2_memory_space mem) {
    return run([&] {
        check_space(mem);
        core(variable).hints().in_host_memory = mem == adios2_memory_space_host;
    });
}

adios2_error adios2_get_memory_space(adios2_memory_space *mem, adios2_variable *variable) {
    return run([&] {
        *GIVEN(mem) = core(variable).hints().in_host_memory ? adios2_memory_space_host
                                                            : adios2_memory_space_detect;
    });
}

adios2_error adios2_variable_shape_with_memory_space(size_t *shape, const adios2_variable *variable,
                                                     adios2_memory_space mem) {
    return run([&] {
        check_space(mem);
        give_dims(core(variable).shape(), GIVEN(shape));
    });
}

adios2_error adios2_store_stats_only(adios2_variable *variable, adios2_bool mode) {
    return run([&] {
        core(variable);
        if (mode != adios2_false)
            unsupported("storing only a variable's statistics");
    });
}
