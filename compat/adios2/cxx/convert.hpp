/* Between the classes of the C++ API and the handles of the core, and between C++'s types and
 * Stepwell's. All that depends on an element's type at compile time is here, and is short. */
#pragma once

#include <adios2.h>

#include "core/adios.hpp"

#include <cstring>

namespace sw::adios {

/* What an adios2::Selection holds. */
struct Request {
    Selection selection;
    adios2::Accuracy accuracy{};
};

/* The one friend of the API's classes. */
struct Access {
    template <class Object> static uint64_t number(const Object &object) {
        return object.m_Handle;
    }
    template <class Object> static Object wrap(Handle handle) {
        Object object;
        object.m_Handle = handle.number;
        return object;
    }
    static adios2::Operator wrap_operator(Operator handle) {
        auto result = wrap<adios2::Operator>(handle);
        if (handle.number)
            result.m_Type = handle.operation().type;
        return result;
    }
    static const Selection *selection(const adios2::Selection &selection);
};

inline Io core(adios2::IO io) {
    return {{Access::number(io)}};
}
inline Engine core(adios2::Engine engine) {
    return {{Access::number(engine)}};
}
inline Operator core(const adios2::Operator &op) {
    return {{op ? Access::number(op) : 0}};
}
inline Variable core(adios2::VariableNT variable) {
    return {{Access::number(variable)}};
}
template <class T> Variable core(adios2::Variable<T> variable) {
    return {{Access::number(variable)}};
}
template <class T> Attribute core(adios2::Attribute<T> attribute) {
    return {{Access::number(attribute)}};
}
template <class T> adios2::VariableNT untyped(adios2::Variable<T> variable) {
    return Access::wrap<adios2::VariableNT>(core(variable));
}

inline bool is_column_major(const std::string &language) {
    return language == "Fortran" || language == "Matlab" || language == "R";
}

template <class T> constexpr bool is_text = std::is_same_v<T, std::string>;

template <class T> sw_type type_of() {
    using adios2::cdouble, adios2::cfloat, std::is_same_v;
    if constexpr (is_same_v<T, char>)
        return char_type();
    else if constexpr (std::is_integral_v<T>)
        return sw_type((std::is_signed_v<T> ? SW_INT8 : SW_UINT8) + __builtin_ctz(sizeof(T)));
    else
        return is_same_v<T, float>         ? SW_FLOAT32
               : is_same_v<T, double>      ? SW_FLOAT64
               : is_same_v<T, long double> ? SW_LONG_DOUBLE
               : is_same_v<T, cfloat>      ? SW_COMPLEX64
               : is_same_v<T, cdouble>     ? SW_COMPLEX128
                                           : SW_STRING;
}

sw_type stored_type(adios2::DataType type);
adios2::DataType data_type(sw_type type); /* None for one that ADIOS2 lacks */

/* The variable or attribute, if it exists and has this type; or else none. */
template <class Object> Object if_type(Object object, sw_type type) {
    return object.number && object.type() == type ? object : Object{};
}

template <class Object> adios2::DataType data_type_of(Object object) {
    return object.number ? data_type(object.type()) : adios2::DataType::None;
}

/* Strings have no extremes. */
template <class T> T number_in(const Element &element) {
    T result{};
    if constexpr (!is_text<T>)
        std::memcpy(static_cast<void *>(&result), element.bytes, sizeof result);
    return result;
}

/* `data` has `count` elements of `type`, which for SW_STRING are std::string. */
Value value_of(sw_type type, const void *data, size_t count, bool single);

template <class T> std::vector<T> elements_of(Attribute attribute) {
    Value value = attribute.value();
    if constexpr (is_text<T>) {
        return std::move(value.texts);
    } else {
        std::vector<T> result(value.bytes.size() / sizeof(T));
        if (!result.empty())
            std::memcpy(static_cast<void *>(result.data()), value.bytes.data(),
                        result.size() * sizeof(T));
        return result;
    }
}

/* Puts and gets, in which the elements of a string variable are std::string. */
void put(Engine engine, Variable variable, const void *data, Mode launch);
void put_one(Engine engine, Variable variable, const void *datum);
void get(Engine engine, Variable variable, void *data, Mode launch,
         const Selection *selection = nullptr);
void get_one(Engine engine, Variable variable, void *datum);

/* The elements that a get's buffer needs, which with a memory selection is more than it reads. */
size_t buffer_size(Variable variable, const Selection *selection = nullptr);

template <class T>
void get_vector(Engine engine, Variable variable, std::vector<T> &data, Mode launch,
                const Selection *selection = nullptr) {
    data.resize(buffer_size(variable, selection));
    get(engine, variable, data.data(), launch, selection);
}

/* Info is that of Variable<T>, or with T void, of VariableNT. */
template <class Info, class T>
std::vector<Info> infos_of(std::vector<BlockInfo> &&blocks, size_t step) {
    std::vector<Info> infos(blocks.size());
    for (size_t i = 0; i < blocks.size(); i++) {
        Info &info = infos[i];
        BlockInfo &block = blocks[i];
        info.Start.swap(block.start);
        info.Count.swap(block.count);
        info.WriterID = block.writer;
        info.BlockID = block.id;
        info.Step = step;
        info.IsValue = block.is_value;
        info.IsReverseDims = block.reversed;
        if constexpr (is_text<T>) {
            info.Value.swap(block.text);
        } else if constexpr (!std::is_void_v<T>) {
            info.Min = number_in<T>(block.extremes.min);
            info.Max = number_in<T>(block.extremes.max);
            info.Value = block.is_value ? info.Min : T();
        }
    }
    return infos;
}

/* The blocks of all steps within reach, by the step's position, or with `absolute`, its number. */
template <class Info, class T>
std::map<size_t, std::vector<Info>> infos_by_step(Variable variable, bool absolute) {
    std::map<size_t, std::vector<Info>> result;
    for (size_t position = 0, steps = variable.steps(); position < steps; position++) {
        size_t step = absolute ? variable.step_at(position) : position;
        result.emplace_hint(result.end(), step,
                            infos_of<Info, T>(variable.blocks_at(position), step));
    }
    return result;
}

} // namespace sw::adios

/* The core has classes with the names of the API's, so its own are qualified by this. */
namespace layer = sw::adios;
using Text = const std::string &;
using layer::Access, layer::core, layer::type_of;
