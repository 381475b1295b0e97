/* Variable, and the parts of Io that are about variables. */
#include "reader.hpp"
#include "writer.hpp"

namespace sw::adios {

namespace {

std::optional<FoundVariable> look_for(Handle handle) {
    IoState *io = IoState::find(handle.number >> io_shift);
    if (!io)
        return {};
    for (const auto &reader : io->readers)
        if (VariableRecord *record = reader->variables.find(id_of(handle)))
            return FoundVariable{*io, reader.get(), *record};
    if (VariableRecord *record = io->variables.find(id_of(handle)))
        return FoundVariable{*io, nullptr, *record};
    return {};
}

/* The dims are in the IO's order. */
Kind kind_of(const std::string &name, const Dims &shape, const Box &box) {
    const auto &[start, count] = box;
    if (std::max(shape.size(), count.size()) > SW_MAX_DIMS)
        refuse(name, "it has more than " + std::to_string(SW_MAX_DIMS) + " dimensions");
    if (shape.empty() && start.empty())
        return count.empty() ? Kind::GlobalValue : Kind::LocalArray;
    if (shape == Dims{local_value_dim})
        return Kind::LocalValue;
    auto joins = std::count(shape.begin(), shape.end(), joined_dim);
    bool at_origin = std::all_of(start.begin(), start.end(), [](auto low) { return low == 0; });
    if (joins == 1 && count.size() == shape.size() && at_origin)
        return Kind::JoinedArray;
    if (joins == 0 && !shape.empty() && !std::count(shape.begin(), shape.end(), local_value_dim) &&
        start.size() == count.size() && (count.empty() || count.size() == shape.size()))
        return Kind::GlobalArray;
    refuse(name, "shape " + spell(shape) + ", start " + spell(start) + " and count " +
                     spell(count) + " do not go together");
}

/* The selection, which a reader's variable keeps for the rest of the step. */
Selection &changed_selection(const FoundVariable &found) {
    if (found.reader)
        found.record.selected_in = found.reader->steps_begun;
    return found.record.selection;
}

Selection &stored_selection(const FoundVariable &found) {
    if (!found.reader)
        refuse(found.record.name, "blocks and steps are selected on what a reader's IO inquires");
    return changed_selection(found);
}

void check_not_constant(const VariableRecord &record) {
    if (record.constant)
        refuse(record.name, "it was defined with constant dimensions");
}

uint64_t size_of(const FoundVariable &found, const Selection &selection) {
    if (!found.reader)
        return found.record.kind == Kind::LocalValue ? 1 : product(count_of(found.record));
    found.reader->check_steps(found.record, selection);
    return product(found.reader->box(found.record, selection).count, selection.steps);
}

Params listing(const IoState &io, const VariableRecord &record, uint64_t steps) {
    return {{"AvailableStepsCount", std::to_string(steps)},
            {"Shape", join(io.turned(record.shape))},
            {"SingleValue", record.kind == Kind::GlobalValue ? "true" : "false"},
            {"Type", type_name(record.type)}};
}

} // namespace

FoundVariable find(Variable variable) {
    if (std::optional<FoundVariable> found = look_for(variable))
        return *found;
    if (variable.number)
        raise(SW_E_STALE, "the variable was removed from its IO, or its IO or reader has ended");
    raise(SW_E_ARGUMENT, "the variable is null: it was neither defined nor found");
}

Variable Io::define_variable(const std::string &name, sw_type type, const Dims &shape,
                             const Dims &start, const Dims &count, bool constant) const {
    IoState &io = state_of(*this);
    check_name("variable", name);
    if (name == carrier_name)
        refuse(name, "Stepwell keeps attributes under that name");
    if (io.variables.find(name))
        raise(SW_E_ARGUMENT,
              "variable " + quote(name) + " is defined in " + quote(io.settings.io) + " already");
    VariableRecord record;
    Box box{start, count};
    record.kind = kind_of(name, shape, box);
    record.id = io.new_id();
    record.name = name;
    record.type = type;
    record.shape = io.turned(shape);
    record.selection.box = record.kind == Kind::LocalValue ? Box{{0}, {1}} : io.turned(box);
    record.constant = constant;
    if (auto given = io.settings.operations.find(name); given != io.settings.operations.end())
        record.operations = given->second;
    if (const VariableRecord *planned = io.planned.find(name))
        record.operations.insert(record.operations.end(), planned->operations.begin(),
                                 planned->operations.end());
    return io.handle<Variable>(&io.variables.add(std::move(record)));
}

Variable Io::inquire_variable(const std::string &name) const {
    IoState &io = state_of(*this);
    for (const auto &reader : io.readers)
        if (const VariableRecord *record = reader->inquire(name))
            return io.handle<Variable>(record);
    return defined_variable(name);
}

Variable Io::defined_variable(const std::string &name) const {
    IoState &io = state_of(*this);
    return io.handle<Variable>(io.variables.find(name));
}

std::map<std::string, Params> Io::available_variables(bool names_only) const {
    IoState &io = state_of(*this);
    std::map<std::string, Params> found;
    for (const auto &reader : io.readers)
        reader->each_name([&](const std::string &name) {
            auto [place, is_new] = found.try_emplace(name);
            if (names_only || !is_new)
                return;
            VariableRecord record = described(reader->array_at(name, 0));
            place->second = listing(io, record, reader->steps_of(name));
            if (has_order(record.type)) {
                Extremes extremes = reader->extremes(record, {});
                place->second["Min"] = spell(record.type, extremes.min.bytes, 'e');
                place->second["Max"] = spell(record.type, extremes.max.bytes, 'e');
            }
        });
    io.variables.each("", [&](const VariableRecord &record) {
        found.emplace(record.name, names_only ? Params() : listing(io, record, 0));
    });
    return found;
}

bool Io::remove_variable(const std::string &name) const {
    return state_of(*this).variables.remove(name);
}

void Io::remove_all_variables() const {
    state_of(*this).variables.clear();
}

Variable::operator bool() const noexcept {
    try {
        return look_for(*this).has_value();
    } catch (const std::exception &) {
        return true; /* so that its use reports the failure */
    }
}

std::string Variable::name() const {
    return find(*this).record.name;
}

sw_type Variable::type() const {
    sw_type type = find(*this).record.type;
    return is_text(type) ? SW_STRING : type;
}

bool Variable::holds_bytes() const {
    return find(*this).record.type == SW_BYTES;
}

Kind Variable::kind() const {
    return find(*this).record.kind;
}

bool Variable::is_stored() const {
    return find(*this).reader != nullptr;
}

Dims Variable::shape(std::optional<uint64_t> step) const {
    auto [io, reader, record] = find(*this);
    return io.turned(reader ? reader->shape(record, step) : record.shape);
}

Box Variable::box() const {
    auto [io, reader, record] = find(*this);
    return io.turned(reader ? reader->box(record, record.selection)
                            : record.selection.box.value_or(Box()));
}

uint64_t Variable::size() const {
    FoundVariable found = find(*this);
    return size_of(found, found.record.selection);
}

uint64_t Variable::size(const Selection &selection) const {
    FoundVariable found = find(*this);
    if (!found.reader && selection.box)
        return product(selection.box->count, selection.steps);
    return size_of(found, found.io.turned(selection));
}

Selection Variable::selection() const {
    FoundVariable found = find(*this);
    return found.io.turned(found.record.selection);
}

Hints &Variable::hints() const {
    return find(*this).record.hints;
}

void Variable::set_shape(const Dims &shape) const {
    auto [io, reader, record] = find(*this);
    if (reader)
        refuse(record.name, "it comes from a reader, so only its selection can change");
    check_not_constant(record);
    if (record.kind != Kind::GlobalArray && io.turned(shape) != record.shape)
        refuse(record.name, "only a global array has a shape to set");
    if (record.kind == Kind::GlobalArray && kind_of(record.name, shape, {}) != record.kind)
        refuse(record.name, "a global array cannot have the shape " + spell(shape));
    record.shape = io.turned(shape);
}

void Variable::select(const Selection &selection) const {
    FoundVariable found = find(*this);
    stored_selection(found) = found.io.turned(selection);
}

void Variable::select_box(const Box &box) const {
    FoundVariable found = find(*this);
    auto &[io, reader, record] = found;
    check_not_constant(record);
    if (record.kind == Kind::GlobalValue)
        refuse(record.name, "a single value has no parts to select");
    bool is_global = record.kind == Kind::GlobalArray;
    size_t ndim = reader ? reader->ndim(record) : record.shape.size();
    /* A local array may change its number of axes between steps, as DOLFINx's do. */
    if (ndim == 0 && (reader || (record.kind == Kind::LocalArray && !box.count.empty())))
        ndim = box.count.size();
    else if (ndim == 0)
        ndim = count_of(record).size();
    if (box.count.size() != ndim || (box.start.size() != ndim && (is_global || !box.start.empty())))
        refuse(record.name, "it has " + std::to_string(ndim) + " dimensions, unlike start " +
                                spell(box.start) + " and count " + spell(box.count));
    Selection &selection = changed_selection(found);
    selection.box = io.turned(box);
    /* A box is within the chosen block of a local array, but replaces that of a global one. */
    if (is_global)
        selection.block.reset();
}

void Variable::select_memory(const Box &memory) const {
    FoundVariable found = find(*this);
    if (memory.start.size() != memory.count.size() ||
        (!memory.count.empty() && found.record.kind == Kind::GlobalValue))
        refuse(found.record.name, "start " + spell(memory.start) + " and count " +
                                      spell(memory.count) + " are no place for it in memory");
    Dims count = found.reader ? Dims() : found.io.turned(count_of(found.record));
    for (size_t axis = 0; axis < std::min(count.size(), memory.count.size()); axis++)
        if (memory.count[axis] < count[axis])
            refuse(found.record.name, "its count " + spell(count) +
                                          " does not fit a memory selection of " +
                                          spell(memory.count));
    changed_selection(found).memory =
        memory.count.empty() ? std::nullopt : std::optional(found.io.turned(memory));
}

void Variable::select_block(uint64_t block) const {
    Selection &selection = stored_selection(find(*this));
    selection.block = block;
    selection.box.reset();
}

void Variable::select_steps(uint64_t first, uint64_t count) const {
    FoundVariable found = find(*this);
    if (count == 0)
        refuse(found.record.name, "a selection needs at least one step");
    if (found.reader && found.reader->steps_begun > 0 && (first > 0 || count > 1))
        refuse(found.record.name, "steps cannot be selected once BeginStep was called");
    Selection &selection = stored_selection(found);
    selection.first_step = first;
    selection.steps = count;
}

size_t Variable::add_operation(const Operation &operation) const {
    Operation accepted = checked(operation);
    VariableRecord &record = find(*this).record;
    /* Programs add one in every step, and only the first that compresses has an effect. */
    auto twin = std::find(record.operations.begin(), record.operations.end(), accepted);
    if (twin != record.operations.end())
        return twin - record.operations.begin();
    if (record.operations.size() + 1 >= 1U << place_bits)
        refuse(record.name, "it has too many operations; RemoveOperations ends the earlier ones");
    record.operations.push_back(std::move(accepted));
    return record.operations.size() - 1;
}

std::vector<Operator> Variable::operations() const {
    size_t count = std::min<size_t>(find(*this).record.operations.size(), (1U << place_bits) - 1);
    std::vector<Operator> handles(count);
    for (uint64_t i = 0; i < count; i++)
        handles[i].number = number | (i + 1) << id_bits;
    return handles;
}

void Variable::remove_operations() const {
    find(*this).record.operations.clear();
}

Operation &Operator::operation() const {
    size_t place = number >> id_bits & ((1U << place_bits) - 1);
    if (DefinedOperator *defined = place == 0 ? DefinedOperator::find(number) : nullptr)
        return defined->operation;
    if (auto found = look_for(*this); found && place - 1 < found->record.operations.size())
        return found->record.operations[place - 1];
    if (number)
        raise(SW_E_STALE, "the operator was removed, or its ADIOS has ended");
    raise(SW_E_ARGUMENT, "the operator is null: it was neither defined nor found");
}

uint64_t Variable::steps() const {
    auto [io, reader, record] = find(*this);
    return reader ? reader->steps_of(record.name) : 0;
}

uint64_t Variable::step_at(uint64_t position) const {
    auto [io, reader, record] = find(*this);
    if (!reader)
        refuse(record.name, "it is not a reader's, so it has no steps");
    return reader->step_at(record.name, position);
}

std::vector<BlockInfo> Variable::blocks_at(uint64_t position) const {
    auto [io, reader, record] = find(*this);
    if (!reader)
        return {};
    return reader->blocks_of(reader->array_at(record.name, position), record);
}

Extremes Variable::extremes(std::optional<uint64_t> step) const {
    auto [io, reader, record] = find(*this);
    return reader ? reader->extremes(record, step) : Extremes();
}

} // namespace sw::adios
