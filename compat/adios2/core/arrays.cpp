#include "arrays.hpp"

#include <cmath>
#include <cstdio>

namespace sw::adios {

namespace {

using Blocks = Owned<sw_blocks, sw_blocks_close>;

Blocks blocks_from(const Array &array, uint64_t first) {
    return Blocks(made<sw_blocks *>(sw_blocks_open, array.get(), first, nullptr));
}

const sw_block_info *next(const Blocks &blocks) {
    return made<const sw_block_info *>(sw_blocks_next, blocks.get());
}

sw_selection all_of(const sw_block_info &block) {
    sw_selection selection{};
    selection.struct_size = sizeof selection;
    selection.in_block = true;
    selection.block = block.index;
    return selection;
}

long double to_real(const sw_number &number) {
    if (number.type == SW_FLOAT64)
        return number.as.float64;
    return number.type == SW_INT64 ? static_cast<long double>(number.as.int64) : number.as.uint64;
}

template <class T> T load(const void *element, size_t index = 0) {
    T value;
    std::memcpy(&value, static_cast<const char *>(element) + index * sizeof value, sizeof value);
    return value;
}

long double to_real(sw_type type, const void *element) {
    if (type == SW_LONG_DOUBLE)
        return load<long double>(element);
    if (type == char_type())
        return load<char>(element);
    sw_range range{};
    sw_range_add(&range, type, element, 1);
    return range.known ? to_real(range.min) : NAN;
}

template <class T> Element element_of(long double value) {
    Element element;
    auto number = static_cast<T>(value);
    std::memcpy(element.bytes, &number, sizeof number);
    return element;
}

/* `value` is one that IEEE binary16 holds exactly. */
uint16_t half_bits(long double value) {
    int exponent = std::max(std::ilogb(value), -14);
    long double bits = std::isinf(value)
                           ? 0x7c00
                           : (exponent + 14) * 1024 + std::ldexp(std::abs(value), 10 - exponent);
    return uint16_t(bits) | (std::signbit(value) ? 0x8000 : 0);
}

Element to_element(sw_type type, long double value) {
    switch (type) {
    case SW_FLOAT16:
        return element_of<uint16_t>(half_bits(value));
    case SW_FLOAT32:
        return element_of<float>(value);
    case SW_FLOAT64:
        return element_of<double>(value);
    case SW_LONG_DOUBLE:
        return element_of<long double>(value);
    default: /* A narrower integer is the first bytes of these, as hosts are little-endian. */
        return value < 0 ? element_of<int64_t>(value) : element_of<uint64_t>(value);
    }
}

} // namespace

Dims shape_of(const sw_array_info &info) {
    if (holds_local_values(info))
        return {info.blocks};
    return info.layout == SW_LOCAL ? Dims() : Dims(info.shape, info.shape + info.ndim);
}

VariableRecord described(const Array &array) {
    const sw_array_info &info = info_of(array);
    VariableRecord record;
    record.name = info.name;
    record.type = info.type;
    record.shape = shape_of(info);
    record.kind = !record.shape.empty()     ? Kind::GlobalArray
                  : info.layout == SW_LOCAL ? Kind::LocalArray
                                            : Kind::GlobalValue;
    return record;
}

Dims extent_of(const Array &array, std::optional<uint64_t> block) {
    const sw_array_info &info = info_of(array);
    if (!block && (info.layout != SW_LOCAL || info.ndim == 0))
        return shape_of(info);
    if (info.layout != SW_LOCAL && info.ndim == 0)
        return {};
    return box_of(array, block.value_or(0)).count;
}

std::optional<uint64_t> value_block(const Array &array, std::optional<uint64_t> selected) {
    if (info_of(array).blocks <= 1)
        return {}; /* Other writers store only one of the ranks' equal values. */
    if (selected)
        return box_of(array, *selected).start[0];
    Blocks blocks = blocks_from(array, 0);
    int lowest = next(blocks)->rank;
    uint64_t last = 0;
    for (const sw_block_info *block; (block = next(blocks)) && block->rank == lowest;)
        last = block->index;
    return last;
}

Box box_of(const Array &array, uint64_t index) {
    const sw_array_info &info = info_of(array);
    Blocks blocks = index < info.blocks ? blocks_from(array, index) : nullptr;
    const sw_block_info *found = blocks ? next(blocks) : nullptr;
    if (!found)
        refuse(info.name,
               "step " + std::to_string(info.step) + " has " + std::to_string(info.blocks) +
                   " blocks of it, so none with the number " + std::to_string(index),
               SW_E_BOUNDS);
    if (info.ndim == 0)
        return {{index}, {1}};
    return {info.layout == SW_LOCAL ? Dims() : Dims(found->start, found->start + info.ndim),
            {found->count, found->count + info.ndim}};
}

void read_texts(const Array &array, const sw_selection &selection, size_t count,
                std::vector<std::string> &texts) {
    std::vector<sw_string> strings(count);
    size_t size = count * sizeof(sw_string);
    std::string text(
        made<size_t>(sw_get_strings, array.get(), &selection, strings.data(), size, nullptr, 0),
        '\0');
    call(sw_get_strings, array.get(), &selection, strings.data(), size, text.data(), text.size(),
         nullptr);
    for (sw_string string : strings)
        texts.emplace_back(string.data, string.size);
}

std::vector<BlockInfo> describe_blocks(const Array &array, const VariableRecord &variable) {
    std::vector<BlockInfo> result;
    if (!array)
        return result;
    const sw_array_info &info = info_of(array);
    bool same_type = info.type == variable.type;
    Blocks blocks = blocks_from(array, 0);
    while (const sw_block_info *block = next(blocks)) {
        BlockInfo &added = result.emplace_back();
        added.id = block->index;
        added.writer = block->rank;
        added.is_value = info.ndim == 0;
        added.count.assign(block->count, block->count + info.ndim);
        if (info.layout != SW_LOCAL)
            added.start.assign(block->start, block->start + info.ndim);
        if (holds_local_values(info)) {
            added.start = {block->index};
            added.count = {1};
        }
        sw_selection selection = all_of(*block);
        if (added.is_value && is_text(info.type)) {
            std::vector<std::string> texts;
            read_texts(array, selection, 1, texts);
            added.text = std::move(texts.front());
        } else if (added.is_value && same_type && info.type <= SW_COMPLEX_QUAD) {
            call(sw_get, array.get(), &selection, info.type, added.extremes.min.bytes,
                 sizeof(Element));
            added.extremes.max = added.extremes.min;
        } else {
            Range range;
            range.add_block(array, *block);
            added.extremes = range.as(variable.type);
        }
    }
    return result;
}

bool has_order(sw_type type) {
    return type <= SW_FLOAT64 || !Range::is_stored(type);
}

bool Range::is_stored(sw_type type) {
    return type != SW_LONG_DOUBLE && type != char_type();
}

void Range::add(long double value) {
    if (std::isnan(value))
        return;
    min = known ? std::min(min, value) : value;
    max = known ? std::max(max, value) : value;
    known = true;
}

void Range::add(const sw_range &range) {
    if (!range.known)
        return;
    add(to_real(range.min));
    add(to_real(range.max));
}

void Range::add(const Array &array) {
    const sw_array_info &info = info_of(array);
    if (info.layout == SW_GLOBAL && info.ndim == 0 && info.blocks > 1)
        return add_block(array, *next(blocks_from(array, value_block(array, {}).value_or(0))));
    if (is_stored(info.type))
        return add(made<sw_range>(sw_array_range, array.get()));
    Blocks blocks = blocks_from(array, 0);
    while (const sw_block_info *block = next(blocks))
        add_block(array, *block);
}

void Range::add_block(const Array &array, const sw_block_info &block) {
    const sw_array_info &info = info_of(array);
    if (!has_order(info.type))
        return;
    if (is_stored(info.type) && (info.ranges_stored || block.range.known))
        return add(block.range);
    size_t element = sw_type_size(info.type);
    std::string values(product({block.count, block.count + info.ndim}, element), '\0');
    sw_selection selection = all_of(block);
    call(sw_get, array.get(), &selection, info.type, values.data(), values.size());
    sw_range range{};
    if (is_stored(info.type))
        sw_range_add(&range, info.type, values.data(), values.size() / element);
    add(range);
    for (size_t at = 0; !is_stored(info.type) && at < values.size(); at += element)
        add(to_real(info.type, &values[at]));
}

Extremes Range::as(sw_type type) const {
    if (!known || !has_order(type))
        return {};
    return {to_element(type, min), to_element(type, max)};
}

std::string spell(sw_type type, const void *element, char notation) {
    char text[64] = "";
    if (type == SW_COMPLEX64 || type == SW_COMPLEX128) {
        auto part = [&](size_t index) {
            return type == SW_COMPLEX64 ? load<float>(element, index)
                                        : load<double>(element, index);
        };
        (void)std::snprintf(text, sizeof text, "(%g,%g)", part(0), part(1));
    } else if (sw_type_describe(type)->kind != SW_KIND_FLOAT) {
        (void)std::snprintf(text, sizeof text, "%.0Lf", to_real(type, element));
    } else {
        (void)std::snprintf(text, sizeof text, notation == 'e' ? "%Le" : "%Lg",
                            to_real(type, element));
    }
    return text;
}

} // namespace sw::adios
