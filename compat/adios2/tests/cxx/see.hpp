/* Prints an expression with its value, or with the class of the exception that it throws. */
#pragma once

#include <adios2.h>

#include <fstream>

using namespace adios2;
using std::string;
using std::vector;

static std::ofstream seen;

template <class T> void show(const T &value) {
    seen << value;
}
inline void show(signed char value) {
    seen << int(value);
}
inline void show(unsigned char value) {
    seen << int(value);
}
inline void show(char value) {
    seen << int(value);
}
inline void show(const string &text) {
    seen << '"' << text << '"';
}
template <class T> void show(const vector<T> &items);
template <class K, class V> void show(const std::map<K, V> &items);

template <class A, class B> void show(const std::pair<A, B> &pair) {
    show(pair.first);
    seen << ':';
    show(pair.second);
}

template <class Items> void show_each(const Items &items) {
    seen << '[';
    for (const auto &item : items) {
        show(item);
        seen << ' ';
    }
    seen << ']';
}
template <class T> void show(const vector<T> &items) {
    show_each(items);
}
template <class K, class V> void show(const std::map<K, V> &items) {
    show_each(items);
}

/* The class of the exception that is being handled. */
inline void show_thrown() {
    try {
        throw;
    } catch (const std::invalid_argument &) {
        seen << "invalid_argument";
    } catch (const std::logic_error &) {
        seen << "logic_error";
    } catch (const std::ios_base::failure &) {
        seen << "ios_base::failure";
    } catch (const std::runtime_error &) {
        seen << "runtime_error";
    }
}

#define REPORT(text, action)                                                                       \
    do {                                                                                           \
        seen << (text) << " -> ";                                                                  \
        try {                                                                                      \
            action;                                                                                \
        } catch (...) {                                                                            \
            show_thrown();                                                                         \
        }                                                                                          \
        seen << std::endl;                                                                         \
    } while (false)
#define SEE(...) REPORT(#__VA_ARGS__, show(__VA_ARGS__))
#define TRY(...) REPORT(#__VA_ARGS__, (__VA_ARGS__, seen << "done"))

template <class T> vector<T> ramp(size_t count, size_t first) {
    vector<T> values(count);
    for (T &value : values)
        value = T(first++);
    return values;
}

template <class T> vector<T> fetch(Engine engine, Variable<T> variable) {
    vector<T> values;
    engine.Get(variable, values, Mode::Sync);
    return values;
}
