/* A writer's puts, and the library's definitions that they need. */
#include "writer.hpp"

namespace sw::adios {

namespace {

bool is_value(const VariableRecord &variable) {
    return variable.kind == Kind::GlobalValue || variable.kind == Kind::LocalValue;
}

/* Bytes of the program's buffer. */
uint64_t buffer_size(const VariableRecord &variable) {
    const std::optional<Box> &memory = variable.selection.memory;
    size_t element = sw_type_size(variable.type);
    return is_value(variable) ? element
                              : product(memory ? memory->count : count_of(variable), element);
}

/* The library reads as many numbers from each of these as the count has. */
void check_axes(const VariableRecord &variable, const IoState &io) {
    const Dims &count = count_of(variable);
    const std::optional<Box> &memory = variable.selection.memory;
    if (variable.kind == Kind::GlobalArray && count.size() != variable.shape.size())
        refuse(variable.name, "the count " + spell(io.turned(count)) +
                                  " does not go with the shape " +
                                  spell(io.turned(variable.shape)));
    if (variable.kind == Kind::JoinedArray && variable.shape.front() != joined_dim)
        refuse(variable.name,
               io.column_major ? "only the last axis can be JoinedDim"
                               : "only the first axis can be JoinedDim",
               SW_E_UNSUPPORTED);
    if (memory && memory->count.size() != count.size())
        refuse(variable.name, "the count " + spell(io.turned(count)) +
                                  " does not go with a memory selection of " +
                                  spell(io.turned(memory->count)));
}

/* A rank that has no share often starts past the end, which the library would refuse. */
void settle_empty_block(VariableRecord &variable) {
    Selection &selection = variable.selection;
    selection.memory.reset();
    if (variable.kind != Kind::GlobalArray || !selection.box)
        return;
    for (size_t axis = 0; axis < selection.box->start.size(); axis++)
        selection.box->start[axis] = std::min(selection.box->start[axis], variable.shape[axis]);
}

/* ADIOS2's strings are any bytes. */
sw_type stored_type(sw_type type, const void *data, size_t size) {
    const auto *texts = static_cast<const sw_string *>(data);
    for (size_t i = 0; type == SW_STRING && i < size / sizeof *texts; i++)
        if (!sw_utf8_valid(texts[i].data, texts[i].size))
            return SW_BYTES;
    return type;
}

void *allocate(size_t size) {
    void *memory = std::calloc(std::max<size_t>(size, 1), 1);
    if (!memory)
        throw std::bad_alloc();
    return memory;
}

void *copy_of(const void *data, size_t size) {
    return std::memcpy(allocate(size), data, size);
}

} // namespace

void Writer::undefine(std::list<Live>::iterator place) {
    sw_undefine(writer.get(), place->handle, nullptr); /* A failure fails the step. */
    live_by_name.erase(place->name);
    live.erase(place);
}

Writer::Live &Writer::define(const VariableRecord &variable, sw_type type, size_t ndim) {
    bool joined = variable.kind == Kind::JoinedArray;
    auto found = live_by_name.find(variable.name);
    if (found != live_by_name.end()) {
        Live &known = *found->second;
        live.splice(live.begin(), live, found->second);
        if (known.type == type && known.kind == variable.kind && known.form.size() == ndim &&
            (!joined || known.form == variable.shape) && known.operations == variable.operations)
            return known;
    }
    if (!variable.operations.empty() && variable.operations != translated.first)
        translated = {variable.operations,
                      settings.compression(path, variable.name, variable.operations)};
    if (found == live_by_name.end() && variable.id <= newest_defined)
        room.grow();
    newest_defined = std::max(newest_defined, variable.id);
    if (found != live_by_name.end())
        undefine(found->second);
    else if (live.size() >= room.size)
        undefine(std::prev(live.end()));

    Live added{variable.name,       {}, type, variable.kind, joined ? variable.shape : Dims(ndim),
               variable.operations, 0,  {}};
    io.attributes.each(variable.name + '/', [&](const AttributeRecord &attribute) {
        if (attribute.owner_size == variable.name.size())
            added.waiting.insert(attribute.id);
    });
    bool local = variable.kind == Kind::LocalArray || variable.kind == Kind::LocalValue;
    sw_definition definition{};
    definition.struct_size = sizeof definition;
    definition.name = variable.name.c_str();
    definition.type = type;
    definition.layout = joined ? SW_JOINED : local ? SW_LOCAL : SW_GLOBAL;
    definition.ndim = int(ndim);
    definition.shape = local ? nullptr : variable.shape.data();
    if (!variable.operations.empty() && !translated.second.empty())
        definition.compression = translated.second.c_str();
    call(sw_define, writer.get(), &definition, &added.handle);
    live.push_front(std::move(added));
    live_by_name.emplace(live.front().name, live.begin());
    return live.front();
}

void Writer::put_now(const VariableRecord &variable, const void *data) {
    const Selection &selection = variable.selection;
    sw_block block{};
    block.struct_size = sizeof block;
    if (!is_value(variable)) {
        block.ndim = int(count_of(variable).size());
        block.count = count_of(variable).data();
        block.memory_shape = selection.memory ? selection.memory->count.data() : nullptr;
        block.memory_start = selection.memory ? selection.memory->start.data() : nullptr;
    }
    /* Ranks may differ in a value such as a timer. Each is kept, as in ADIOS2. */
    block.hides_nothing = variable.kind == Kind::GlobalValue && info->ranks > 1 && !io.strict;
    if (variable.kind == Kind::GlobalArray) {
        block.shape = variable.shape.data();
        block.grows = true;
        block.hides_nothing = true; /* programs select a block by its writer's rank */
        if (selection.box && !selection.box->start.empty())
            block.start = selection.box->start.data();
    }
    size_t size = buffer_size(variable);
    sw_type type = stored_type(variable.type, data, size);
    Live &target = define(variable, type, block.ndim);
    enter_step();
    call(sw_put, writer.get(), target.handle, &block, type, data, size);
    target.put_in = attempt;
    attach_waiting(target);
}

Writer::Pending &Writer::postpone(const VariableRecord &variable, const void *data, bool is_span) {
    enter_step();
    pending_names.insert(variable.name);
    return pending.emplace_back(Pending{variable, {const_cast<void *>(data), 0}, nullptr, is_span});
}

void Writer::put(const VariableRecord &variable, const void *data, bool deferred) {
    check_axes(variable, io);
    size_t size = buffer_size(variable);
    bool is_empty = !is_value(variable) && product(count_of(variable)) == 0;
    bool may_wait = !is_text(variable.type);
    if (!data && !is_empty)
        refuse(variable.name, "the data of a put is a null pointer");
    if (is_empty) {
        VariableRecord empty = variable;
        settle_empty_block(empty);
        pending_names.count(variable.name) ? void(postpone(empty, "", false)) : put_now(empty, "");
    } else if (may_wait && deferred && !is_value(variable) && size >= least_deferred) {
        postpone(variable, data, false);
    } else if (may_wait && pending_names.count(variable.name) > 0) {
        Owned<void, std::free> copy(copy_of(data, size));
        postpone(variable, copy.get(), false).own.swap(copy);
    } else {
        put_now(variable, data);
    }
}

Span *Writer::put_span(const VariableRecord &given, const void *fill) {
    VariableRecord variable = given;
    variable.selection.memory.reset();
    check_axes(variable, io);
    if (is_text(variable.type))
        refuse(variable.name, "strings cannot be put through a span");
    if (!variable.operations.empty())
        refuse(variable.name, "as in ADIOS2, one with an operation cannot be put through a span");
    size_t size = buffer_size(variable), element = sw_type_size(variable.type);
    if (size == 0)
        settle_empty_block(variable);
    Owned<void, std::free> memory(allocate(size));
    auto *bytes = static_cast<char *>(memory.get());
    for (size_t done = 0; fill && done < size; done += std::max(done, element))
        std::memcpy(bytes + done, done ? bytes : fill,
                    done ? std::min(done, size - done) : element);
    Pending &added = postpone(variable, bytes, true);
    added.own = std::move(memory);
    added.span.count = size / element;
    return &added.span;
}

uint64_t Writer::buffered() const {
    sw_stats stats{};
    stats.struct_size = sizeof stats;
    call(sw_writer_stats, writer.get(), &stats);
    for (const Pending &put : pending)
        stats.buffers.now += put.own ? buffer_size(put.variable) : 0;
    return stats.buffers.now;
}

/* A put that is refused is dropped, and the first such failure is raised after the others. */
void Writer::perform_puts(bool spans_too) {
    std::exception_ptr failure;
    pending_names.clear();
    for (auto next = pending.begin(); next != pending.end();) {
        auto put = next++;
        try {
            if (!spans_too && (put->is_span || pending_names.count(put->variable.name) > 0)) {
                pending_names.insert(put->variable.name);
                if (!put->own)
                    put->own.reset(put->span.data =
                                       copy_of(put->span.data, buffer_size(put->variable)));
                continue;
            }
            put_now(put->variable, put->span.data);
        } catch (const std::exception &) {
            failure = failure ? failure : std::current_exception();
        }
        pending.erase(put);
    }
    if (failure)
        std::rethrow_exception(failure);
}

} // namespace sw::adios
