/* Stepwell for C++17, as a header over the C library. docs/cpp.md is the guide.
 *
 * The rules of stepwell.h hold here too, and its constants are used as they are. A failure throws
 * sw::Error. Nothing here can dangle: what a reader gives out shares its ownership, and a writer
 * gives out only plain values.
 *
 * To open on a communicator, include <mpi.h> before this header, or <stepwell_mpi.h> anywhere.
 */
#ifndef STEPWELL_HPP
#define STEPWELL_HPP

#include <algorithm>
#include <array>
#include <chrono>
#include <complex>
#include <condition_variable>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <functional>
#include <iterator>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include <stepwell.h>
#if defined(MPI_VERSION) && __has_include(<stepwell_mpi.h>)
#include <stepwell_mpi.h>
#endif

namespace sw {

/* ---- Errors ---------------------------------------------------------------------------------- */

class Error : public std::runtime_error {
  public:
    explicit Error(const sw_error &error)
        : std::runtime_error(error.message), status_(error.status), rank_(error.rank),
          os_errno_(error.os_errno), names_its_place_(true) {
    }
    Error(sw_status status, const std::string &message)
        : std::runtime_error(message), status_(status) {
    }

    sw_status status() const noexcept {
        return status_;
    }
    /* Where it happened; -1 in a serial program, and for what concerns no writer. */
    int rank() const noexcept {
        return rank_;
    }
    int os_errno() const noexcept {
        return os_errno_;
    }

  private:
    friend class Array;
    friend class Writer;

    /* Gives a failure that this header found the context that the C library gives its own. */
    Error at(const std::string &variable, int rank) const {
        if (names_its_place_)
            return *this;
        const std::string on_rank = rank < 0 ? "" : ", rank " + std::to_string(rank);
        Error error(status_, "variable \"" + variable + '"' + on_rank + ": " + what());
        error.rank_ = rank;
        error.names_its_place_ = true;
        return error;
    }

    sw_status status_;
    int rank_ = -1;
    int os_errno_ = 0;
    bool names_its_place_ = false;
};

/* Calls a function of the C library with these arguments and an sw_error, which it may throw. */
template <class Function, class... Arguments> void call(Function function, Arguments... arguments) {
    sw_error error;
    if (function(arguments..., &error) != SW_OK)
        throw Error(error);
}

namespace detail {

/* Throws from a function of its own, which leaves the caller small enough to be inlined. */
template <class Message>
[[noreturn, gnu::cold, gnu::noinline]] void fail(sw_status status, Message message) {
    throw Error(status, message());
}

/* Null for an empty string if `optional`. */
inline const char *c_str(const std::string &text, bool optional = false) {
    if (std::strlen(text.c_str()) != text.size())
        fail(SW_E_ARGUMENT, [] { return "a name, a path or a setting holds a NUL character"; });
    return optional && text.empty() ? nullptr : text.c_str();
}

template <class T> T sized() {
    T value{};
    value.struct_size = sizeof value;
    return value;
}

template <class T> T *if_open(T *handle) {
    if (!handle)
        fail(SW_E_ORDER, [] { return "the object was closed, or moved from"; });
    return handle;
}

template <class T>
constexpr bool is_index = std::is_integral_v<T> ||
                          (std::is_enum_v<T> && std::is_convertible_v<T, int>);

} // namespace detail

/* ---- Shapes and boxes ------------------------------------------------------------------------ */

/* A number for each axis, from integers of any types, as in {n, 3}, or from a container of them.
 * A negative one is refused by the call that takes it, which can name the variable. */
class Dims {
  public:
    /* Not "= default", with which every {} would zero all the numbers. */
    Dims() {
    }
    template <class... Index, std::enable_if_t<(detail::is_index<Index> && ...), int> = 0>
    Dims(Index... numbers) {
        (push_back(numbers), ...);
    }
    template <class List, class Index = std::decay_t<decltype(*std::begin(std::declval<List &>()))>,
              std::enable_if_t<detail::is_index<Index> && !std::is_same_v<Index, char>, int> = 0>
    Dims(const List &numbers) {
        for (Index number : numbers)
            push_back(number);
    }
    Dims(const Dims &other) {
        *this = other;
    }
    Dims &operator=(const Dims &other) {
        if (this != &other)
            std::copy(other.begin(), other.end(), numbers_);
        size_ = other.size_;
        has_negative_ = other.has_negative_;
        return *this;
    }

    template <class Index> void push_back(Index number) {
        if (size_ == SW_MAX_DIMS)
            detail::fail(SW_E_ARGUMENT,
                         [] { return "more than " + std::to_string(SW_MAX_DIMS) + " dimensions"; });
        numbers_[size_++] = static_cast<std::uint64_t>(number);
        has_negative_ |= static_cast<std::int64_t>(number) < 0;
    }

    /* Throws if a number is negative. `what` is their name in the message. */
    const Dims &checked(const char *what) const {
        if (has_negative_)
            detail::fail(SW_E_ARGUMENT,
                         [&] { return what + (" " + str()) + " has a negative number"; });
        return *this;
    }

    std::size_t size() const {
        return size_;
    }
    bool empty() const {
        return size_ == 0;
    }
    const std::uint64_t *begin() const {
        return numbers_;
    }
    const std::uint64_t *end() const {
        return numbers_ + size_;
    }
    std::uint64_t operator[](std::size_t axis) const {
        if (axis >= size_)
            detail::fail(SW_E_BOUNDS,
                         [&] { return str() + " has no axis " + std::to_string(axis); });
        return numbers_[axis];
    }

    /* The product of the numbers. */
    std::size_t elements() const {
        std::size_t product = 1;
        for (std::uint64_t number : checked("the shape"))
            if (__builtin_mul_overflow(product, number, &product))
                detail::fail(SW_E_ARGUMENT, [&] { return "shape " + str() + " is too large"; });
        return product;
    }

    std::string str() const {
        std::string text;
        for (std::uint64_t number : *this)
            text += (text.empty() ? "" : ", ") + std::to_string(static_cast<std::int64_t>(number));
        return "(" + text + ")";
    }

    friend bool operator==(const Dims &a, const Dims &b) {
        return std::equal(a.begin(), a.end(), b.begin(), b.end());
    }
    friend bool operator!=(const Dims &a, const Dims &b) {
        return !(a == b);
    }

  private:
    std::size_t size_ = 0;
    bool has_negative_ = false;
    std::uint64_t numbers_[SW_MAX_DIMS];
};

namespace detail {

struct Placement;

inline Dims dims(int ndim, const std::uint64_t *numbers) {
    Dims result;
    for (int axis = 0; numbers && axis < ndim; axis++)
        result.push_back(numbers[axis]);
    return result;
}

inline const std::uint64_t *or_null(const Dims &numbers) {
    return numbers.empty() ? nullptr : numbers.begin();
}

inline int ndim(const Dims &numbers) {
    return static_cast<int>(numbers.size());
}

} // namespace detail

/* A part of a variable, and where it lies in the caller's buffer. An empty start is the origin, and
 * an empty count reaches to the end. The methods give a changed copy. */
class Box {
  public:
    /* Not "= default", as in Dims. */
    Box() {
    }
    Box(const Dims &start, const Dims &count) : start_(start), count_(count) {
    }

    /* The buffer has this many more cells on both sides: one width for all axes, or one each. */
    [[nodiscard]] Box ghosts(const Dims &widths) const {
        return within({}, widths);
    }

    /* The buffer is an array of `shape`, which holds the box at `start`. */
    [[nodiscard]] Box within(const Dims &shape, const Dims &start) const {
        Box box = *this;
        box.memory_shape_ = shape;
        box.memory_start_ = start;
        return box;
    }

