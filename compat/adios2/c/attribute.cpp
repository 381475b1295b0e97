/* adios2_c_attribute.h, and the calls of adios2_c_io.h that define and find attributes. */
#include "binding.hpp"

using namespace sw::adios;
using namespace sw::adios::c;

namespace {

Value single_value(adios2_type type, const void *value) {
    if (type == adios2_type_string)
        return Value::of_texts({static_cast<const char *>(GIVEN(value))}, true);
    return Value::of_numbers(core(type), GIVEN(value), 1, true);
}

Value array_value(adios2_type type, const void *data, size_t size) {
    if (size == 0)
        raise(SW_E_ARGUMENT, "the array is empty");
    if (type != adios2_type_string)
        return Value::of_numbers(core(type), GIVEN(data), size, false);
    std::vector<std::string> texts;
    for (size_t i = 0; i < size; i++)
        texts.emplace_back(given(static_cast<const char *const *>(GIVEN(data))[i], "a string"));
    return Value::of_texts(std::move(texts), false);
}

adios2_attribute *define(adios2_io *io, const char *name, Value value,
                         const char *variable_name = "", const char *separator = "") {
    return pointer_to<adios2_attribute>(core(io).define_attribute(
        GIVEN(name), std::move(value), GIVEN(variable_name), GIVEN(separator), false));
}

std::vector<std::string> texts_of(Attribute attribute, bool single) {
    Value value = attribute.value();
    if (value.type != SW_STRING || value.single != single)
        raise(SW_E_TYPE, "attribute " + quote(attribute.name()) +
                             (single ? " is not a single string" : " is not an array of strings"));
    return std::move(value.texts);
}

} // namespace

adios2_attribute *adios2_define_attribute(adios2_io *io, const char *name, adios2_type type,
                                          const void *value) {
    return make([&] { return define(io, name, single_value(type, value)); });
}

adios2_attribute *adios2_define_attribute_array(adios2_io *io, const char *name, adios2_type type,
                                                const void *data, size_t size) {
    return make([&] { return define(io, name, array_value(type, data, size)); });
}

adios2_attribute *adios2_define_variable_attribute(adios2_io *io, const char *name,
                                                   adios2_type type, const void *value,
                                                   const char *variable_name,
                                                   const char *separator) {
    return make(
        [&] { return define(io, name, single_value(type, value), variable_name, separator); });
}

adios2_attribute *adios2_define_variable_attribute_array(adios2_io *io, const char *name,
                                                         adios2_type type, const void *data,
                                                         size_t size, const char *variable_name,
                                                         const char *separator) {
    return make(
        [&] { return define(io, name, array_value(type, data, size), variable_name, separator); });
}

adios2_attribute *adios2_inquire_attribute(adios2_io *io, const char *name) {
    return make(
        [&] { return pointer_to<adios2_attribute>(core(io).inquire_attribute(GIVEN(name))); });
}

adios2_attribute *adios2_inquire_variable_attribute(adios2_io *io, const char *name,
                                                    const char *variable_name,
                                                    const char *separator) {
    return make([&] {
        return pointer_to<adios2_attribute>(
            core(io).inquire_attribute(GIVEN(name), GIVEN(variable_name), GIVEN(separator)));
    });
}

adios2_error adios2_remove_attribute(adios2_bool *result, adios2_io *io, const char *name) {
    return run([&] { *GIVEN(result) = c_bool(core(io).remove_attribute(GIVEN(name))); });
}

adios2_error adios2_remove_all_attributes(adios2_io *io) {
    return run([&] { core(io).remove_all_attributes(); });
}

adios2_error adios2_attribute_name(char *name, size_t *size, const adios2_attribute *attribute) {
    return run([&] { give_text(core(attribute).name(), name, size); });
}

adios2_error adios2_attribute_type(adios2_type *type, const adios2_attribute *attribute) {
    return run([&] { *GIVEN(type) = c_type(core(attribute).type()); });
}

adios2_error adios2_attribute_type_string(char *type, size_t *size,
                                          const adios2_attribute *attribute) {
    return run([&] { give_text(type_name(core(attribute).type()), type, size); });
}

adios2_error adios2_attribute_is_value(adios2_bool *result, const adios2_attribute *attribute) {
    return run([&] { *GIVEN(result) = c_bool(core(attribute).value().single); });
}

adios2_error adios2_attribute_size(size_t *size, const adios2_attribute *attribute) {
    return run([&] { *GIVEN(size) = core(attribute).value().size(); });
}

adios2_error adios2_attribute_data(void *data, size_t *size, const adios2_attribute *attribute) {
    return run([&] {
        Value value = core(attribute).value();
        *GIVEN(size) = value.size();
        if (value.type != SW_STRING || value.single) {
            const std::string &bytes = value.type == SW_STRING ? value.texts[0] : value.bytes;
            bytes.copy(static_cast<char *>(GIVEN(data)), bytes.size());
            return;
        }
        char **buffers = static_cast<char **>(GIVEN(data));
        for (const std::string &text : value.texts)
            text.copy(given(*buffers++, "a buffer"), text.size());
    });
}

adios2_error adios2_attribute_string_data(const adios2_attribute *attribute, char *data,
                                          size_t *length) {
    return run([&] { give_text(texts_of(core(attribute), true)[0], data, GIVEN(length)); });
}

adios2_error adios2_attribute_string_data_array(const adios2_attribute *attribute, char **data,
                                                size_t *lengths) {
    return run([&] {
        std::vector<std::string> texts = texts_of(core(attribute), false);
        for (size_t i = 0; i < texts.size(); i++)
            give_text(texts[i], data ? data[i] : nullptr, GIVEN(lengths) + i);
    });
}
