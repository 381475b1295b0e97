#pragma once

#include <iterator>

#include "adios2/common/ADIOSTypes.h"

namespace adios2 {

class Engine;

namespace detail {

/* The engine's own memory for one put, which the program fills before the step ends. */
template <class T> class Span {
  public:
    class iterator {
      public:
        using iterator_category = std::forward_iterator_tag;
        using difference_type = std::ptrdiff_t;
        using value_type = T;
        using pointer = T *;
        using reference = T &;

        iterator(T *at) : m_At(at) {
        }
        iterator &operator++() {
            ++m_At;
            return *this;
        }
        iterator operator++(int) {
            return m_At++;
        }
        T &operator*() const {
            return *m_At;
        }
        T *operator->() const {
            return m_At;
        }
        bool operator==(const iterator &other) const {
            return m_At == other.m_At;
        }
        bool operator!=(const iterator &other) const {
            return m_At != other.m_At;
        }

      private:
        T *m_At;
    };

    Span(Span &&) noexcept = default;
    Span &operator=(Span &&) noexcept = default;

    size_t size() const noexcept;
    T *data() const noexcept;
    T &at(size_t position);
    const T &at(size_t position) const;
    T &operator[](size_t position);
    const T &operator[](size_t position) const;
    iterator begin() noexcept {
        return data();
    }
    iterator end() noexcept {
        return data() + size();
    }

  private:
    friend class adios2::Engine;
    explicit Span(sw::adios::Span *span) : m_Span(span) {
    }
    sw::adios::Span *m_Span;
};

} // namespace detail
} // namespace adios2