    /* For reading: the elements start + i * stride. */
    [[nodiscard]] Box stride(const Dims &stride) const {
        Box box = *this;
        box.stride_ = stride;
        return box;
    }

    /* For reading: within one block, from its own origin. */
    [[nodiscard]] Box in_block(std::uint64_t index) const {
        Box box = *this;
        box.block_ = index;
        return box;
    }

  private:
    friend struct detail::Placement;
    friend class Array;
    friend class Writer;
    /* With no memory_shape_, memory_start_ holds the widths of the ghost cells. */
    Dims start_, count_, stride_, memory_shape_, memory_start_;
    std::optional<std::uint64_t> block_;
};

struct Part {
    std::uint64_t start, count;
};

/* Part `index` of `length` cut into even `parts`. */
template <class Length, class Parts, class Index>
Part split(Length length, Parts parts, Index index) {
    const Dims given = Dims(length, parts, index).checked("the split");
    Part part{};
    call(sw_split, given[0], given[1], given[2], &part.start, &part.count);
    return part;
}

/* ---- Types ----------------------------------------------------------------------------------- */

namespace detail {

template <class T>
constexpr bool is_text = std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view> ||
                         std::is_same_v<T, const char *> || std::is_same_v<T, char *>;

/* The constant that stands for T, or 0. */
template <class T> constexpr sw_type constant_type() {
    using std::is_same_v;
    if constexpr (is_same_v<T, bool>)
        return SW_BOOL;
    else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
        /* A plain char has one type on all machines, whatever its sign there. */
        const int first = std::is_signed_v<T> || is_same_v<T, char> ? SW_INT8 : SW_UINT8;
        return static_cast<sw_type>(first + __builtin_ctz(sizeof(T)));
    }
#ifdef SW_LONG_DOUBLE
    else if constexpr (is_same_v<T, long double>)
        return SW_LONG_DOUBLE;
    else if constexpr (is_same_v<T, std::complex<long double>>)
        return SW_COMPLEX_LONG_DOUBLE;
#endif
    else
        return is_same_v<T, float>                  ? SW_FLOAT32
               : is_same_v<T, double>               ? SW_FLOAT64
               : is_same_v<T, std::complex<float>>  ? SW_COMPLEX64
               : is_same_v<T, std::complex<double>> ? SW_COMPLEX128
               : is_text<T>                         ? SW_STRING
                                                    : sw_type{};
}

/* Takes C arrays and std::arrays off a type, at any depth. */
template <class T> struct Fixed {
    using Element = T;
    static constexpr std::size_t elements = 1;
    static void add_axes(Dims &) {
    }
};
template <class T, std::size_t N> struct Fixed<T[N]> {
    using Element = typename Fixed<std::remove_cv_t<T>>::Element;
    static constexpr std::size_t elements = N * Fixed<std::remove_cv_t<T>>::elements;
    static void add_axes(Dims &shape) {
        shape.push_back(N);
        Fixed<std::remove_cv_t<T>>::add_axes(shape);
    }
};
template <class T, std::size_t N> struct Fixed<std::array<T, N>> : Fixed<T[N]> {
    static_assert(sizeof(std::array<T, N>) == sizeof(T[N]), "this std::array has padding");
};

} // namespace detail

/* Specialise this, next to a type of your own, to return record(), enumeration() or any other
 * sw_type of its size. An enum that is not described is stored as its integers. */
template <class T> sw_type describe() {
    static_assert(std::is_enum_v<T>, "Stepwell does not know this type: specialise sw::describe");
    if constexpr (std::is_enum_v<T>)
        return detail::constant_type<std::underlying_type_t<T>>();
    else
        return sw_type{};
}

template <class T> sw_type type_of() {
    if constexpr (detail::constant_type<T>() != sw_type{})
        return detail::constant_type<T>();
    else {
        static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>,
                      "an element must be a string, or trivially copyable and not a pointer");
        static const sw_type type = [] {
            const sw_type described = describe<T>();
            if (sw_type_size(described) != sizeof(T))
                throw Error(SW_E_TYPE, "sw::describe gives a type of " +
                                           std::to_string(sw_type_size(described)) +
                                           " bytes for one of " + std::to_string(sizeof(T)));
            return described;
        }();
        return type;
    }
}

inline sw_type type_named(const std::string &name) {
    sw_type type{};
    call(sw_type_named, detail::c_str(name), &type);
    return type;
}

/* A member of the struct T, as in {"id", &T::id}. The last axis of an array of char is text. */
template <class T> struct Field {
    template <class Member, class Base>
    Field(const char *field_name, Member Base::*member) : name(field_name) {
        using Fixed = detail::Fixed<std::remove_cv_t<Member>>;
        using Element = typename Fixed::Element;
        static_assert(!detail::is_text<Element>, "text in a record must be an array of char");
        Fixed::add_axes(shape);
        type = type_of<Element>();
        if (std::is_same_v<Element, char> && !shape.empty()) {
            type = type_named("char(" + std::to_string(shape[shape.size() - 1]) + ")");
            shape = detail::dims(detail::ndim(shape) - 1, shape.begin());
        }
        /* Only addresses are taken, so T needs no constructor. */
        struct alignas(T) Room {
            char bytes[sizeof(T)];
        };
        const auto room = std::make_unique<Room>();
        const T *object = reinterpret_cast<const T *>(room.get());
        offset = static_cast<std::size_t>(
            reinterpret_cast<const char *>(std::addressof(object->*member)) - room->bytes);
    }

    const char *name;
    sw_type type;
    std::size_t offset;
    Dims shape;
};

template <class T> sw_type record(std::initializer_list<Field<T>> members) {
    std::vector<sw_field> fields;
    for (const Field<T> &at : members)
        fields.push_back({at.name, at.type, at.offset, detail::ndim(at.shape), at.shape.begin()});
    sw_type type{};
    call(sw_record_type, fields.data(), fields.size(), sizeof(T), &type);
    return type;
}

template <class T> sw_type enumeration(std::initializer_list<std::pair<const char *, T>> values) {
    using Base = std::underlying_type_t<T>;
    std::vector<sw_label> labels;
    for (const auto &[name, value] : values) {
        sw_number number{std::is_signed_v<Base> ? SW_INT64 : SW_UINT64, {}};
        number.as.uint64 = static_cast<std::uint64_t>(value);
        labels.push_back({name, number});
    }
    sw_type type{};
    call(sw_enum_type, type_of<Base>(), labels.data(), labels.size(), &type);
    return type;
}

/* ---- Buffers --------------------------------------------------------------------------------- */

