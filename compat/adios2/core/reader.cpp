/* A reader's steps, and what it finds in them. */
#include "reader.hpp"

#include <cmath>

#include "old_bp.hpp"

namespace sw::adios {

namespace {

constexpr size_t most_open = 256; /* arrays, and series */

} // namespace

Reader::Reader(IoState &io, const std::string &path, Mode mode, Comm comm, double timeout)
    : EngineState(io, path, mode), choice(settings.is_bp5() ? settings.text_of("SelectSteps") : ""),
      waits_for_step(mode == Mode::Read && settings.is_on("StreamReader")) {
    if (same_word(settings.engine, "Null")) {
        sequential = true;
        return;
    }
    comm = share(std::move(comm));
    sw_reader *opened = open_reader(path, settings, timeout, std::move(comm), ranks.get());
    reader.reset(opened);
    sw_dataset_info info{};
    info.struct_size = sizeof info;
    call(sw_reader_describe, opened, &info, nullptr);
    sequential = info.sequential;
    if (sequential && mode == Mode::ReadRandomAccess)
        raise(SW_E_UNSUPPORTED, "dataset " + quote(path) + " is a stream, which needs Mode::Read");
}

/* Sets `arrived`, if the result is OK. */
StepStatus Reader::wait(double timeout) {
    uint64_t next = step ? *step + 1 : sw_first_step(reader.get());
    for (sw_error error; !arrived;) {
        /* Past the last that is chosen, this waits for the end. */
        next = std::min<uint64_t>(choice.next(next), INT64_MAX);
        sw_status status = sw_wait_step(reader.get(), next, timeout, &error);
        if (status == SW_OK)
            arrived = next;
        else if (status == SW_E_TIMEOUT)
            return StepStatus::NotReady;
        else if (status == SW_E_CLOSED)
            return StepStatus::EndOfStream;
        else if (status == SW_E_WRITER_GONE)
            return StepStatus::OtherError;
        else if (status == SW_E_DROPPED && !step)
            next = std::max(next + 1, sw_first_step(reader.get()));
        else if (status == SW_E_NO_STEP && sequential) /* the writer's queue has discarded it */
            next = std::max(next + 2, sw_step_count(reader.get())) - 1;
        else
            raise(error);
    }
    return StepStatus::OK;
}

StepStatus Reader::begin_step(double timeout) {
    if (!reader) {
        steps_begun++;
        return StepStatus::EndOfStream;
    }
    if (in_step)
        out_of_order("BeginStep inside a step");
    if (mode == Mode::ReadRandomAccess)
        out_of_order("BeginStep needs Mode::Read");
    perform_gets();
    arrays.clear();
    all_series.clear();
    std::exception_ptr failure;
    StepStatus status = StepStatus::OtherError;
    try {
        status = wait(timeout < 0 ? INFINITY : timeout);
    } catch (const std::exception &) {
        failure = std::current_exception();
    }
    /* The ranks must all take the same way, though only some may have run out of time. */
    int64_t on_time = status != StepStatus::NotReady;
    if (ranks && timeout >= 0)
        call(ranks->minimum, ranks.get(), &on_time, 1);
    if (failure)
        std::rethrow_exception(failure);
    if (!on_time || !arrived)
        return on_time ? status : StepStatus::NotReady;
    if (sequential)
        attributes.take_step(io, reader.get(), *arrived);
    step = std::exchange(arrived, std::nullopt);
    steps_begun++;
    in_step = true;
    return StepStatus::OK;
}

void Reader::end_step() {
    if (!in_step && reader)
        out_of_order("EndStep outside a step");
    in_step = false;
    perform_gets();
    sw_release_step(reader.get());
}

void Reader::close(bool cancels) {
    Owned<sw_reader, sw_reader_close> ending = std::move(reader);
    std::vector<Part> parts = std::exchange(deferred_parts, {});
    is_open = in_step = false;
    arrays.clear();
    all_series.clear();
    ranks.reset();
    if (!cancels)
        read(ending.get(), parts);
}

StoredAttributes &Reader::current_attributes() {
    if (!sequential)
        attributes.catch_up(io, reader.get(), step.value_or(SW_NEWEST));
    return attributes;
}

Series *Reader::series(const std::string &name) {
    if (!sees_all())
        return nullptr;
    if (auto found = all_series.find(name); found != all_series.end())
        return found->second ? &*found->second : nullptr;
    if (all_series.size() >= most_open)
        all_series.clear();
    sw_series *opened = nullptr;
    sw_error error;
    sw_status status = sw_series_open(reader.get(), name.c_str(), &opened, &error);
    if (status != SW_OK && status != SW_E_NO_VARIABLE && status != SW_E_ARGUMENT)
        raise(error);
    if (opened)
        return &*all_series.emplace(name, Series(opened, choice)).first->second;
    all_series.try_emplace(name);
    return nullptr;
}

Array Reader::array_in(const std::string &name, uint64_t number) {
    if (auto found = arrays.find(name);
        found != arrays.end() && info_of(found->second).step == number)
        return found->second;
    sw_array *opened = nullptr;
    sw_error error;
    sw_status status = sw_array_open(reader.get(), number, name.c_str(), &opened, &error);
    if (status == SW_E_NO_VARIABLE || status == SW_E_ARGUMENT)
        return nullptr;
    if (status != SW_OK)
        raise(error);
    Array array(opened, sw_array_close);
    if (arrays.size() >= most_open)
        arrays.clear();
    return arrays[name] = array;
}

Array Reader::find_array(const std::string &name, uint64_t position) {
    if (Series *steps = series(name); steps && position < steps->length())
        return array_in(name, steps->step(position));
    /* A stream's step is gone once it has ended. */
    bool has_step = is_open && step && (in_step || !sequential);
    return has_step && position == 0 ? array_in(name, *step) : nullptr;
}

Array Reader::array_at(const std::string &name, uint64_t position) {
    if (Array array = find_array(name, position))
        return array;
    raise(SW_E_BOUNDS, "variable " + quote(name) + " has " + std::to_string(steps_of(name)) +
                           " steps within reach, so none at " + std::to_string(position));
}

Array Reader::array_by_count(const std::string &name, uint64_t count) {
    if (!sees_all() || !settings.is_bp4())
        return find_array(name, step ? 0 : count);
    return count >= sw_first_step(reader.get()) && count < steps() ? array_in(name, count)
                                                                   : nullptr;
}

uint64_t Reader::step_at(const std::string &name, uint64_t position) {
    return choice.before(info_of(array_at(name, position)).step);
}

uint64_t Reader::steps_of(const std::string &name) {
    const Series *steps = series(name);
    return steps ? steps->length() : find_array(name, 0) != nullptr;
}

void Reader::each_name(const std::function<void(const std::string &)> &visit) {
    if (sees_all()) {
        Owned<sw_names, sw_names_close> names(
            made<sw_names *>(sw_names_open, reader.get(), nullptr));
        while (const char *name = made<const char *>(sw_names_next, names.get()))
            if (std::strcmp(name, carrier_name) != 0 && (choice.is_all() || steps_of(name) > 0))
                visit(name);
    } else if (is_open && step && (in_step || !sequential)) {
        auto count = made<uint64_t>(sw_variable_count, reader.get(), *step);
        for (uint64_t i = 0; i < count; i++) {
            Array array(made<sw_array *>(sw_array_open_at, reader.get(), *step, i), sw_array_close);
            if (std::strcmp(info_of(array).name, carrier_name) != 0)
                visit(info_of(array).name);
        }
    }
}

VariableRecord *Reader::inquire(const std::string &name) {
    bool can_be = name != carrier_name && name.find('\0') == std::string::npos;
    Array array = can_be ? find_array(name, 0) : nullptr;
    if (!array)
        return nullptr;
    VariableRecord seen = described(array);
    VariableRecord *record = variables.find(name);
    /* A handle stands for one type, on which the size of the program's buffers depends. */
    if (!record || record->type != seen.type || record->kind != seen.kind) {
        variables.remove(name);
        seen.id = io.new_id();
        return &variables.add(std::move(seen));
    }
    record->shape = std::move(seen.shape);
    /* BP5 makes its variables anew in every step. A handle that was kept keeps its selection. */
    if (record->selected_in != steps_begun) {
        const Selection &old = record->selection;
        record->selection =
            settings.is_bp4() ? Selection{old.box, old.block, 0, 1, old.memory} : Selection();
    }
    return record;
}

Dims Reader::shape(VariableRecord &variable, std::optional<uint64_t> position) {
    if (position && sees_all())
        return shape_of(info_of(array_at(variable.name, *position)));
    if (Array array = find_array(variable.name, step ? 0 : variable.selection.first_step))
        variable.shape = shape_of(info_of(array));
    return variable.shape;
}

size_t Reader::ndim(const VariableRecord &variable) {
    Array array = find_array(variable.name, step ? 0 : variable.selection.first_step);
    return array && info_of(array).ndim > 0 ? info_of(array).ndim : variable.shape.size();
}

Box Reader::box(VariableRecord &variable, const Selection &selection) {
    if (selection.box)
        return *selection.box;
    Array array = find_array(variable.name, step ? 0 : selection.first_step);
    if (array)
        variable.shape = shape_of(info_of(array));
    if (array && selection.block && variable.kind == Kind::GlobalArray)
        return box_of(array, *selection.block);
    return {Dims(variable.shape.size()),
            array ? extent_of(array, selection.block) : variable.shape};
}

void Reader::check_steps(const VariableRecord &variable, const Selection &selection) {
    if (selection.steps == 0)
        refuse(variable.name, "a selection needs at least one step");
    uint64_t last = 0;
    if (__builtin_add_overflow(selection.first_step, selection.steps - 1, &last))
        last = UINT64_MAX;
    if (last > 0)
        array_at(variable.name, last);
}

std::vector<BlockInfo> Reader::blocks_of(const Array &array, const VariableRecord &variable) {
    if (array && !written_column_major) {
        Owned<sw_attributes, sw_attributes_free> all(
            made<sw_attributes *>(sw_reader_attributes, reader.get(), info_of(array).step));
        written_column_major = sw_attributes_find(all.get(), order_name) != nullptr;
    }
    std::vector<BlockInfo> blocks = describe_blocks(array, variable);
    for (BlockInfo &block : blocks) {
        block.start = io.turned(std::move(block.start));
        block.count = io.turned(std::move(block.count));
        block.reversed = written_column_major != io.column_major;
    }
    return blocks;
}

Extremes Reader::extremes(const VariableRecord &variable, std::optional<uint64_t> count) {
    Range range;
    const Series *steps = count ? nullptr : series(variable.name);
    if (!has_order(variable.type))
        return {};
    bool hides_none = steps && (variable.kind != Kind::GlobalValue ||
                                info_of(array_at(variable.name, 0)).blocks == 1);
    if (hides_none && choice.is_all() && Range::is_stored(variable.type)) {
        range.add(made<sw_range>(sw_series_range, steps->all()));
    } else if (steps) {
        for (uint64_t position = 0, end = steps->length(); position < end; position++)
            range.add(array_at(variable.name, position));
    } else if (Array array = array_by_count(variable.name, count.value_or(0))) {
        range.add(array);
    } else {
        refuse(variable.name, "no such step of it is within reach", SW_E_BOUNDS);
    }
    return range.as(variable.type);
}

} // namespace sw::adios
