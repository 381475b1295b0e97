/* Adios, and the parts of Io that are about settings and engines. */
#include "reader.hpp"
#include "writer.hpp"

namespace sw::adios {

void ReleaseComm::operator()(sw_comm *comm) const noexcept {
    comm->release(comm, false);
}

struct Adios::State {
    std::shared_ptr<sw_comm> comm;
    RunTimeFile file;
    bool column_major, strict;
    std::string filters;
    std::map<std::string, DefinedOperator> operators;
    std::map<std::string, std::shared_ptr<IoState>> ios;
};

Adios::Adios(const std::string &config, Comm comm, bool column_major, bool strict) {
    RunTimeFile file(config, comm.get());
    state.reset(new State{std::move(comm), std::move(file), column_major, strict, {}, {}, {}});
}

Adios::~Adios() = default;

void Adios::set_filters(const std::string &folder) {
    state->filters = folder;
}

Io Adios::declare_io(const std::string &name, std::optional<bool> column_major) {
    if (state->ios.count(name) > 0)
        raise(SW_E_ARGUMENT, "the IO " + quote(name) + " is declared already; AtIO returns it");
    auto io = std::make_shared<IoState>();
    io->settings = state->file.settings_of(name);
    io->settings.filters = state->filters;
    io->comm = state->comm;
    io->column_major = column_major.value_or(state->column_major);
    io->strict = state->strict;
    state->ios.emplace(name, io);
    return {{io->number}};
}

Io Adios::at_io(const std::string &name) const {
    auto found = state->ios.find(name);
    if (found == state->ios.end())
        raise(SW_E_ARGUMENT, "the IO " + quote(name) + " was not declared");
    return {{found->second->number}};
}

bool Adios::remove_io(const std::string &name) {
    return state->ios.erase(name) > 0;
}

void Adios::remove_all_ios() noexcept {
    state->ios.clear();
}

void Adios::flush_all() const {
    for (const auto &[name, io] : state->ios)
        Io{{io->number}}.flush_all();
}

Operator Adios::define_operator(const std::string &name, const Operation &operation) {
    if (state->operators.count(name) > 0)
        raise(SW_E_ARGUMENT, "the operator " + quote(name) + " is defined already");
    Operation accepted = checked(operation);
    state->operators[name].operation = std::move(accepted);
    return inquire_operator(name);
}

Operator Adios::inquire_operator(const std::string &name) {
    auto found = state->operators.find(name);
    return {{found == state->operators.end() ? 0 : found->second.number}};
}

IoState::~IoState() = default;

uint64_t IoState::new_id() {
    if (id_of({last_id + 1}) == 0)
        raise(SW_E_MEMORY, "the IO " + quote(settings.io) + " has run out of handles");
    return ++last_id;
}

IoState &state_of(Io io) {
    if (IoState *found = IoState::find(io.number))
        return *found;
    if (io.number)
        raise(SW_E_STALE, "the IO was removed, or its ADIOS has ended");
    raise(SW_E_ARGUMENT, "the IO is null; DeclareIO gives one");
}

Io::operator bool() const noexcept {
    return IoState::find(number) != nullptr;
}

std::string Io::name() const {
    return state_of(*this).settings.io;
}

bool Io::in_config_file() const {
    return state_of(*this).settings.in_config;
}

bool Io::is_column_major() const {
    return state_of(*this).column_major;
}

std::shared_ptr<void> Io::keep() const {
    return state_of(*this).shared_from_this();
}

void Io::set_engine(const std::string &type) const {
    Settings &settings = state_of(*this).settings;
    settings.engine = type;
    settings.engine_was_set = true;
}

std::string Io::engine_type() const {
    const Settings &settings = state_of(*this).settings;
    return settings.engine.empty() && !settings.engine_was_set ? "File" : settings.engine;
}

Params &Io::parameters() const {
    return state_of(*this).settings.parameters;
}

void Io::set_parameters(const std::string &list) const {
    auto trimmed = [](std::string text) {
        text.erase(0, text.find_first_not_of(" \t\r\n"));
        return text.erase(text.find_last_not_of(" \t\r\n") + 1);
    };
    Params given;
    for (size_t at = 0, end = 0; at < list.size(); at = end + 1) {
        end = std::min(list.find(',', at), list.size());
        std::string pair = trimmed(list.substr(at, end - at));
        size_t equals = pair.find('=');
        if (pair.empty())
            continue;
        if (equals == 0 || equals >= pair.size() - 1 ||
            !given.emplace(trimmed(pair.substr(0, equals)), trimmed(pair.substr(equals + 1)))
                 .second)
            raise(SW_E_PARAMETER,
                  "parameters are \"key=value, key=value\", each key once, unlike " + quote(list));
    }
    for (const auto &[key, value] : given)
        parameters()[key] = value;
}

size_t Io::add_transport(const std::string &type, const Params &parameters) const {
    std::vector<Params> &transports = state_of(*this).settings.transports;
    transports.emplace_back(parameters)["type"] = type;
    return transports.size() - 1;
}

void Io::set_transport_parameter(size_t transport, const std::string &key,
                                 const std::string &value) const {
    std::vector<Params> &transports = state_of(*this).settings.transports;
    if (transport >= transports.size())
        raise(SW_E_ARGUMENT,
              "the IO " + quote(name()) + " has no transport " + std::to_string(transport));
    transports[transport][key] = value;
}

void Io::add_operation(const std::string &variable, const Operation &operation) const {
    IoState &io = state_of(*this);
    Operation accepted = checked(operation);
    check_name("variable", variable);
    VariableRecord *record = io.planned.find(variable);
    if (!record) {
        VariableRecord added;
        added.id = io.new_id();
        added.name = variable;
        record = &io.planned.add(std::move(added));
    }
    record->operations.push_back(std::move(accepted));
}

Engine Io::open(const std::string &path, Mode mode, Comm comm, double timeout) const {
    IoState &io = state_of(*this);
    if (path.find('\0') != std::string::npos)
        raise(SW_E_ARGUMENT, "the path " + quote(path) + " has a NUL");
    /* ADIOS2 refuses any second open, but an IO may read what it is writing here. */
    for (const auto &writer : io.writers)
        if (writer->path == path && mode != Mode::Read &&
            !(io.strict && mode == Mode::ReadRandomAccess))
            raise(SW_E_ARGUMENT, "the IO " + quote(name()) + " is writing " + quote(path));
    if (mode == Mode::Write || mode == Mode::Append) {
        io.writers.push_back(std::make_unique<Writer>(io, path, mode, std::move(comm)));
        return {{io.writers.back()->number}};
    }
    if (mode != Mode::Read && mode != Mode::ReadRandomAccess)
        raise(SW_E_ARGUMENT, "a dataset is opened in the mode Write, Append, Read or "
                             "ReadRandomAccess, and in no other");
    auto reader = std::make_unique<Reader>(io, path, mode, std::move(comm), timeout);
    auto is_closed = [](const auto &earlier) { return !earlier->is_open; };
    io.readers.erase(std::remove_if(io.readers.begin(), io.readers.end(), is_closed),
                     io.readers.end());
    io.readers.insert(io.readers.begin(), std::move(reader));
    return {{io.readers.front()->number}};
}

double Io::open_timeout(const std::string &path) const {
    return state_of(*this).settings.open_timeout(path);
}

Engine Io::find_engine(const std::string &path) const {
    IoState &io = state_of(*this);
    for (const auto &writer : io.writers)
        if (writer->path == path)
            return {{writer->number}};
    for (const auto &reader : io.readers)
        if (reader->is_open && reader->path == path)
            return {{reader->number}};
    return {};
}

void Io::flush_all() const {
    for (const auto &writer : state_of(*this).writers)
        writer->flush();
}

} // namespace sw::adios