namespace detail {

template <class T, class = void> constexpr bool is_container = false;
template <class T>
constexpr bool is_container<T, std::void_t<decltype(*std::data(std::declval<T &>())),
                                           decltype(std::size(std::declval<T &>()))>> = true;

/* Row-major elements in the caller's memory. A pointer does not tell their shape. */
template <class T> struct Buffer {
    using Element = std::remove_const_t<T>;
    T *data;
    bool has_shape;
    Dims shape;

    static sw_type type() {
        return type_of<Element>();
    }
};

/* `length` is null for a pointer. */
template <class Item> auto items_at(Item *items, const std::size_t *length) {
    using Inner = Fixed<std::remove_const_t<Item>>;
    using Element = typename Inner::Element;
    using T = std::conditional_t<std::is_const_v<Item>, const Element, Element>;
    Buffer<T> buffer{reinterpret_cast<T *>(items), length != nullptr, {}};
    if (length) {
        buffer.shape.push_back(*length);
        Inner::add_axes(buffer.shape);
    }
    return buffer;
}

/* Of a pointer, a container, or else one value. A string is one value unless `as_chars`. */
template <bool as_chars, class Data> auto buffer_of(Data &data) {
    using Plain = std::remove_const_t<Data>;
    constexpr bool is_string = is_text<Plain> && !as_chars;
    if constexpr (std::is_pointer_v<Plain> && !is_string)
        return items_at(data, nullptr);
    else if constexpr (is_container<Data> && !is_string) {
        const auto length = static_cast<std::size_t>(std::size(data));
        return items_at(std::data(data), &length);
    } else
        return Buffer<Data>{std::addressof(data), true, {}};
}

/* Calls use(buffer), after turning what is not an array of elements into one. */
template <bool as_chars = false, class Data, class Use>
void with_buffer(const Data &data, Use use) {
    if constexpr (std::is_same_v<Data, std::vector<bool>>) {
        const auto bools = std::make_unique<bool[]>(data.size());
        std::copy(data.begin(), data.end(), bools.get());
        use(Buffer<const bool>{bools.get(), true, data.size()});
    } else if constexpr (!as_chars && std::is_array_v<Data> && is_text<std::decay_t<Data>>) {
        const auto length = std::find(data, std::end(data), '\0') - data;
        const std::string_view text(data, static_cast<std::size_t>(length));
        use(buffer_of<false>(text));
    } else
        use(buffer_of<as_chars>(data));
}

inline std::size_t bytes_of(std::size_t count, std::size_t size) {
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes))
        fail(SW_E_ARGUMENT, [&] { return std::to_string(count) + " elements are too many"; });
    return bytes;
}

/* Calls use(data, size) with `count` elements as the C library takes them. */
template <class T, class Use> void with_bytes(const T *elements, std::size_t count, Use use) {
    if constexpr (is_text<T>) {
        std::vector<sw_string> strings;
        for (std::size_t i = 0; elements && i < count; i++) {
            if constexpr (std::is_pointer_v<T>)
                if (!elements[i])
                    throw Error(SW_E_ARGUMENT, "string " + std::to_string(i) + " is null");
            const std::string_view text = elements[i];
            strings.push_back({text.data(), text.size()});
        }
        use(strings.data(), strings.size() * sizeof(sw_string));
    } else
        use(elements, bytes_of(count, sizeof(T)));
}

/* A box with its defaults worked out, for a variable or a block of the shape `extent`. */
struct Placement {
    Placement(const Box &given, const Dims &extent) : box(given), count(given.count_) {
        const bool has_ghosts = box.memory_shape_.empty() && !box.memory_start_.empty();
        const bool one_width = has_ghosts && box.memory_start_.size() == 1;
        check_axes(box.start_.checked("the start"), extent);
        check_axes(box.count_.checked("the count"), extent);
        check_axes(box.stride_.checked("the stride"), extent);
        check_axes(box.memory_shape_.checked("the buffer's shape"), extent);
        box.memory_start_.checked(has_ghosts ? "the width of ghosts" : "the start in the buffer");
        if (!one_width)
            check_axes(box.memory_start_, extent);
        for (std::size_t axis = count.size(); axis < extent.size(); axis++) {
            const std::uint64_t start = box.start_.empty() ? 0 : box.start_[axis];
            const std::uint64_t stride = box.stride_.empty() ? 1 : box.stride_[axis];
            const bool has_any = start < extent[axis] && stride > 0;
            count.push_back(has_any ? (extent[axis] - start - 1) / stride + 1 : 0);
        }
        if (!has_ghosts) {
            memory_shape = box.memory_shape_;
            memory_start = box.memory_start_;
            return;
        }
        for (std::size_t axis = 0; axis < count.size(); axis++) {
            memory_start.push_back(box.memory_start_[one_width ? 0 : axis]);
            memory_shape.push_back(count[axis] + 2 * memory_start[axis]);
        }
    }

    static void check_axes(const Dims &part, const Dims &extent) {
        if (!part.empty() && part.size() != extent.size())
            fail(SW_E_ARGUMENT, [&] {
                return "it has " + std::to_string(extent.size()) + " dimensions, but the box has " +
                       part.str();
            });
    }

    const Dims &buffer_shape() const {
        return memory_shape.empty() ? count : memory_shape;
    }

    /* The number of elements that the buffer has, or that a pointer is trusted to have. */
    template <class T> std::size_t check(const Buffer<T> &buffer) const {
        const Dims &shape = buffer_shape();
        const std::size_t elements = shape.elements();
        if (buffer.has_shape &&
            (buffer.shape.size() == shape.size() ? buffer.shape != shape
                                                 : buffer.shape.elements() != elements))
            refuse_buffer(buffer.shape);
        return elements;
    }
    [[noreturn]] void refuse_buffer(const Dims &given) const {
        const std::size_t elements = buffer_shape().elements();
        const bool has_more = memory_shape.empty() && !count.empty() && given.elements() > elements;
        throw Error(SW_E_ARGUMENT,
                    "the buffer must have shape " + buffer_shape().str() + " or " +
                        std::to_string(elements) + " elements in a row, but has shape " +
                        given.str() +
                        (has_more ? "; if it has ghost cells, give a box with .ghosts()" : ""));
    }

    /* An sw_block or an sw_selection. */
    template <class T> T common() const {
        auto result = sized<T>();
        result.ndim = ndim(count);
        result.start = or_null(box.start_);
        result.count = or_null(count);
        result.memory_shape = or_null(memory_shape);
        result.memory_start = or_null(memory_start);
        return result;
    }

    sw_block block() const {
        if (!box.stride_.empty() || box.block_)
            throw Error(SW_E_ARGUMENT, "a box with stride or in_block is only for reading");
        return common<sw_block>();
    }

    sw_selection selection() const {
        auto result = common<sw_selection>();
        result.count = or_null(box.count_); /* so that a series notices a block that grows */
        result.stride = or_null(box.stride_);
        result.in_block = box.block_.has_value();
        result.block = box.block_.value_or(0);
        return result;
    }

    const Box &box;
    Dims count, memory_shape, memory_start;
};

} // namespace detail

/* ---- Options --------------------------------------------------------------------------------- */

/* As sw_options. */
struct Options {
    std::string params = {}; /* JSON */
    std::string config = {};
    std::string io = {};
    std::string filters = {};
    std::optional<std::uint64_t> restart_at = {};
    double timeout = 0;
    bool salvage = false;
    /* The seconds that a rank waits for the others, when an exception takes it out of a step or
     * destroys its writer. They may be waiting for it in a call of the program's own, so after that
     * it ends the job. INFINITY is allowed. With 0 it abandons the writer at once, and tells
     * nobody: whoever catches the exception must then call MPI_Abort. */
    double unwind_timeout = 60;
};

namespace detail {

inline sw_options c_options(const Options &options) {
    auto result = sized<sw_options>();
    result.params = c_str(options.params, true);
    result.config = c_str(options.config, true);
    result.io = c_str(options.io, true);
    result.filters = c_str(options.filters, true);
    result.restart = options.restart_at.has_value();
    result.restart_at = options.restart_at.value_or(0);
    result.timeout = options.timeout;
    result.salvage = options.salvage;
    return result;
}

/* MPI_Comm is a template's argument, so that the classes are the same with and without MPI. */
template <class T> using IfComm = std::enable_if_t<!std::is_convertible_v<T, std::string>, int>;

} // namespace detail

/* ---- Writing --------------------------------------------------------------------------------- */

