/* Small things that all of the layer uses: calls into the library, and checks of sizes and names.
 */
#pragma once

#include <memory>
#include <strings.h>

#include "terms.hpp"

namespace sw::adios {

/* Calls the library, and raises its failure. */
template <class Function, class... Arguments> void call(Function function, Arguments... arguments) {
    sw_error error;
    if (function(arguments..., &error) != SW_OK)
        raise(error);
}

/* The same for a function whose last argument before the error is its result. */
template <class Result, class Function, class... Arguments>
Result made(Function function, Arguments... arguments) {
    Result result{};
    call(function, arguments..., &result);
    return result;
}

template <auto release> struct Releaser {
    template <class Object> void operator()(Object *object) const noexcept {
        release(object);
    }
};
template <class Object, auto release> using Owned = std::unique_ptr<Object, Releaser<release>>;

inline bool is_text(sw_type type) {
    return type == SW_STRING || type == SW_BYTES;
}

inline bool same_word(const std::string &one, const char *other) {
    return strcasecmp(one.c_str(), other) == 0;
}

inline bool starts_with(std::string_view text, std::string_view prefix) {
    return text.substr(0, prefix.size()) == prefix;
}

inline uint64_t product(const Dims &dims, uint64_t factor = 1) {
    bool overflows = false;
    for (uint64_t length : dims) {
        if (length == 0)
            return 0;
        overflows |= __builtin_mul_overflow(factor, length, &factor);
    }
    if (overflows || factor > INT64_MAX)
        raise(SW_E_BOUNDS, "a count of " + spell(dims) + " is too large");
    return factor;
}

inline std::string join(const Dims &dims) {
    std::string text;
    for (uint64_t length : dims)
        text += (text.empty() ? "" : ", ") + std::to_string(length);
    return text;
}

[[noreturn]] inline void refuse(const std::string &variable, const std::string &cause,
                                sw_status status = SW_E_ARGUMENT) {
    raise(status, "variable " + quote(variable) + ": " + cause);
}

/* The library would refuse such a name only when it is stored, which may be much later. */
inline void check_name(const char *what, const std::string &name) {
    if (name.empty() || name.size() > SW_MAX_NAME || name.find('\0') != std::string::npos ||
        !sw_utf8_valid(name.data(), name.size()))
        raise(SW_E_ARGUMENT, std::string(what) + " " + quote(name) + ": a name is 1 to " +
                                 std::to_string(SW_MAX_NAME) + " bytes of UTF-8, with no NUL");
}

} // namespace sw::adios
