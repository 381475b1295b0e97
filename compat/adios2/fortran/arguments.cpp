/* The calls whose arguments Fortran knows more about than the C API can check: arrays with a size
 * and a type, text that is padded with blanks, and signed lengths. calls.f90 declares them. */
#include "c/binding.hpp"

using namespace sw::adios;
using namespace sw::adios::c;

namespace {

/* These two have twins in calls.f90. */
struct Buffer {
    char *first;
    size_t count, size;
    adios2_type type;
    int rank;
};

struct Lengths {
    int ndims, given;
    int64_t at[SW_MAX_DIMS];
};

using Names = std::vector<std::string>;

constexpr int64_t null_dims = -1, local_value = -2;

uint64_t natural(int64_t value, const char *name) {
    if (value < 0)
        raise(SW_E_ARGUMENT, std::string(name) + " cannot be " + std::to_string(value));
    return static_cast<uint64_t>(value);
}

Dims dims_in(const Lengths &lengths, const char *name) {
    if (lengths.ndims < 1 || lengths.ndims > SW_MAX_DIMS)
        raise(SW_E_ARGUMENT, "ndims cannot be " + std::to_string(lengths.ndims));
    if (lengths.at[0] == null_dims)
        return {};
    if (lengths.given < lengths.ndims)
        raise(SW_E_ARGUMENT, std::string(name) + " has fewer elements than ndims");
    Dims dims;
    for (int axis = 0; axis < lengths.ndims; axis++)
        dims.push_back(natural(lengths.at[axis], name));
    return dims;
}

/* Unsigned integers pass as signed ones, since Fortran has no others. */
template <class Owner> void check_type(const Buffer &data, Owner owner) {
    sw_type type = owner.type();
    bool is_unsigned = type >= SW_UINT8 && type <= SW_UINT64;
    if (core(data.type) != (is_unsigned ? type - SW_UINT8 + SW_INT8 : type))
        raise(SW_E_TYPE, quote(owner.name()) + " is of type " + type_name(type) +
                             ", but the data is " + type_name(core(data.type)));
}

void check_count(const Buffer &data, uint64_t needed, const std::string &name) {
    if (data.count < needed)
        raise(SW_E_ARGUMENT, quote(name) + " needs " + std::to_string(needed) +
                                 " elements, but the data has " + std::to_string(data.count));
}

/* As in ADIOS2, blanks count at neither end, and a NUL ends the text. */
std::string text_at(const Buffer &data, size_t index) {
    std::string text(data.first + index * data.size, data.size);
    text.resize(std::strlen(text.c_str()));
    text.erase(text.find_last_not_of(' ') + 1);
    return text.erase(0, text.find_first_not_of(' '));
}

/* Gives what fits of each, before it complains of one that was cut. */
void give_texts(const Names &texts, const Buffer &data, const std::string &name) {
    check_count(data, texts.size(), name);
    size_t longest = 0;
    for (size_t i = 0; i < texts.size(); i++) {
        char *field = data.first + i * data.size;
        std::fill(field + texts[i].copy(field, data.size), field + data.size, ' ');
        longest = std::max(longest, texts[i].find_last_not_of(' ') + 1);
    }
    if (longest > data.size)
        raise(SW_E_ARGUMENT, quote(name) + " needs " + std::to_string(longest) +
                                 " characters, but the data has " + std::to_string(data.size));
}

/* The variable of a put or a get, once `data` is known to suit it. */
Variable subject(Engine engine, adios2_variable *handle, const char *name, const Buffer &data,
                 const adios2_mode *launch) {
    Variable variable = name ? variable_named(engine, name) : core(handle);
    if (launch && *launch != adios2_mode_deferred && *launch != adios2_mode_sync)
        raise(SW_E_ARGUMENT, "launch must be adios2_mode_deferred or adios2_mode_sync");
    check_type(data, variable);
    /* Programs also give an array by its first element. */
    if (data.rank > 0) {
        Selection selection = variable.selection();
        uint64_t needed = variable.size();
        if (selection.memory && needed > 0) {
            needed = selection.steps;
            for (uint64_t length : selection.memory->count)
                if (__builtin_mul_overflow(needed, length, &needed))
                    raise(SW_E_ARGUMENT, "the memory selection is too large");
        }
        if (data.count < needed)
            check_count(data, needed, variable.name());
    }
    return variable;
}

} // namespace