namespace detail {

/* Ends the process unless the result is released in time. A collective call cannot be interrupted,
 * so this is the only way out of one that the other ranks never make. */
inline std::shared_ptr<void> start_deadline(double seconds, const sw_writer_info &info,
                                            const char *cause) noexcept try {
    struct Deadline {
        std::mutex mutex;
        std::condition_variable changed;
        bool met = false;
        std::thread thread;
        ~Deadline() {
            std::unique_lock<std::mutex> lock(mutex);
            met = true;
            lock.unlock();
            changed.notify_one();
            if (thread.joinable())
                thread.join();
        }
    };
    auto deadline = std::make_shared<Deadline>();
    deadline->thread = std::thread(
        [&state = *deadline, seconds, cause, rank = info.rank, path = std::string(info.path)] {
            std::unique_lock<std::mutex> lock(state.mutex);
            const std::chrono::duration<double> limit(std::min(seconds, 1e9));
            if (state.changed.wait_for(lock, limit, [&] { return state.met; }))
                return;
            (void)std::fprintf(
                stderr,
                "stepwell: dataset \"%s\", rank %d: ending the job after an exception. The "
                "other ranks did not come to this writer within unwind_timeout, %g s; "
                "they may be waiting in another writer, or in an MPI call of the "
                "program's own. The cause: %s\n",
                path.c_str(), rank, seconds, cause);
            std::abort();
        });
    return deadline;
} catch (const std::exception &) {
    return nullptr; /* With no thread to spare, the other ranks must still be told. */
}

/* Ends a step or a writer where nothing may be thrown. */
struct Ending {
    int exceptions = std::uncaught_exceptions();
    bool replaces = false;
    sw_status thrown = SW_OK; /* by the last collective call */
    double timeout = 0;
    decltype(&start_deadline) deadline = nullptr; /* only with other ranks */

    bool abandons() const noexcept {
        return deadline && timeout == 0;
    }

    std::shared_ptr<void> watch(const sw_writer_info &info, const char *cause) const noexcept {
        return deadline ? deadline(timeout, info, cause) : nullptr;
    }

    /* If this breaks the writer, its next call and its close report that. */
    void cancel(sw_writer *writer, const char *reason) const noexcept {
        if (!writer || !sw_writer_describe(writer)->in_step)
            return;
        const auto watching = watch(*sw_writer_describe(writer), reason);
        (void)sw_cancel_step(writer, reason, nullptr);
    }

    void operator()(sw_writer *writer) const noexcept {
        const bool unwinding = std::uncaught_exceptions() > exceptions;
        if (unwinding && abandons())
            return sw_writer_abandon(writer);
        const sw_writer_info &info = *sw_writer_describe(writer);
        std::shared_ptr<void> watching;
        if (unwinding) {
            const char *cause =
                "an exception destroyed the writer. To see its text, catch it while "
                "the writer is alive, or set unwind_timeout to 0";
            cancel(writer, cause);
            /* A clean close would replace the old dataset with an empty one. */
            if (replaces && info.step == 0)
                (void)sw_begin_step(writer, nullptr);
            watching = watch(info, cause);
        }
        sw_error error;
        const sw_status status = sw_writer_close(writer, &error);
        if (status == SW_OK || (unwinding && (status == SW_E_ORDER || status == SW_E_MISMATCH)))
            return;
        (void)std::fprintf(stderr, "stepwell: in the destructor of a writer: %s\n", error.message);
        if (!unwinding && status != thrown)
            std::abort();
    }
};

} // namespace detail

/* A handle to a definition, for its writer's calls. Once undefined, it gives SW_E_STALE. */
template <class T> class Variable {
  public:
    const std::string &name() const {
        return name_;
    }
    sw_variable get() const {
        return handle_;
    }

  private:
    friend class Writer;
    sw_variable handle_{};
    std::string name_;
    sw_layout layout_ = SW_GLOBAL;
    Dims shape_;
};

/* `data` and `value` below are each one value, a string, a contiguous container or C array, or
 * where a shape or a box gives the size, a pointer. */
class Writer {
  public:
    explicit Writer(const std::string &path, sw_mode mode = SW_REPLACE,
                    const Options &options = {}) {
        const sw_options settings = detail::c_options(options);
        sw_writer *writer = nullptr;
        call(sw_writer_open, detail::c_str(path), mode, &settings, &writer);
        adopt(writer, mode);
    }

    /* Collective, on an MPI_Comm. */
    template <class Comm, detail::IfComm<Comm> = 0>
    Writer(Comm comm, const std::string &path, sw_mode mode = SW_REPLACE,
           const Options &options = {}) {
        if (!(options.unwind_timeout >= 0))
            throw Error(SW_E_ARGUMENT, "unwind_timeout must be 0 or more");
        const sw_options settings = detail::c_options(options);
        sw_writer *writer = nullptr;
        sw_error error;
        if (sw_writer_open_mpi(comm, detail::c_str(path), mode, &settings, &writer, &error))
            throw Error(error);
        adopt(writer, mode);
        ending().timeout = options.unwind_timeout;
        ending().deadline = info().ranks > 1 ? detail::start_deadline : nullptr;
    }

    /* Collective. The destructor closes too, but cannot throw. It prints a failure, and then
     * aborts, unless an exception is on its way or the last collective call threw the same. */
    void close() {
        call(sw_writer_close, writer_.release());
    }
    void abandon() noexcept {
        sw_writer_abandon(writer_.release());
    }

    sw_writer *get() const {
        return detail::if_open(writer_.get());
    }
    sw_writer_info info() const {
        return *sw_writer_describe(get());
    }
    std::uint64_t step_index() const {
        return info().step;
    }
    sw_stats stats() const {
        auto stats = detail::sized<sw_stats>();
        call(sw_writer_stats, get(), &stats);
        return stats;
    }

    /* Collective. Runs body() in a step, and commits that. If body throws, the step is cancelled,
     * the exception goes on, and the other ranks throw SW_E_CANCELLED. */
    template <class Body> void step(Body &&body) {
        begin_step();
        try {
            std::forward<Body>(body)();
        } catch (const std::exception &error) {
            leave_step(error.what());
            throw;
        } catch (...) {
            leave_step("an exception that is no std::exception");
            throw;
        }
        if (sw_writer_describe(get())->in_step)
            end_step();
    }

    /* Collective. */
    void begin_step() {
        collective(sw_begin_step);
    }
    void end_step() {
        collective(sw_end_step);
    }
    void cancel_step(const std::string &reason = {}) {
        collective(sw_cancel_step, reason.empty() ? nullptr : reason.c_str());
    }
    void sync() {
        collective(sw_sync);
    }

    void flush() {
        call(sw_flush, get());
    }

    /* `compression` is as in sw_definition. Readers get `fill` where nobody wrote. */
    template <class T>
    Variable<T> define(const std::string &name, const Dims &shape = {},
                       const std::string &compression = {}, const std::optional<T> &fill = {}) {
        return define_as<T>(name, SW_GLOBAL, shape, compression, fill ? &*fill : nullptr);
    }

    /* Rows of the shape `row`, which the commit lays end to end. */
    template <class T>
    Variable<T> define_joined(const std::string &name, const Dims &row = {},
                              const std::string &compression = {}) {
        Dims shape(0);
        for (std::uint64_t length : row)
            shape.push_back(length);
        return define_as<T>(name, SW_JOINED, shape, compression, nullptr);
    }

    /* Blocks that stand alone. */
    template <class T>
    Variable<T> define_local(const std::string &name, int ndim = 1,
                             const std::string &compression = {}) {
        Dims shape;
        const auto work = [&] {
            for (auto left = Dims(ndim).checked("ndim")[0]; left > 0; left--)
                shape.push_back(0);
        };
        in_context(work, name);
        return define_as<T>(name, SW_LOCAL, shape, compression, nullptr);
    }

    template <class T> void undefine(const Variable<T> &variable) {
        call(sw_undefine, get(), variable.handle_);
    }

