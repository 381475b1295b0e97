/* Engine: checks a call, and hands it to the reader or the writer. */
#include "reader.hpp"
#include "writer.hpp"

namespace sw::adios {

namespace {

EngineState &state_of(Engine engine) {
    EngineState *found = EngineState::find(engine.number);
    if (found && found->is_open)
        return *found;
    if (engine.number)
        raise(SW_E_STALE, "the engine was closed, or its IO has ended");
    raise(SW_E_ARGUMENT, "the engine is null; Open gives one");
}

Writer &writer_of(Engine engine) {
    EngineState &state = state_of(engine);
    if (!state.writes())
        raise(SW_E_ARGUMENT, "dataset " + quote(state.path) + " is open for reading");
    return static_cast<Writer &>(state);
}

Reader &reader_of(Engine engine) {
    EngineState &state = state_of(engine);
    if (state.writes())
        raise(SW_E_ARGUMENT, "dataset " + quote(state.path) + " is open for writing");
    return static_cast<Reader &>(state);
}

/* Calls `use` with the variable as a defined one. A reader's may be put too, to copy a dataset. */
template <class Use> auto as_defined(Variable variable, Use use) {
    FoundVariable found = find(variable);
    if (!found.reader)
        return use(found.record);
    if (found.record.selection.steps > 1 ||
        (found.record.selection.block && found.record.kind == Kind::GlobalArray))
        refuse(found.record.name,
               "a put is for one step, and takes a box and not a block's number");
    Box box = found.reader->box(found.record, found.record.selection);
    VariableRecord copy = found.record;
    copy.selection.box = std::move(box);
    return use(copy);
}

bool is_deferred(Mode launch) {
    if (launch != Mode::Sync && launch != Mode::Deferred)
        raise(SW_E_ARGUMENT, "the mode of a put or a get is Sync or Deferred");
    return launch == Mode::Deferred;
}

/* A get's reader, variable and row-major selection. */
struct Request {
    Request(Engine engine, Variable variable, const Selection *given)
        : reader(reader_of(engine)), found(find(variable)),
          selection(given ? reader.io.turned(*given) : found.record.selection) {
        if (found.reader != &reader)
            refuse(found.record.name,
                   "it was not inquired from the reader of " + quote(reader.path), SW_E_STALE);
    }
    Reader &reader;
    FoundVariable found;
    Selection selection;
};

} // namespace

EngineState::EngineState(IoState &io, std::string path, Mode mode)
    : io(io), path(std::move(path)), mode(mode), settings(io.settings) {
}

Comm EngineState::share(Comm given) {
    auto copy_of = [](sw_comm *comm) { return Comm(made<sw_comm *>(comm->split, comm, 0)); };
    if (!given && io.comm)
        given = copy_of(io.comm.get());
    if (given && given->size > 1)
        ranks = copy_of(given.get());
    return given;
}

void EngineState::out_of_order(const std::string &cause) const {
    raise(SW_E_ORDER, "dataset " + quote(path) + ": " + cause);
}

Engine::operator bool() const noexcept {
    EngineState *found = EngineState::find(number);
    return found && found->is_open;
}

std::string Engine::name() const {
    return state_of(*this).path;
}

std::string Engine::type() const {
    EngineState &state = state_of(*this);
    const char *name = "BP5";
    for (const char *other : {"BP3", "BP4", "HDF5", "Sst", "Ssc", "Null"})
        if (same_word(state.settings.engine, other))
            name = other;
    return name + std::string(state.writes() ? "Writer" : "Reader");
}

Mode Engine::mode() const {
    return state_of(*this).mode;
}

Io Engine::io() const {
    return {{state_of(*this).io.number}};
}

bool Engine::is_bp4() const {
    return state_of(*this).settings.is_bp4();
}

StepStatus Engine::begin_step(double timeout) const {
    return state_of(*this).begin_step(timeout);
}

void Engine::end_step() const {
    state_of(*this).end_step();
}

void Engine::cancel_step(const std::string &reason) const {
    writer_of(*this).cancel_step(reason);
}

bool Engine::in_step() const {
    return state_of(*this).in_step;
}

uint64_t Engine::current_step() const {
    return state_of(*this).current_step();
}

uint64_t Engine::steps() const {
    return state_of(*this).steps();
}

uint64_t Engine::lost_steps() const {
    return state_of(*this).writes() ? writer_of(*this).lost_steps() : 0;
}

void Engine::put(Variable variable, const void *data, Mode launch) const {
    Writer &writer = writer_of(*this);
    as_defined(variable, [&](auto &record) { writer.put(record, data, is_deferred(launch)); });
}

Span *Engine::put_span(Variable variable, const void *fill) const {
    Writer &writer = writer_of(*this);
    return as_defined(variable, [&](auto &record) { return writer.put_span(record, fill); });
}

void Engine::perform_puts() const {
    if (state_of(*this).writes())
        writer_of(*this).perform_puts();
}

void Engine::flush() const {
    writer_of(*this).flush();
}

uint64_t Engine::buffered() const {
    return writer_of(*this).buffered();
}

void Engine::get(Variable variable, void *data, Mode launch, const Selection *selection) const {
    Request request(*this, variable, selection);
    request.reader.get(request.found.record, request.selection, data, is_deferred(launch));
}

std::vector<std::string> Engine::get_texts(Variable variable, const Selection *selection) const {
    Request request(*this, variable, selection);
    return request.reader.get_texts(request.found.record, request.selection);
}

void Engine::perform_gets() const {
    if (!state_of(*this).writes())
        reader_of(*this).perform_gets();
}

std::vector<BlockInfo> Engine::blocks(Variable variable, uint64_t step) const {
    Reader &reader = reader_of(*this);
    const VariableRecord &record = find(variable).record;
    return reader.blocks_of(reader.array_by_count(record.name, step), record);
}

void Engine::close(bool cancels) const {
    EngineState &state = state_of(*this);
    std::unique_ptr<Writer> ending;
    auto &writers = state.io.writers;
    for (auto &writer : writers)
        if (writer.get() == &state)
            ending = std::move(writer);
    writers.erase(std::remove(writers.begin(), writers.end(), nullptr), writers.end());
    state.close(cancels);
}

} // namespace sw::adios
