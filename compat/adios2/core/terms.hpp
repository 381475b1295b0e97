/* ADIOS2's terms, as every binding of the layer passes them, and the layer's errors.
 *
 * The layer holds ADIOS2's semantics once, on Stepwell's public API. It knows no element type at
 * compile time and no MPI. The C++, C, Fortran and Python APIs only convert arguments for it. */
#pragma once

#include <stepwell_engine.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace sw::adios {

using Dims = std::vector<uint64_t>;
using Params = std::map<std::string, std::string>;

constexpr uint64_t joined_dim = UINT64_MAX - 1;
constexpr uint64_t local_value_dim = UINT64_MAX - 2;

/* These have the numbers of the enums in ADIOS2's C++ API. */
enum class Kind {
    Unknown,
    GlobalValue,
    GlobalArray,
    JoinedArray,
    LocalValue,
    LocalArray
};
enum class Mode {
    Undefined,
    Write,
    Read,
    Append,
    ReadRandomAccess,
    Sync,
    Deferred
};
enum class StepStatus {
    OK,
    NotReady,
    EndOfStream,
    OtherError /* the writer ended without closing */
};

struct Box {
    Dims start, count;
};

/* What a put or a get is for. */
struct Selection {
    std::optional<Box> box; /* none: all. With a block, it counts from that block's origin */
    std::optional<uint64_t> block;
    uint64_t first_step = 0, steps = 1; /* among the steps that hold the variable */
    std::optional<Box> memory;          /* where the box starts in the buffer, and its shape */
};

struct Operation {
    std::string type;
    Params parameters;
    bool operator==(const Operation &other) const {
        return type == other.type && parameters == other.parameters;
    }
};

/* What a program says of a variable only to be told it again. A get gives what is stored. */
struct Hints {
    bool in_host_memory = false;
    double norm = 0; /* of the error that a get may have */
    bool relative = false;
};

/* One number, in the variable's own type. */
struct alignas(16) Element {
    unsigned char bytes[32] = {};
};

/* All zero where there is no value, or the type has no order. */
struct Extremes {
    Element min, max;
};

struct BlockInfo {
    Dims start, count;
    uint64_t id = 0;
    int writer = 0;
    bool is_value = false; /* then the extremes are the value, or `text` is */
    bool reversed = false; /* the writer had its axes in the other order */
    Extremes extremes;
    std::string text;
};

/* An attribute's content: numbers, or with SW_STRING, texts. */
struct Value {
    sw_type type = SW_STRING;
    bool single = true; /* one value, as opposed to an array of any length */
    std::string bytes;
    std::vector<std::string> texts;

    /* `data` has `count` elements of a numeric type. */
    static Value of_numbers(sw_type type, const void *data, size_t count, bool single);
    static Value of_texts(std::vector<std::string> texts, bool single);
    size_t size() const;
};

/* ADIOS2's char, which is not int8_t. It is stored as char(1). */
sw_type char_type();

/* Such as "double" or "float complex". A type that ADIOS2 lacks has Stepwell's name. */
std::string type_name(sw_type type);

/* Every exception of the layer is a Failure, and also the standard one that ADIOS2 would throw:
 * invalid_argument, logic_error, ios_base::failure or runtime_error. */
struct Failure {
    sw_error error;
};

[[noreturn]] void raise(const sw_error &error);
[[noreturn]] void raise(sw_status status, const std::string &message);

/* Raises SW_E_UNSUPPORTED, for a feature such as "derived variables". */
[[noreturn]] void unsupported(const std::string &feature);

/* A user's text for a message: quoted, escaped and shortened. */
std::string quote(const std::string &text);

/* As "(3, 4)". */
std::string spell(const Dims &dims);

} // namespace sw::adios
#pragma GCC visibility pop