    /* A joined or local block whose box has no count takes it from the container. */
    template <class T, class Data>
    void put(const Variable<T> &variable, const Data &data, const Box &box = {}) {
        detail::with_buffer<std::is_same_v<T, char>>(data, [&](const auto &buffer) {
            using Element = typename std::decay_t<decltype(buffer)>::Element;
            constexpr sw_type constant = detail::constant_type<T>();
            static_assert(
                std::is_same_v<T, Element> ||
                    (constant != sw_type{} && constant == detail::constant_type<Element>()),
                "the buffer's type is not the variable's");
            const auto use = [&](sw_block *block, const void *bytes, std::size_t size) {
                if (may_have_reshaped_ && variable.layout_ == SW_GLOBAL)
                    block->shape = detail::or_null(variable.shape_);
                call(sw_put, get(), variable.handle_, block, buffer.type(), bytes, size);
            };
            const auto work = [&] {
                if (variable.layout_ == SW_GLOBAL || !box.count_.empty())
                    place(buffer, box, variable.shape_, use);
                else
                    place(buffer, box, own_count(variable, buffer, box), use);
            };
            in_context(work, variable.name_);
        });
    }

    /* Define, put and undefine, with the shape of the value or the container. */
    template <class Data> void write(const std::string &name, const Data &data) {
        with_whole(data, [&](sw_type type, const Dims &shape, const void *bytes, std::size_t size) {
            write_once(definition_of(name, type, shape), nullptr, bytes, size);
        });
    }

    /* The same for a variable of `shape`, or for a part of it. */
    template <class Data>
    void write(const std::string &name, const Data &data, const Dims &shape, const Box &box = {}) {
        detail::with_buffer(data, [&](const auto &buffer) {
            const sw_definition definition = definition_of(name, buffer.type(), shape);
            const auto use = [&](const sw_block *block, const void *bytes, std::size_t size) {
                write_once(definition, block, bytes, size);
            };
            in_context([&] { place(buffer, box, shape.checked("the shape"), use); }, name);
        });
    }

    /* After a step: the number of this rank's first row in it. */
    template <class T> std::uint64_t first_row(const Variable<T> &variable) const {
        std::uint64_t row = 0;
        call(sw_first_row, get(), variable.name_.c_str(), &row);
        return row;
    }

    /* Of the dataset, or of a variable. */
    template <class Value> void set_attribute(const std::string &name, const Value &value) {
        set(nullptr, name, value);
    }
    template <class Item>
    void set_attribute(const std::string &name, std::initializer_list<Item> value) {
        set(nullptr, name, value);
    }
    template <class T, class Value>
    void set_attribute(const Variable<T> &variable, const std::string &name, const Value &value) {
        set_own(variable, name, value);
    }
    template <class T, class Item>
    void set_attribute(const Variable<T> &variable, const std::string &name,
                       std::initializer_list<Item> value) {
        set_own(variable, name, value);
    }
    /* Names the variable's axes, for xarray and viewers. */
    template <class T>
    void set_dims(const Variable<T> &variable, const std::vector<std::string> &names) {
        set_attribute(variable, dims_attribute, names);
    }
    void remove_attribute(const std::string &name) {
        call(sw_remove_attribute, get(), nullptr, detail::c_str(name));
    }
    template <class T> void remove_attribute(const Variable<T> &variable, const std::string &name) {
        call(sw_remove_attribute, get(), &variable.handle_, detail::c_str(name));
    }

  private:
    static constexpr const char *dims_attribute = "stepwell.dims";

    detail::Ending &ending() {
        return writer_.get_deleter();
    }

    void adopt(sw_writer *writer, sw_mode mode) {
        writer_.reset(writer);
        ending().replaces = mode == SW_REPLACE;
    }

    void leave_step(const char *reason) noexcept {
        if (ending().abandons())
            abandon();
        else
            ending().cancel(writer_.get(), reason);
    }

    template <class Function, class... Arguments>
    void collective(Function function, Arguments... arguments) {
        sw_error error;
        ending().thrown = function(get(), arguments..., &error);
        if (ending().thrown != SW_OK)
            throw Error(error);
    }

    template <class Work> void in_context(Work work, const std::string &name) const {
        try {
            work();
        } catch (const Error &error) {
            throw error.at(name, info().ranks > 1 ? info().rank : -1);
        }
    }

    void write_once(const sw_definition &definition, const sw_block *block, const void *bytes,
                    std::size_t size) {
        may_have_reshaped_ |= definition.ndim > 0;
        call(sw_write, get(), &definition, block, bytes, size);
    }

    static sw_definition definition_of(const std::string &name, sw_type type, const Dims &shape) {
        auto definition = detail::sized<sw_definition>();
        definition.name = detail::c_str(name);
        definition.type = type;
        definition.ndim = detail::ndim(shape);
        definition.shape = detail::or_null(shape);
        return definition;
    }

    template <class T>
    Variable<T> define_as(const std::string &name, sw_layout layout, const Dims &shape,
                          const std::string &compression, const T *fill) {
        in_context([&] { shape.checked("the shape"); }, name);
        Variable<T> variable;
        variable.name_ = name;
        variable.layout_ = layout;
        variable.shape_ = shape;
        sw_definition definition = definition_of(name, type_of<T>(), shape);
        definition.layout = layout;
        definition.compression = detail::c_str(compression, true);
        detail::with_bytes(fill, fill ? 1 : 0, [&](const void *bytes, std::size_t size) {
            definition.fill = bytes;
            definition.fill_size = size;
            call(sw_define, get(), &definition, &variable.handle_);
        });
        return variable;
    }

    /* The count of a joined or local block that is the whole buffer. */
    template <class T, class Element>
    static Dims own_count(const Variable<T> &variable, const detail::Buffer<Element> &buffer,
                          const Box &box) {
        const Dims &shape = variable.shape_;
        if (shape.empty())
            return shape;
        const Dims row = detail::dims(detail::ndim(shape) - 1, shape.begin() + 1);
        const bool is_whole = box.memory_shape_.empty() && box.memory_start_.empty();
        if (buffer.has_shape && is_whole && variable.layout_ == SW_LOCAL &&
            buffer.shape.size() == shape.size())
            return buffer.shape;
        if (!buffer.has_shape || !is_whole || row.elements() == 0)
            throw Error(SW_E_ARGUMENT, "this buffer does not tell the block's count; give a box");
        if (buffer.shape.elements() % row.elements() != 0)
            throw Error(SW_E_ARGUMENT, "the buffer's " + std::to_string(buffer.shape.elements()) +
                                           " elements are no whole number of rows of shape " +
                                           row.str());
        Dims count(buffer.shape.elements() / row.elements());
        for (std::uint64_t length : row)
            count.push_back(length);
        return count;
    }

    template <class Element, class Use>
    static void place(const detail::Buffer<Element> &buffer, const Box &box, const Dims &extent,
                      Use use) {
        const detail::Placement placement(box, extent);
        sw_block block = placement.block();
        detail::with_bytes(buffer.data, placement.check(buffer),
                           [&](const void *bytes, std::size_t size) { use(&block, bytes, size); });
    }

    /* Calls use(type, shape, bytes, size). */
    template <class Data, class Use> static void with_whole(const Data &data, Use use) {
        static_assert(!std::is_pointer_v<Data> || detail::is_text<Data>,
                      "a pointer does not tell its shape");
        detail::with_buffer(data, [&](const auto &buffer) {
            detail::with_bytes(buffer.data, buffer.shape.elements(), [&](auto bytes, auto size) {
                use(buffer.type(), buffer.shape, bytes, size);
            });
        });
    }

    template <class Value>
    void set(const sw_variable *variable, const std::string &name, const Value &value) {
        with_whole(
            value, [&](sw_type type, const Dims &shape, const void *bytes, std::size_t size) {
                const sw_attribute attribute{detail::c_str(name),    type,  detail::ndim(shape),
                                             detail::or_null(shape), bytes, size};
                call(sw_set_attribute, get(), variable, &attribute);
            });
    }

