#include "terms.hpp"

#include <ios>
#include <stdexcept>

#include "checks.hpp"

namespace sw::adios {

namespace {

template <class Standard> struct Thrown : Standard, Failure {
    explicit Thrown(const sw_error &cause) : Standard(cause.message), Failure{cause} {
    }
    const char *what() const noexcept override {
        return error.message;
    }
};

} // namespace

void raise(const sw_error &error) {
    switch (error.status) {
    case SW_E_ARGUMENT:
    case SW_E_BOUNDS:
    case SW_E_TYPE:
    case SW_E_STALE:
    case SW_E_PARAMETER:
    case SW_E_NO_STEP:
    case SW_E_NO_VARIABLE:
    case SW_E_MISMATCH:
    case SW_E_GAP:
    case SW_E_UNSUPPORTED: /* as for an operator or an engine that ADIOS2 was built without */
        throw Thrown<std::invalid_argument>(error);
    case SW_E_ORDER:
        throw Thrown<std::logic_error>(error);
    case SW_E_NO_DATASET:
    case SW_E_IO:
    case SW_E_EXISTS:
    case SW_E_LOCKED:
    case SW_E_TIMEOUT:
        throw Thrown<std::ios_base::failure>(error);
    default:
        throw Thrown<std::runtime_error>(error);
    }
}

void raise(sw_status status, const std::string &message) {
    sw_error error;
    sw_fail(&error, status, 0, "%s", message.c_str());
    raise(error);
}

void unsupported(const std::string &feature) {
    raise(SW_E_UNSUPPORTED, "Stepwell's ADIOS2 does not support " + feature);
}

std::string quote(const std::string &text) {
    return sw_quote(text.data(), text.size()).text;
}

std::string spell(const Dims &dims) {
    return "(" + join(dims) + (dims.size() == 1 ? ",)" : ")");
}

sw_type char_type() {
    static const sw_type type = made<sw_type>(sw_type_named, "char(1)");
    return type;
}

std::string type_name(sw_type type) {
    switch (type) {
    case SW_FLOAT32:
        return "float";
    case SW_FLOAT64:
        return "double";
    case SW_LONG_DOUBLE:
        return "long double";
    case SW_COMPLEX64:
        return "float complex";
    case SW_COMPLEX128:
        return "double complex";
    case SW_BYTES:
        return "string";
    default:
        break;
    }
    const char *name = type == char_type() ? "char" : sw_type_name(type);
    if (!name)
        raise(SW_E_TYPE, "there is no type " + std::to_string(type));
    return name + std::string(type >= SW_INT8 && type <= SW_UINT64 ? "_t" : "");
}

Value Value::of_numbers(sw_type type, const void *data, size_t count, bool single) {
    Value value{type, single, std::string(product({count}, sw_type_size(type)), '\0'), {}};
    if (count > 0) /* This zeroes a long double's padding, so that equal values have equal bytes. */
        sw_copy_elements(type, value.bytes.data(), data, count);
    return value;
}

Value Value::of_texts(std::vector<std::string> texts, bool single) {
    return {SW_STRING, single, {}, std::move(texts)};
}

size_t Value::size() const {
    return is_text(type) ? texts.size() : bytes.size() / sw_type_size(type);
}

} // namespace sw::adios
