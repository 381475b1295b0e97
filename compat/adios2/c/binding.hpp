/* How the C API's arguments become the layer's, and the layer's exceptions become error codes. */
#pragma once

#pragma GCC visibility push(default)
#include <adios2_c.h>

/* ADIOS2's Fortran library starts through this, with "Fortran" as the language. */
extern "C" adios2_adios *adios2_init_config_glue_serial(const char *config_file,
                                                        const char *language);
#pragma GCC visibility pop

#include "core/adios.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <system_error>

/* The argument of this name, which must not be NULL. */
#define GIVEN(pointer) sw::adios::c::given(pointer, #pointer)

namespace sw::adios::c {

template <class T> T *given(T *pointer, const char *name) {
    if (!pointer)
        raise(SW_E_ARGUMENT, std::string(name) + " is NULL");
    return pointer;
}

/* Prints the exception that is being handled, and gives its code. */
inline adios2_error report(const char *call) noexcept {
    auto print = [call](const std::exception &failure, adios2_error code) {
        (void)std::fprintf(stderr, "%s: %s\n", call, failure.what());
        return code;
    };
    try {
        throw;
    } catch (const std::invalid_argument &failure) {
        return print(failure, adios2_error_invalid_argument);
    } catch (const std::system_error &failure) {
        return print(failure, adios2_error_system_error);
    } catch (const std::runtime_error &failure) {
        return print(failure, adios2_error_runtime_error);
    } catch (const std::exception &failure) {
        return print(failure, adios2_error_exception);
    }
}

/* Runs the body of a call that returns a code. */
template <class Body>
adios2_error run(Body body, const char *call = __builtin_FUNCTION()) noexcept {
    try {
        body();
        return adios2_error_none;
    } catch (const std::exception &) {
        return report(call);
    }
}

/* Runs the body of a call that returns a pointer, which is NULL after a failure. */
template <class Body> auto make(Body body, const char *call = __builtin_FUNCTION()) noexcept {
    decltype(body()) result = nullptr;
    run([&] { result = body(); }, call);
    return result;
}

/* A pointer of the C API holds a handle's number, except that of an Adios. */
template <class Pointee> Pointee *pointer_to(Handle handle) {
    return reinterpret_cast<Pointee *>(handle.number); // NOLINT(performance-no-int-to-ptr)
}

inline Handle handle_in(const void *pointer, const char *name) {
    return {reinterpret_cast<uintptr_t>(given(pointer, name))};
}

inline Adios &core(adios2_adios *adios) {
    return *reinterpret_cast<Adios *>(GIVEN(adios));
}

inline Io core(const adios2_io *io) {
    return {handle_in(io, "io")};
}

inline Variable core(const adios2_variable *variable) {
    return {handle_in(variable, "variable")};
}

inline Attribute core(const adios2_attribute *attribute) {
    return {handle_in(attribute, "attribute")};
}

inline Engine core(const adios2_engine *engine) {
    return {handle_in(engine, "engine")};
}

inline Operator core(const adios2_operator *op) {
    return {handle_in(op, "op")};
}

/* By the numbers of adios2_mode. */
constexpr Mode modes[] = {Mode::Undefined,       Mode::Write,    Mode::Read,
                          Mode::Append,          Mode::Deferred, Mode::Sync,
                          Mode::ReadRandomAccess};

inline Mode core(adios2_mode mode) {
    if (static_cast<size_t>(mode) >= std::size(modes))
        raise(SW_E_ARGUMENT, std::to_string(static_cast<int>(mode)) + " is not an adios2_mode");
    return modes[mode];
}

/* By the numbers of adios2_type. */
constexpr sw_type types[] = {SW_STRING, SW_FLOAT32, SW_FLOAT64, SW_COMPLEX64,  SW_COMPLEX128,
                             SW_INT8,   SW_INT16,   SW_INT32,   SW_INT64,      SW_UINT8,
                             SW_UINT16, SW_UINT32,  SW_UINT64,  SW_LONG_DOUBLE};

inline sw_type core(adios2_type type) {
    if (static_cast<size_t>(type) >= std::size(types))
        raise(SW_E_ARGUMENT, std::to_string(static_cast<int>(type)) + " is not an adios2_type");
    return types[type];
}

inline adios2_type c_type(sw_type type) {
    const sw_type *found = std::find(std::begin(types), std::end(types), type);
    return found == std::end(types) ? adios2_type_unknown : static_cast<adios2_type>(found - types);
}

inline adios2_bool c_bool(bool value) {
    return value ? adios2_true : adios2_false;
}

/* NULL stands for none. */
inline Dims dims_of(size_t ndims, const size_t *values) {
    if (values && ndims > SW_MAX_DIMS)
        raise(SW_E_ARGUMENT, "ndims is " + std::to_string(ndims) + ", and the limit is " +
                                 std::to_string(SW_MAX_DIMS));
    return values ? Dims(values, values + ndims) : Dims();
}

/* Gives the size, and unless `buffer` is NULL, the text without a terminator. */
inline void give_text(const std::string &text, char *buffer, size_t *size) {
    *GIVEN(size) = text.size();
    if (buffer)
        text.copy(buffer, text.size());
}

inline adios2_adios *start(const char *config_file, Comm comm, const char *language) {
    bool column_major = std::strcmp(GIVEN(language), "Fortran") == 0;
    return reinterpret_cast<adios2_adios *>(
        new Adios(GIVEN(config_file), std::move(comm), column_major));
}

inline Variable variable_named(Engine engine, const std::string &name) {
    Variable variable = engine.io().inquire_variable(name);
    if (!variable)
        raise(SW_E_NO_VARIABLE, "there is no variable " + quote(name));
    return variable;
}

/* The one string that a variable's selection holds. */
inline std::string get_text(Engine engine, Variable variable) {
    if (variable.type() != SW_STRING)
        raise(SW_E_TYPE, "variable " + quote(variable.name()) + " is not a string");
    std::vector<std::string> texts = engine.get_texts(variable);
    if (texts.size() != 1)
        raise(SW_E_ARGUMENT, "variable " + quote(variable.name()) + " has " +
                                 std::to_string(texts.size()) +
                                 " strings in its selection; select one");
    return texts[0];
}

inline void put_text(Engine engine, Variable variable, std::string_view text, Mode launch) {
    if (variable.size() != 1)
        raise(SW_E_ARGUMENT, "variable " + quote(variable.name()) +
                                 " is an array of strings, and only one can be put");
    sw_string element = {text.data(), text.size()};
    /* The element ends with this call. */
    engine.put(variable, &element, launch == Mode::Deferred ? Mode::Sync : launch);
}

} // namespace sw::adios::c