    template <class T, class Value>
    void set_own(const Variable<T> &variable, const std::string &name, const Value &value) {
        const auto check = [&](sw_type type, const Dims &shape, const void *bytes, std::size_t) {
            const std::size_t ndim = variable.shape_.size();
            const bool fits = type == SW_STRING && shape.size() <= 1 && shape.elements() == ndim;
            std::set<std::string_view> names;
            for (std::size_t i = 0; fits && i < ndim; i++)
                if (const sw_string &text = static_cast<const sw_string *>(bytes)[i]; text.size > 0)
                    names.emplace(text.data, text.size);
            if (!fits || names.size() != ndim)
                throw Error(SW_E_ARGUMENT, "dims takes a different name for each axis, of which "
                                           "there are " +
                                               std::to_string(ndim));
        };
        if (name == dims_attribute)
            in_context([&] { with_whole(value, check); }, variable.name_);
        set(&variable.handle_, name, value);
    }

    std::unique_ptr<sw_writer, detail::Ending> writer_;
    /* A write to a defined name changes its shape, so a put must then give its own again. */
    bool may_have_reshaped_ = false;
};

/* ---- Reading --------------------------------------------------------------------------------- */

/* Items that are fetched one at a time, for a range-for loop. Each loop starts afresh. */
template <class T> class Range {
  public:
    using Next = std::function<std::optional<T>()>;

    class iterator {
      public:
        using iterator_category = std::input_iterator_tag;
        using value_type = T;
        using difference_type = std::ptrdiff_t;
        using pointer = const T *;
        using reference = const T &;

        iterator() = default;
        explicit iterator(Next next) : next_(std::move(next)), item_(next_()) {
        }
        const T &operator*() const {
            return item_.value();
        }
        const T *operator->() const {
            return &item_.value();
        }
        iterator &operator++() {
            item_ = next_();
            return *this;
        }
        iterator operator++(int) {
            iterator before = *this;
            ++*this;
            return before;
        }
        bool operator==(const iterator &other) const {
            return !item_ == !other.item_;
        }
        bool operator!=(const iterator &other) const {
            return !(*this == other);
        }

      private:
        Next next_;
        std::optional<T> item_;
    };

    explicit Range(Next next) : next_(std::move(next)) {
    }
    iterator begin() const {
        return iterator(next_);
    }
    iterator end() const {
        return {};
    }

  private:
    Next next_;
};

namespace detail {

using ReaderHandle = std::shared_ptr<sw_reader>;

/* Opens a handle that keeps `parent` open. */
template <class T, class Open, class... Arguments>
std::shared_ptr<T> open(void (*close)(T *), std::shared_ptr<void> parent, Open function,
                        Arguments... arguments) {
    T *handle = nullptr;
    call(function, arguments..., &handle);
    return {handle, [close, parent = std::move(parent)](T *opened) { close(opened); }};
}

/* make(i) for first <= i < end. */
template <class Make> auto counting(std::uint64_t first, std::uint64_t end, Make make) {
    using T = decltype(make(first));
    return Range<T>([first, end, make]() mutable {
        return first < end ? std::optional<T>(make(first++)) : std::nullopt;
    });
}

inline void mark_fields(sw_type type, std::size_t offset, std::vector<bool> &used) {
    const sw_type_info &info = *sw_type_describe(type);
    for (std::size_t i = 0; info.kind != SW_KIND_RECORD && i < info.size; i++)
        used[offset + i] = true;
    for (std::size_t i = 0; info.kind == SW_KIND_RECORD && i < info.field_count; i++) {
        const sw_field &field = info.fields[i];
        for (std::size_t k = dims(field.ndim, field.shape).elements(); k-- > 0;)
            mark_fields(field.type, offset + field.offset + k * sw_type_size(field.type), used);
    }
}

/* Calls get(type, data, size). The C library may overwrite what lies between a record's fields, but
 * here that can be a member that was not described, so it is put back. */
template <class T, class Get> void fill_elements(T *elements, std::size_t count, Get get) {
    static_assert(!is_text<T>, "only Array reads strings, and only as std::string");
    static const std::vector<std::size_t> gaps = [] {
        std::vector<bool> used(sizeof(T));
        mark_fields(type_of<T>(), 0, used);
        std::vector<std::size_t> offsets;
        for (std::size_t i = 0; i < sizeof(T); i++)
            if (!used[i])
                offsets.push_back(i);
        return offsets;
    }();
    const std::size_t size = bytes_of(count, sizeof(T));
    auto *bytes = reinterpret_cast<unsigned char *>(elements);
    std::vector<unsigned char> kept(elements ? gaps.size() * count : 0);
    const auto each_gap = [&](auto visit) {
        for (std::size_t at = 0, element = 0; at < kept.size(); element += sizeof(T))
            for (std::size_t gap : gaps)
                visit(bytes[element + gap], kept[at++]);
    };
    const auto restore = [&] { each_gap([](auto &byte, auto &copy) { byte = copy; }); };
    each_gap([](auto &byte, auto &copy) { copy = byte; });
    try {
        get(type_of<T>(), elements, size);
    } catch (...) {
        restore();
        throw;
    }
    restore();
    /* Other languages store any byte but 0 for true. */
    for (std::size_t i = 0; std::is_same_v<T, bool> && i < size; i++)
        bytes[i] = bytes[i] != 0;
}

/* Sets strings from text of a fixed size, which is padded with NULs. */
inline void unpad(const char *text, std::size_t size, std::size_t count, std::string *elements) {
    for (std::size_t i = 0; i < count; i++) {
        elements[i].assign(text + i * size, size);
        elements[i].erase(elements[i].find_last_not_of('\0') + 1);
    }
}

/* A vector of `count` elements, which fill(elements) sets. */
template <class T, class Fill> std::vector<T> make_vector(std::size_t count, Fill fill) {
    if constexpr (std::is_same_v<T, bool>) {
        const auto bools = std::make_unique<bool[]>(count);
        fill(bools.get());
        return std::vector<bool>(bools.get(), bools.get() + count);
    } else {
        std::vector<T> elements(count);
        fill(elements.data());
        return elements;
    }
}

} // namespace detail

/* A copy of the attributes of a dataset or a variable. */
class Attributes {
  public:
    explicit Attributes(std::shared_ptr<sw_attributes> list) : list_(std::move(list)) {
    }

    sw_attributes *get() const {
        return detail::if_open(list_.get());
    }
    std::vector<std::string> names() const {
        std::vector<std::string> result;
        for (std::size_t i = 0; i < sw_attributes_count(get()); i++)
            result.emplace_back(sw_attributes_at(get(), i)->name);
        return result;
    }
    bool contains(const std::string &name) const {
        return sw_attributes_find(get(), detail::c_str(name)) != nullptr;
    }
    sw_type type(const std::string &name) const {
        return find(name).type;
    }
    Dims shape(const std::string &name) const {
        return detail::dims(find(name).ndim, find(name).shape);
    }

    /* All of its elements. */
    template <class T> std::vector<T> read(const std::string &name) const {
        const sw_attribute &found = find(name);
        const sw_type_info &stored = *sw_type_describe(found.type);
        const sw_type wanted = type_of<T>();
        const bool is_text = stored.kind == SW_KIND_STRING || stored.kind == SW_KIND_CHAR;
        if (found.type != wanted && !(is_text && wanted == SW_STRING) &&
            !(stored.kind == SW_KIND_ENUM && stored.base == wanted))
            throw Error(SW_E_TYPE, "attribute \"" + name + "\": its type is " + stored.name +
                                       ", not " + sw_type_name(wanted));
        const std::size_t count = shape(name).elements();
        return detail::make_vector<T>(count, [&](T *elements) {
            if constexpr (std::is_same_v<T, std::string>) {
                if (stored.kind == SW_KIND_CHAR)
                    return detail::unpad(static_cast<const char *>(found.data), stored.size, count,
                                         elements);
                const auto *strings = static_cast<const sw_string *>(found.data);
                for (std::size_t i = 0; i < count; i++)
                    elements[i].assign(strings[i].data, strings[i].size);
            } else if (count > 0)
                detail::fill_elements(elements, count, [&](sw_type, void *data, std::size_t size) {
                    std::memcpy(data, found.data, size);
                });
        });
    }

