/* A reader's gets: a selection becomes parts, and the deferred parts are read as one batch. */
#include "reader.hpp"

namespace sw::adios {

namespace {

/* Each part holds an array open. A buffer may be filled at any time before PerformGets. */
constexpr size_t most_parts = 1024;

/* Parts of one step of a file that have fewer bytes are read ahead together, and threads would cost
 * more than they save. */
constexpr size_t small_part = 16384;

void check_box(const IoState &io, const sw_array_info &info, const Box &box, const Dims &extent) {
    bool inside = box.count.size() == extent.size() && box.start.size() == extent.size();
    for (size_t axis = 0; inside && axis < extent.size(); axis++)
        inside =
            box.start[axis] <= extent[axis] && box.count[axis] <= extent[axis] - box.start[axis];
    if (!inside)
        raise(SW_E_BOUNDS, "variable " + quote(info.name) + ", step " + std::to_string(info.step) +
                               ": start " + spell(io.turned(box.start)) + " and count " +
                               spell(io.turned(box.count)) + " reach outside the shape " +
                               spell(io.turned(extent)));
}

bool overlap(const std::vector<sw_read_item> &items) {
    std::vector<std::pair<uintptr_t, size_t>> places;
    places.reserve(items.size());
    for (const sw_read_item &item : items)
        places.emplace_back(reinterpret_cast<uintptr_t>(item.data), item.size);
    std::sort(places.begin(), places.end());
    auto runs_into = [](auto one, auto next) { return one.first + one.second > next.first; };
    return std::adjacent_find(places.begin(), places.end(), runs_into) != places.end();
}

} // namespace

bool Reader::asks_for_zeros() {
    const char *given = std::getenv("STEPWELL_GAPS");
    if (given && *given && !same_word(given, "zero"))
        raise(SW_E_PARAMETER, "STEPWELL_GAPS is \"zero\" or empty, not " + quote(given));
    return given && *given;
}

sw_selection Reader::Part::selection() const {
    sw_selection result{};
    result.struct_size = sizeof result;
    result.in_block = block.has_value();
    result.block = block.value_or(0);
    result.ndim = int(box.count.size());
    result.start = box.start.data();
    result.count = box.count.data();
    result.memory_shape = memory.count.empty() ? nullptr : memory.count.data();
    result.memory_start = memory.count.empty() ? nullptr : memory.start.data();
    return result;
}

void Reader::each_part(const VariableRecord &variable, const Selection &selection,
                       const std::function<void(Part)> &take) {
    if (!sees_all() && !in_step)
        out_of_order("Get outside a step");
    check_steps(variable, selection);
    Box box = selection.box.value_or(Box()), memory = selection.memory.value_or(Box());
    if (box.start.empty())
        box.start.resize(box.count.size());
    for (uint64_t index = 0; index < selection.steps; index++) {
        Array array = array_at(variable.name, selection.first_step + index);
        const sw_array_info &info = info_of(array);
        Dims extent = extent_of(array, selection.block);
        if (!selection.box && index == 0)
            box = {Dims(extent.size()), extent};
        if (!selection.box && box.count != extent)
            raise(SW_E_MISMATCH, "variable " + quote(variable.name) + " changes its shape from " +
                                     spell(io.turned(box.count)) + " to " +
                                     spell(io.turned(extent)) + " in step " +
                                     std::to_string(info.step) + "; read those steps separately");
        if (product(box.count) == 0 && box.count.size() == extent.size())
            continue; /* A rank that has no share may start anywhere. */
        check_box(io, info, box, extent);
        if (selection.memory)
            check_box(io, info, {memory.start, box.count}, memory.count);
        const Dims &place = selection.memory ? memory.count : box.count;
        uint64_t count = product(place), offset = product(place, index + 1) - count;
        if (holds_local_values(info)) {
            uint64_t first = selection.block.value_or(box.start[0]);
            offset += selection.memory ? memory.start[0] : 0;
            for (uint64_t i = 0; i < box.count[0]; i++)
                take({array, first + i, {}, {}, offset + i, 1, variable.type, nullptr});
            continue;
        }
        std::optional<uint64_t> block =
            info.ndim > 0 ? selection.block : value_block(array, selection.block);
        if (info.layout == SW_LOCAL)
            block = block.value_or(0);
        take({std::move(array), block, box, memory, offset, count, variable.type, nullptr});
    }
}

void Reader::read(sw_reader *from, const std::vector<Part> &parts) const {
    const Element zero;
    std::vector<sw_selection> selections(parts.size());
    std::vector<sw_read_item> items(parts.size());
    for (size_t i = 0; i < parts.size(); i++) {
        const Part &part = parts[i];
        size_t element = sw_type_size(part.type);
        selections[i] = part.selection();
        if (zeroes_gaps && element <= sizeof zero) {
            selections[i].fill = zero.bytes;
            selections[i].fill_size = element;
        }
        items[i] = {sizeof(sw_read_item),
                    nullptr,
                    part.array.get(),
                    &selections[i],
                    part.type,
                    part.buffer + part.offset * element,
                    product({part.count}, element),
                    0,
                    nullptr};
    }
    auto is_small_neighbour = [&](const sw_read_item &item) {
        return item.size < small_part &&
               sw_array_describe(item.array)->step == sw_array_describe(items[0].array)->step;
    };
    bool are_neighbours =
        !sequential && std::all_of(items.begin(), items.end(), is_small_neighbour);
    try {
        if (items.size() > 1 && !are_neighbours && !overlap(items))
            return call(sw_read_many, from, SW_NEWEST, items.data(), items.size(), nullptr);
        for (const sw_read_item &item : items)
            call(sw_get, item.array, item.selection, item.type, item.data, item.size);
    } catch (const Failure &failure) {
        if (failure.error.status != SW_E_GAP)
            throw;
        /* ADIOS2 has no fill values, which the library's message would advise. */
        std::string message = failure.error.message;
        raise(SW_E_GAP, message.substr(0, message.rfind(';')) +
                            "; with STEPWELL_GAPS=zero in the environment, it reads as zeros");
    }
}

void Reader::get(const VariableRecord &variable, const Selection &selection, void *data,
                 bool deferred) {
    if (is_text(variable.type))
        refuse(variable.name, "it holds strings, not numbers", SW_E_TYPE);
    /* Nothing is left waiting for a buffer whose get has failed. */
    std::vector<Part> parts;
    each_part(variable, selection, [&](Part part) {
        if (!data)
            refuse(variable.name, "the buffer of a get is a null pointer");
        part.buffer = static_cast<char *>(data);
        parts.push_back(std::move(part));
        if (parts.size() >= most_parts) {
            perform_gets();
            read(reader.get(), std::exchange(parts, {}));
        }
    });
    if (parts.empty() || parts.front().box.count.empty())
        return read(reader.get(), parts); /* values, which come at once */
    std::move(parts.begin(), parts.end(), std::back_inserter(deferred_parts));
    if (!deferred || deferred_parts.size() >= most_parts)
        perform_gets();
}

std::vector<std::string> Reader::get_texts(const VariableRecord &variable,
                                           const Selection &selection) {
    if (!is_text(variable.type))
        refuse(variable.name, "it holds numbers, not strings", SW_E_TYPE);
    if (selection.memory)
        unsupported("a memory selection for strings");
    std::vector<std::string> texts;
    each_part(variable, selection, [&](const Part &part) {
        read_texts(part.array, part.selection(), part.count, texts);
    });
    return texts;
}

void Reader::perform_gets() {
    read(reader.get(), std::exchange(deferred_parts, {}));
}

} // namespace sw::adios
