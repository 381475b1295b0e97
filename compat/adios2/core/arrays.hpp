/* A stored array in ADIOS2's terms: its kind, shape, blocks and extremes, and their spelling. */
#pragma once

#include "checks.hpp"
#include "records.hpp"

namespace sw::adios {

using Array = std::shared_ptr<sw_array>;

inline const sw_array_info &info_of(const Array &array) {
    return *sw_array_describe(array.get());
}

/* These read as a global array, with an element for each. */
inline bool holds_local_values(const sw_array_info &info) {
    return info.layout == SW_LOCAL && info.ndim == 0;
}

Dims shape_of(const sw_array_info &info);

/* Its name, type, kind and shape. */
VariableRecord described(const Array &array);

/* The shape of what a box selects from: the array, or one of its blocks. */
Dims extent_of(const Array &array, std::optional<uint64_t> block);

/* The block that has a global value: the selected one, or else the lowest rank's last. */
std::optional<uint64_t> value_block(const Array &array, std::optional<uint64_t> selected);

/* Where a block lies in an array that has axes, or that holds local values. */
Box box_of(const Array &array, uint64_t block);

/* None if `array` is NULL. Extremes have the type of `variable`. */
std::vector<BlockInfo> describe_blocks(const Array &array, const VariableRecord &variable);

/* Appends the selected strings. */
void read_texts(const Array &array, const sw_selection &selection, size_t count,
                std::vector<std::string> &texts);

bool has_order(sw_type type);

/* The least and the greatest of some values. A long double holds any of ADIOS2's reals exactly. */
class Range {
  public:
    /* Whether the library's ranges of this type are exact. Those of others take reading. */
    static bool is_stored(sw_type type);

    void add(const sw_range &range);
    void add(const Array &array);
    void add_block(const Array &array, const sw_block_info &block);
    Extremes as(sw_type type) const;

  private:
    void add(long double value);
    bool known = false;
    long double min = 0, max = 0;
};

/* One element as ADIOS2's listings have it. `notation` is printf's, for floats. */
std::string spell(sw_type type, const void *element, char notation);

} // namespace sw::adios