extern "C" {

adios2_error sw_adios2_define_variable(adios2_variable **variable, adios2_io *io, const char *name,
                                       adios2_type type, const Lengths *shape, const Lengths *start,
                                       const Lengths *count, adios2_constant_dims constant) {
    bool is_local_value = shape->ndims == 1 && shape->at[0] == local_value;
    Dims dims[3] = {{local_value_dim}};
    adios2_error code = run(
        [&] {
            if (is_local_value)
                return;
            dims[0] = dims_in(*shape, "shape_dims");
            dims[1] = dims_in(*start, "start_dims");
            dims[2] = dims_in(*count, "count_dims");
        },
        "adios2_define_variable");
    if (code != adios2_error_none)
        return code;
    *variable = make(
        [&] {
            return pointer_to<adios2_variable>(
                core(io).define_variable(name, core(type), dims[0], dims[1], dims[2], constant));
        },
        "adios2_define_variable");
    return *variable ? adios2_error_none : adios2_error_exception;
}

adios2_error sw_adios2_refuse_derived(adios2_io * /*io*/, const char * /*name*/,
                                      const char * /*expression*/, int /*type*/) {
    return run([] { unsupported("derived variables"); }, "adios2_define_derived_variable");
}

adios2_error sw_adios2_set_shape(adios2_variable *variable, const Lengths *shape) {
    return run([&] { core(variable).set_shape(dims_in(*shape, "shape_dims")); },
               "adios2_set_shape");
}

adios2_error sw_adios2_set_selection(adios2_variable *variable, const Lengths *start,
                                     const Lengths *count) {
    return run(
        [&] {
            core(variable).select_box(
                {dims_in(*start, "start_dims"), dims_in(*count, "count_dims")});
        },
        "adios2_set_selection");
}

adios2_error sw_adios2_set_memory_selection(adios2_variable *variable, const Lengths *start,
                                            const Lengths *count) {
    return run(
        [&] {
            core(variable).select_memory(start->ndims == 0
                                             ? Box()
                                             : Box{dims_in(*start, "memory_start_dims"),
                                                   dims_in(*count, "memory_count_dims")});
        },
        "adios2_set_memory_selection");
}

adios2_error sw_adios2_set_step_selection(adios2_variable *variable, int64_t first, int64_t count) {
    return run(
        [&] {
            core(variable).select_steps(natural(first, "step_start"), natural(count, "step_count"));
        },
        "adios2_set_step_selection");
}

/* A local array has no shape, so its lengths are 0. */
adios2_error sw_adios2_variable_shape(adios2_variable *variable, Lengths *shape) {
    *shape = {-1, 0, {}};
    return run(
        [&] {
            Dims dims = core(variable).shape();
            std::copy(dims.begin(), dims.end(), shape->at);
            shape->ndims =
                static_cast<int>(std::max(dims.size(), core(variable).box().count.size()));
        },
        "adios2_variable_shape");
}

adios2_error sw_adios2_put(adios2_engine *engine, adios2_variable *handle, const char *name,
                           const Buffer *data, const adios2_mode *launch) {
    return run(
        [&] {
            Variable variable = subject(core(engine), handle, name, *data, launch);
            if (data->type == adios2_type_string && data->count > 0)
                put_text(core(engine), variable, text_at(*data, 0), Mode::Sync);
            else
                core(engine).put(variable, data->first, Mode::Sync);
        },
        "adios2_put");
}

adios2_error sw_adios2_get(adios2_engine *engine, adios2_variable *handle, const char *name,
                           const Buffer *data, const adios2_mode *launch) {
    return run(
        [&] {
            Variable variable = subject(core(engine), handle, name, *data, launch);
            if (data->type == adios2_type_string)
                give_texts(core(engine).get_texts(variable), *data, variable.name());
            else
                core(engine).get(variable, data->first, Mode::Sync);
        },
        "adios2_get");
}

adios2_error sw_adios2_extreme(adios2_variable *variable, int greatest, const Buffer *data) {
    return run(
        [&] {
            check_type(*data, core(variable));
            Extremes extremes = core(variable).extremes();
            std::memcpy(data->first, (greatest ? extremes.max : extremes.min).bytes, data->size);
        },
        greatest ? "adios2_variable_max" : "adios2_variable_min");
}

adios2_error sw_adios2_define_attribute(adios2_attribute **attribute, adios2_io *io,
                                        const char *name, const Buffer *data, const int *length,
                                        const char *variable, const char *separator) {
    return run(
        [&] {
            if (length && *length < 1)
                raise(SW_E_ARGUMENT, "length cannot be " + std::to_string(*length));
            size_t count = length ? static_cast<size_t>(*length) : 1;
            check_count(*data, count, name);
            Names texts;
            for (size_t i = 0; i < count && data->type == adios2_type_string; i++)
                texts.push_back(text_at(*data, i));
            Value value = texts.empty()
                              ? Value::of_numbers(core(data->type), data->first, count, !length)
                              : Value::of_texts(std::move(texts), !length);
            *attribute = pointer_to<adios2_attribute>(
                core(io).define_attribute(name, std::move(value), variable, separator, false));
        },
        "adios2_define_attribute");
}

adios2_error sw_adios2_attribute_data(adios2_attribute *attribute, const Buffer *data) {
    return run(
        [&] {
            Value value = core(attribute).value();
            std::string name = core(attribute).name();
            check_type(*data, core(attribute));
            if (value.type == SW_STRING)
                return give_texts(value.texts, *data, name);
            check_count(*data, value.size(), name);
            value.bytes.copy(data->first, value.bytes.size());
        },
        "adios2_attribute_data");
}

adios2_error sw_adios2_list_names(Names **list, adios2_io *io, int of_attributes, int *count,
                                  int *longest) {
    *count = *longest = 0;
    return run(
        [&] {
            auto names = std::make_unique<Names>();
            for (const auto &[name, description] :
                 of_attributes ? core(io).available_attributes("", "/", true)
                               : core(io).available_variables(true)) {
                names->push_back(name);
                *longest = std::max(*longest, static_cast<int>(name.size()));
            }
            *count = static_cast<int>(names->size());
            *list = names.release();
        },
        of_attributes ? "adios2_available_attributes" : "adios2_available_variables");
}

adios2_error sw_adios2_retrieve_names(Names *namestruct, const Buffer *data) {
    std::unique_ptr<Names> names(namestruct);
    return run([&] { give_texts(*GIVEN(namestruct), *data, "namelist"); }, "adios2_retrieve_names");
}
}