    /* Its only element. */
    template <class T> T value(const std::string &name) const {
        if (shape(name).elements() != 1)
            throw Error(SW_E_ARGUMENT, "attribute \"" + name +
                                           "\" is not one value, but has shape " +
                                           shape(name).str());
        return read<T>(name)[0];
    }

  private:
    const sw_attribute &find(const std::string &name) const {
        const sw_attribute *found = sw_attributes_find(get(), detail::c_str(name));
        if (!found)
            throw Error(SW_E_NO_VARIABLE, "there is no attribute \"" + name + "\"");
        return *found;
    }

    std::shared_ptr<sw_attributes> list_;
};

struct Block {
    std::uint64_t index;
    int rank;
    Dims start, count;
};

/* One variable in one step. Opening it reads no data. */
class Array {
  public:
    explicit Array(std::shared_ptr<sw_array> array) : array_(std::move(array)) {
    }

    sw_array *get() const {
        return detail::if_open(array_.get());
    }
    std::string name() const {
        return info().name;
    }
    std::uint64_t step() const {
        return info().step;
    }
    sw_type type() const {
        return info().type;
    }
    sw_layout layout() const {
        return info().layout;
    }
    /* Empty for a scalar, and with SW_LOCAL. */
    Dims shape() const {
        return detail::dims(info().ndim, info().shape);
    }
    std::uint64_t first_row() const {
        return info().first_row;
    }

    Attributes attributes() const {
        return Attributes(detail::open(sw_attributes_free, nullptr, sw_array_attributes, get()));
    }

    /* One field of records, as an array of its own. */
    Array field(const std::string &name) const {
        return Array(
            detail::open(sw_array_close, array_, sw_array_field, get(), detail::c_str(name)));
    }

    Range<Block> blocks(std::uint64_t first = 0) const {
        return Range<Block>(
            [array = *this, first, blocks = std::shared_ptr<sw_blocks>()]() mutable {
                if (!blocks)
                    blocks = detail::open(sw_blocks_close, array.array_, sw_blocks_open,
                                          array.get(), first, nullptr);
                const sw_block_info *block = nullptr;
                call(sw_blocks_next, blocks.get(), &block);
                const int ndim = array.info().ndim;
                return block ? std::optional<Block>({block->index, block->rank,
                                                     detail::dims(ndim, block->start),
                                                     detail::dims(ndim, block->count)})
                             : std::nullopt;
            });
    }

    /* The elements of a box, in row-major order. */
    template <class T> std::vector<T> read(const Box &box = {}) const {
        return in_context([&] {
            const detail::Placement placement = place(box);
            return detail::make_vector<T>(placement.buffer_shape().elements(),
                                          [&](T *elements) { fill(placement, elements); });
        });
    }

    /* The same into a container of just that size, a C array, one value, or a pointer. */
    template <class Data> void read_into(Data &&data, const Box &box = {}) const {
        using Plain = std::remove_reference_t<Data>;
        const auto buffer = detail::buffer_of<std::is_pointer_v<Plain>>(data);
        static_assert(!std::is_const_v<std::remove_pointer_t<decltype(buffer.data)>>,
                      "the buffer is const");
        in_context([&] {
            const detail::Placement placement = place(box);
            placement.check(buffer);
            fill(placement, buffer.data);
        });
    }

    /* A scalar, or the element at `index`. */
    template <class T> T value(const Dims &index = {}) const {
        Dims ones;
        while (ones.size() < index.size())
            ones.push_back(1);
        if (index.empty() && shape().elements() != 1)
            throw Error(SW_E_ARGUMENT, "variable \"" + name() +
                                           "\" is not one value, but has shape " + shape().str());
        return read<T>({index, ones})[0];
    }

  private:
    friend class Series;

    const sw_array_info &info() const {
        return *sw_array_describe(get());
    }

    template <class Work> std::invoke_result_t<Work> in_context(Work work) const {
        try {
            return work();
        } catch (const Error &error) {
            throw error.at(name(), -1);
        }
    }

    /* A box that reaches outside is refused here, before memory is taken for it. */
    detail::Placement place(const Box &box) const {
        Dims extent = shape();
        if (box.block_) {
            const auto found = blocks(*box.block_).begin();
            if (found == Range<Block>::iterator() || found->index != *box.block_)
                throw Error(SW_E_BOUNDS, "there is no block " + std::to_string(*box.block_));
            extent = found->count;
        } else if (layout() == SW_LOCAL)
            throw Error(SW_E_ARGUMENT, "it is local; choose one of its blocks with in_block");
        detail::Placement placement(box, extent);
        for (std::size_t axis = 0; axis < extent.size(); axis++)
            if (placement.count[axis] > extent[axis])
                throw Error(SW_E_BOUNDS, "the box with count " + placement.count.str() +
                                             " reaches outside shape " + extent.str());
        return placement;
    }

    template <class T> void fill(const detail::Placement &placement, T *elements) const {
        const sw_selection selection = placement.selection();
        detail::fill_elements(elements, placement.buffer_shape().elements(),
                              [&](sw_type wanted, void *data, std::size_t size) {
                                  call(sw_get, get(), &selection, wanted, data, size);
                              });
    }

    void fill(const detail::Placement &placement, std::string *elements) const {
        const sw_type_info &stored = *sw_type_describe(type());
        const sw_selection selection = placement.selection();
        const std::size_t count = placement.count.elements();
        if (stored.kind != SW_KIND_STRING && stored.kind != SW_KIND_CHAR)
            throw Error(SW_E_TYPE, std::string("its type is ") + stored.name + ", not string");
        if (!placement.memory_shape.empty() || (!elements && count > 0))
            throw Error(SW_E_ARGUMENT, "strings need a buffer that is just the box");
        if (stored.kind == SW_KIND_CHAR) {
            std::string text(detail::bytes_of(count, stored.size), '\0');
            call(sw_get, get(), &selection, type(), text.data(), text.size());
            return detail::unpad(text.data(), stored.size, count, elements);
        }
        std::vector<sw_string> strings(count);
        const std::size_t size = count * sizeof(sw_string);
        std::size_t needed = 0;
        call(sw_get_strings, get(), &selection, strings.data(), size, nullptr, 0U, &needed);
        std::string text(needed, '\0');
        call(sw_get_strings, get(), &selection, strings.data(), size, text.data(), needed, nullptr);
        for (std::size_t i = 0; i < count; i++)
            elements[i].assign(strings[i].data, strings[i].size);
    }

    std::shared_ptr<sw_array> array_;
};

class Step {
  public:
    Step(detail::ReaderHandle reader, std::uint64_t index)
        : reader_(std::move(reader)), index_(index) {
    }

    std::uint64_t index() const {
        return index_;
    }

    Array operator[](const std::string &name) const {
        return Array(detail::open(sw_array_close, reader_, sw_array_open, reader(), index_,
                                  detail::c_str(name)));
    }

    bool contains(const std::string &name) const {
        sw_array *array = nullptr;
        sw_error error;
        const sw_status status =
            sw_array_open(reader(), index_, detail::c_str(name), &array, &error);
        sw_array_close(array);
        if (status != SW_OK && status != SW_E_NO_VARIABLE)
            throw Error(error);
        return status == SW_OK;
    }

