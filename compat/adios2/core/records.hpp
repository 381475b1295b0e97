/* What the layer remembers of a variable and of an attribute, and how that becomes bytes. Dims are
 * row-major here, and everywhere else behind the handles. */
#pragma once

#include <cstring>
#include <string_view>
#include <type_traits>

#include "terms.hpp"

namespace sw::adios {

/* Past a few thousand, a dataset's attributes are those of this scalar, in the step that set them.
 * A writer holds the dataset's own in memory. */
constexpr const char *carrier_name = "adios2.attributes";

/* A dataset has an attribute of this name if its writer was column-major. */
constexpr const char *order_name = "adios2.order";

/* Appends fields to `packed`, or if it is made with bytes, takes them from those. */
class Packer {
  public:
    Packer() = default;
    explicit Packer(std::string_view bytes) : next(bytes.data()) {
    }
    template <class... Fields> void operator()(Fields &...fields) {
        (pass(fields), ...);
    }
    std::string packed;

  private:
    const char *next = nullptr;

    void pass_bytes(void *data, size_t size) {
        if (!next) {
            packed.append(static_cast<const char *>(data), size);
            return;
        }
        std::memcpy(data, next, size);
        next += size;
    }
    template <class List> void pass_size(List &list) {
        size_t size = list.size();
        pass(size);
        list.resize(size);
    }
    template <class T> std::enable_if_t<std::is_scalar_v<T>> pass(T &number) {
        pass_bytes(&number, sizeof number);
    }
    template <class T> void pass(std::vector<T> &list) {
        pass_size(list);
        for (T &item : list)
            pass(item);
    }
    template <class T> void pass(std::optional<T> &item) {
        bool present = item.has_value();
        pass(present);
        if (present)
            pass(item ? *item : item.emplace());
    }
    void pass(std::string &text) {
        pass_size(text);
        pass_bytes(text.data(), text.size());
    }
    void pass(std::pair<std::string, std::string> &pair) {
        (*this)(pair.first, pair.second);
    }
    void pass(Box &box) {
        (*this)(box.start, box.count);
    }
    void pass(Selection &chosen) {
        (*this)(chosen.box, chosen.block, chosen.first_step, chosen.steps, chosen.memory);
    }
    void pass(Value &value) {
        (*this)(value.type, value.single, value.bytes, value.texts);
    }
    void pass(Operation &operation) {
        std::vector<std::pair<std::string, std::string>> pairs(operation.parameters.begin(),
                                                               operation.parameters.end());
        (*this)(operation.type, pairs);
        operation.parameters.insert(pairs.begin(), pairs.end());
    }
};

struct VariableRecord {
    uint64_t id = 0;
    std::string name;
    sw_type type = SW_STRING;
    Kind kind = Kind::Unknown;
    Dims shape;          /* of a reader's, as last seen */
    Selection selection; /* that of a defined one always has a box */
    bool constant = false;
    std::vector<Operation> operations;
    Hints hints;
    uint64_t selected_in = 0; /* a reader's count of steps when the selection last changed */

    void pass(Packer &packer) {
        packer(type, kind, shape, selection, constant, operations, selected_in,
               hints.in_host_memory, hints.norm, hints.relative);
    }
};

struct AttributeRecord {
    uint64_t id = 0;
    std::string name; /* in full */
    Value value;

    /* Of a defined one. The name starts with so many bytes of a variable's, and then a slash. */
    size_t owner_size = 0;
    bool modifiable = false;

    /* Of a reader's: hashes of what the dataset and the variable said last, and in which pass. */
    size_t from_dataset = 0, from_variable = 0;
    uint64_t seen_in = 0;

    void pass(Packer &packer) {
        packer(value, owner_size, modifiable, from_dataset, from_variable, seen_in);
    }
};

} // namespace sw::adios
