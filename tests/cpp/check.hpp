/* Checks for the C++ test programs. One that fails ends the process. */
#ifndef CHECK_HPP
#define CHECK_HPP

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include <stepwell.hpp>

inline void check(bool holds, const char *text, int line) {
    if (holds)
        return;
    (void)std::fprintf(stderr, "line %d: failed: %s\n", line, text);
    std::_Exit(1);
}

template <class Work> sw::Error error_of(Work work, sw_status status, const char *words, int line) {
    try {
        work();
    } catch (const sw::Error &error) {
        const std::string message = error.what();
        check(error.status() == status && message.find(words) != std::string::npos,
              (std::to_string(error.status()) + " " + message).c_str(), line);
        return error;
    }
    check(false, "nothing was thrown", line);
    std::abort();
}

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __LINE__)

/* The statement throws that status, with those words in the message. Gives the error. */
#define THROWS(status, words, ...) error_of([&] { __VA_ARGS__; }, status, words, __LINE__)

template <class T> std::vector<T> all(const sw::Range<T> &range) {
    return {range.begin(), range.end()};
}

#endif