    /* In the order of their names. */
    Range<Array> arrays() const {
        std::uint64_t count = 0;
        call(sw_variable_count, reader(), index_, &count);
        return detail::counting(0, count, [step = *this](std::uint64_t i) {
            return Array(detail::open(sw_array_close, step.reader_, sw_array_open_at, step.reader(),
                                      step.index_, i));
        });
    }

    /* The dataset's, as of this step. */
    Attributes attributes() const {
        return Attributes(
            detail::open(sw_attributes_free, nullptr, sw_reader_attributes, reader(), index_));
    }

  private:
    sw_reader *reader() const {
        return detail::if_open(reader_.get());
    }

    detail::ReaderHandle reader_;
    std::uint64_t index_;
};

/* One variable across the steps that hold it. A position counts those steps only. */
class Series {
  public:
    Series(detail::ReaderHandle reader, std::string name)
        : reader_(std::move(reader)), name_(std::move(name)),
          series_(detail::open(sw_series_close, reader_, sw_series_open,
                               detail::if_open(reader_.get()), detail::c_str(name_))) {
    }

    sw_series *get() const {
        return detail::if_open(series_.get());
    }
    std::uint64_t size() const {
        return sw_series_length(get());
    }

    Array operator[](std::uint64_t position) const {
        std::uint64_t step = 0;
        call(sw_series_step, get(), position, &step);
        return Step(reader_, step)[name_];
    }

    Range<Array>::iterator begin() const {
        return detail::counting(0, size(), [series = *this](std::uint64_t i) { return series[i]; })
            .begin();
    }
    Range<Array>::iterator end() const {
        return {};
    }

    /* The same box of numbers or records at every position, one after the other. */
    template <class T> std::vector<T> read(const Box &box = {}) const {
        const Array first = (*this)[0];
        return first.in_context([&] {
            const detail::Placement placement = first.place(box);
            const sw_selection selection = placement.selection();
            const std::size_t count = detail::bytes_of(size(), placement.buffer_shape().elements());
            return detail::make_vector<T>(count, [&](T *elements) {
                detail::fill_elements(elements, count, [&](sw_type type, void *data, auto bytes) {
                    call(sw_get_series, get(), 0U, size(), 1U, &selection, type, data, bytes);
                });
            });
        });
    }

    /* The numbers of a joined variable's rows that are kept. */
    Part rows() const {
        std::uint64_t first = 0, last = 0;
        call(sw_series_rows, get(), &first, &last);
        return {first, last - first};
    }

    /* Rows by number, whichever steps hold them. */
    template <class T> std::vector<T> read_rows(std::uint64_t row, std::uint64_t count) const {
        std::vector<T> result;
        Dims row_shape;
        for (bool is_first = true; count > 0; is_first = false) {
            std::uint64_t position = 0;
            call(sw_series_find_row, get(), row, &position);
            const Array array = (*this)[position];
            const Dims shape = array.shape();
            const Dims inner = detail::dims(detail::ndim(shape) - 1, shape.begin() + 1);
            if (!is_first && inner != row_shape)
                throw Error(SW_E_MISMATCH, "variable \"" + name_ +
                                               "\": its rows change their shape " + "in step " +
                                               std::to_string(array.step()));
            row_shape = inner;
            Dims start(row - array.first_row()), part(std::min(count, shape[0] - start[0]));
            for (std::uint64_t length : inner) {
                start.push_back(0);
                part.push_back(length);
            }
            const std::vector<T> elements = array.read<T>({start, part});
            result.insert(result.end(), elements.begin(), elements.end());
            row += part[0];
            count -= part[0];
        }
        return result;
    }

  private:
    detail::ReaderHandle reader_;
    std::string name_;
    std::shared_ptr<sw_series> series_;
};

/* Copies share the dataset, which is closed when they and all that they gave out are gone. */
class Reader {
  public:
    static constexpr double forever = std::numeric_limits<double>::infinity();

    explicit Reader(const std::string &path, const Options &options = {}) {
        const sw_options settings = detail::c_options(options);
        reader_ =
            detail::open(sw_reader_close, nullptr, sw_reader_open, detail::c_str(path), &settings);
    }

    /* Collective, on an MPI_Comm. */
    template <class Comm, detail::IfComm<Comm> = 0>
    Reader(Comm comm, const std::string &path, const Options &options = {}) {
        const sw_options settings = detail::c_options(options);
        const auto open = [](auto... arguments) { return sw_reader_open_mpi(arguments...); };
        reader_ =
            detail::open(sw_reader_close, nullptr, open, comm, detail::c_str(path), &settings);
    }

    void close() noexcept {
        reader_.reset();
    }

    sw_reader *get() const {
        return detail::if_open(reader_.get());
    }
    std::uint64_t first_step() const {
        return sw_first_step(get());
    }
    std::uint64_t step_count() const {
        return sw_step_count(get());
    }
    void refresh() {
        call(sw_refresh, get());
    }
    sw_stats stats() const {
        auto stats = detail::sized<sw_stats>();
        call(sw_reader_stats, get(), &stats);
        return stats;
    }

    /* By name: as in the newest step that holds it. */
    Array operator[](const std::string &name) const {
        return Step(reader_, SW_NEWEST)[name];
    }
    bool contains(const std::string &name) const {
        return Step(reader_, SW_NEWEST).contains(name);
    }
    Attributes attributes() const {
        return Step(reader_, SW_NEWEST).attributes();
    }
    Series series(const std::string &name) const {
        return {reader_, name};
    }

    /* The names in all steps, sorted. */
    Range<std::string> names(const std::string &prefix = {}) const {
        return Range<std::string>(
            [in = *this, prefix, names = std::shared_ptr<sw_names>()]() mutable {
                if (!names)
                    names = detail::open(sw_names_close, in.reader_, sw_names_open, in.get(),
                                         detail::c_str(prefix));
                const char *name = nullptr;
                call(sw_names_next, names.get(), &name);
                return name ? std::optional<std::string>(name) : std::nullopt;
            });
    }

    /* SW_NEWEST is the last one. */
    Step step(std::uint64_t index) const {
        if (index == SW_NEWEST)
            index = std::max<std::uint64_t>(step_count(), 1) - 1;
        std::uint64_t variables = 0;
        call(sw_variable_count, get(), index, &variables); /* which fails for a missing step */
        return {reader_, index};
    }

    /* Those that are known now. */
    Range<Step> steps() const {
        return detail::counting(first_step(), step_count(),
                                [reader = reader_](std::uint64_t i) { return Step(reader, i); });
    }

    Step wait(std::uint64_t index, double timeout = forever) {
        call(sw_wait_step, get(), index, timeout);
        return {reader_, index};
    }

    /* Each step as it is committed, until the writer closes; any other end throws. The timeout is
     * for each step. Steps that a stream has discarded are left out. */
    Range<Step> follow(double timeout = forever, std::optional<std::uint64_t> first = {}) {
        const auto next = [in = *this, timeout, index = first.value_or(first_step())]() mutable {
            for (;;) {
                sw_error error;
                const sw_status status = sw_wait_step(in.get(), index, timeout, &error);
                if (status == SW_OK)
                    return std::optional<Step>({in.reader_, index++});
                if (status == SW_E_CLOSED)
                    return std::optional<Step>();
                if (status != SW_E_NO_STEP || !in.is_stream())
                    throw Error(error);
                /* If a step came in its place, that is the newest known. */
                index = std::max(index + 2, in.step_count()) - 1;
            }
        };
        return Range<Step>(next);
    }

  private:
    bool is_stream() const {
        auto info = detail::sized<sw_dataset_info>();
        call(sw_reader_describe, get(), &info, nullptr);
        return info.sequential;
    }

    detail::ReaderHandle reader_;
};

} // namespace sw

#endif
