/* fstream: the API in which a name stands for a variable, and each call is carried out at once. */
#include "convert.hpp"

namespace sw::adios {

class Stream {
  public:
    /* What a read asks for. What it leaves out stays as the last read had it. */
    struct Read {
        size_t block;
        const Dims *start = nullptr, *count = nullptr;
        std::optional<adios2::Box<size_t>> steps = {};
    };

    Stream(std::string path, Mode mode, Comm comm, const std::string &config,
           const std::string &io_name)
        : adios(config, std::move(comm)), io(adios.declare_io(io_name)), path(std::move(path)),
          mode(mode) {
    }

    /* A writer opens with its first use, so that parameters can be set until then. */
    Engine opened() {
        if (!engine.number)
            engine = io.open(path, mode);
        return engine;
    }

    [[gnu::noinline]] void write(const std::string &name, sw_type type, const void *data,
                                 const Dims &shape, const Dims &start, const Dims &count,
                                 const adios2::vParams &operations, bool ends) {
        Variable variable = if_type(io.inquire_variable(name), type);
        if (!variable.number) {
            variable = io.define_variable(name, type, shape, start, count, false);
        } else {
            if (!shape.empty() && variable.kind() == Kind::GlobalArray)
                variable.set_shape(shape);
            if (!count.empty())
                variable.select_box({start, count});
        }
        if (!operations.empty())
            variable.remove_operations();
        for (const auto &[codec, parameters] : operations)
            variable.add_operation({codec, parameters});
        put(in_step(), variable, data, Mode::Sync);
        if (ends)
            engine.end_step();
    }

    [[gnu::noinline]] void write_value(const std::string &name, sw_type type, const void *value,
                                       bool is_local, bool ends) {
        if (Variable variable = if_type(io.inquire_variable(name), type);
            variable.number && variable.size() > 1)
            raise(SW_E_ARGUMENT,
                  "variable " + quote(name) + " is an array, but one value was given");
        write(name, type, value, is_local ? Dims{local_value_dim} : Dims{}, {}, {}, {}, ends);
    }

    [[gnu::noinline]] void write_attribute(const std::string &name, sw_type type, const void *data,
                                           size_t count, bool single, const std::string &variable,
                                           const std::string &separator, bool ends) {
        io.define_attribute(name, value_of(type, data, count, single), variable, separator, false);
        in_step();
        if (ends)
            engine.end_step();
    }

    [[gnu::noinline]] Variable select(const std::string &name, sw_type type,
                                      const Read &read) const {
        Variable variable = if_type(io.inquire_variable(name), type);
        if (!variable.number)
            return variable;
        if (variable.kind() == Kind::LocalArray)
            variable.select_block(read.block);
        else if (read.block != 0)
            raise(SW_E_ARGUMENT, "variable " + quote(name) +
                                     " is no local array, so fstream reads it without a block");
        if (read.start)
            variable.select_box({*read.start, *read.count});
        if (read.steps)
            variable.select_steps(read.steps->first, read.steps->second);
        return variable;
    }

    /* ADIOS2's fstream reports every failure of a get as a runtime_error. */
    [[gnu::noinline]] static void as_get(Variable variable, const std::function<void()> &action) {
        try {
            if (variable.number)
                action();
        } catch (const std::logic_error &error) {
            std::throw_with_nested(std::runtime_error(error.what()));
        }
    }

    [[gnu::noinline]] void fetch(Variable variable, void *data) const {
        as_get(variable, [&] { get(engine, variable, data, Mode::Sync); });
    }

    [[gnu::noinline]] static size_t size_of(Variable variable) {
        size_t size = 0;
        as_get(variable, [&] { size = variable.size(); });
        return size;
    }

    template <class T> void read(const std::string &name, T *data, const Read &read) const {
        fetch(select(name, type_of<T>(), read), data);
    }

    template <class T> std::vector<T> read(const std::string &name, const Read &read) const {
        Variable variable = select(name, type_of<T>(), read);
        std::vector<T> data(size_of(variable));
        fetch(variable, data.data());
        return data;
    }

    Adios adios;
    Io io;
    Engine engine;
    size_t step = 0; /* that getstep last reached, or that is being written */

  private:
    Engine in_step() {
        if (!opened().in_step())
            engine.begin_step();
        return engine;
    }

    std::string path;
    Mode mode;
};

} // namespace sw::adios

namespace adios2 {

using Range = Box<size_t>;

fstream::fstream(Text name, openmode mode, std::string engineType) {
    open(name, mode, std::move(engineType));
}
fstream::fstream(Text name, openmode mode, Text configFile, std::string ioInConfigFile) {
    open(name, mode, configFile, std::move(ioInConfigFile));
}
void fstream::open(Text name, openmode mode, std::string engineType) {
    Start(name, mode, nullptr, engineType, "", name);
}
void fstream::open(Text name, openmode mode, std::string configFile, std::string ioInConfigFile) {
    Start(name, mode, nullptr, "", configFile, ioInConfigFile);
}

void fstream::Start(Text name, openmode mode, sw_comm *comm, Text engineType, Text configFile,
                    Text ioName) {
    layer::Comm owned(comm);
    if (m_Stream)
        layer::raise(SW_E_ARGUMENT,
                     "cannot open " + layer::quote(name) + ": the fstream is open already");
    const Mode modes[] = {Mode::Write, Mode::Read, Mode::ReadRandomAccess, Mode::Append};
    auto stream = std::make_shared<layer::Stream>(name, layer::Mode(modes[mode]), std::move(owned),
                                                  configFile, ioName);
    if (!engineType.empty())
        stream->io.set_engine(engineType);
    if (mode == in || mode == in_random_access)
        stream->opened();
    m_Stream = std::move(stream);
}

layer::Stream &fstream::Core() const {
    if (!m_Stream)
        layer::raise(SW_E_ARGUMENT, "the fstream is not open");
    return *m_Stream;
}

fstream::operator bool() const noexcept {
    return m_Stream != nullptr;
}

/* On a closed fstream, ADIOS2's signatures leave these no way but to end the program. */
// NOLINTBEGIN(bugprone-exception-escape)
void fstream::set_parameter(std::string key, std::string value) noexcept {
    Core().io.parameters()[std::move(key)] = std::move(value);
}
void fstream::set_parameters(const Params &parameters) noexcept {
    for (const auto &[key, value] : parameters)
        set_parameter(key, value);
}
size_t fstream::current_step() const noexcept {
    return Core().step;
}
// NOLINTEND(bugprone-exception-escape)

size_t fstream::steps() const {
    return Core().engine.number ? Core().engine.steps() : 0;
}

void fstream::end_step() {
    if (!Core().engine.number || !Core().engine.in_step())
        layer::raise(SW_E_ARGUMENT, "end_step: the fstream is not in a step");
    Core().engine.end_step();
}

void fstream::close() {
    layer::Engine engine = Core().engine;
    auto stream = std::move(m_Stream);
    if (engine)
        engine.close();
}

bool getstep(fstream &stream, fstep &step) {
    layer::Engine engine = stream.Core().opened();
    step = stream;
    if (engine.in_step())
        engine.end_step();
    if (engine.begin_step() != layer::StepStatus::OK)
        return false;
    stream.Core().step = engine.current_step();
    return true;
}

template <class T> void fstream::write(Text name, const T &value, bool isLocalValue, bool endStep) {
    Core().write_value(name, type_of<T>(), &value, isLocalValue, endStep);
}
template <class T>
void fstream::write(Text name, const T *data, const Dims &shape, const Dims &start,
                    const Dims &count, bool endStep) {
    write(name, data, shape, start, count, {}, endStep);
}
template <class T>
void fstream::write(Text name, const T *data, const Dims &shape, const Dims &start,
                    const Dims &count, const vParams &operations, bool endStep) {
    Core().write(name, type_of<T>(), data, shape, start, count, operations, endStep);
}
template <class T>
void fstream::write_attribute(Text name, const T &value, Text variableName, std::string separator,
                              bool endStep) {
    Core().write_attribute(name, type_of<T>(), &value, 1, true, variableName, separator, endStep);
}
template <class T>
void fstream::write_attribute(Text name, const T *data, size_t size, Text variableName,
                              std::string separator, bool endStep) {
    Core().write_attribute(name, type_of<T>(), data, size, false, variableName, separator, endStep);
}

template <class T> void fstream::read(Text name, T &value, size_t blockID) {
    Core().read(name, &value, {blockID});
}
template <class T> void fstream::read(Text name, T &value, size_t step, size_t blockID) {
    Core().read(name, &value, {blockID, {}, {}, Range(step, 1)});
}
template <class T> void fstream::read(Text name, T *data, size_t blockID) {
    Core().read(name, data, {blockID});
}
template <class T>
void fstream::read(Text name, T *data, size_t stepsStart, size_t stepsCount, size_t blockID) {
    Core().read(name, data, {blockID, {}, {}, Range(stepsStart, stepsCount)});
}
template <class T>
void fstream::read(Text name, T *data, const Dims &start, const Dims &count, size_t blockID) {
    Core().read(name, data, {blockID, &start, &count});
}
template <class T>
void fstream::read(Text name, T *data, const Dims &start, const Dims &count, size_t stepsStart,
                   size_t stepsCount, size_t blockID) {
    Core().read(name, data, {blockID, &start, &count, Range(stepsStart, stepsCount)});
}
template <class T> std::vector<T> fstream::read(Text name, size_t blockID) {
    return Core().read<T>(name, {blockID});
}
template <class T>
std::vector<T> fstream::read(Text name, size_t stepsStart, size_t stepsCount, size_t blockID) {
    return Core().read<T>(name, {blockID, {}, {}, Range(stepsStart, stepsCount)});
}
template <class T>
std::vector<T> fstream::read(Text name, const Dims &start, const Dims &count, size_t blockID) {
    return Core().read<T>(name, {blockID, &start, &count});
}
template <class T>
std::vector<T> fstream::read(Text name, const Dims &start, const Dims &count, size_t stepsStart,
                             size_t stepsCount, size_t blockID) {
    return Core().read<T>(name, {blockID, &start, &count, Range(stepsStart, stepsCount)});
}
template <class T>
std::vector<T> fstream::read_attribute(Text name, Text variableName, std::string separator) {
    layer::Attribute attribute =
        if_type(Core().io.inquire_attribute(name, variableName, separator), type_of<T>());
    return attribute.number ? layer::elements_of<T>(attribute) : std::vector<T>();
}

using Axes = const Dims &;
// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define INSTANTIATE_READ(T, ...)                                                                   \
    template void fstream::read<T>(Text, T *, __VA_ARGS__);                                        \
    template std::vector<T> fstream::read<T>(Text, __VA_ARGS__);
#define INSTANTIATE(T)                                                                             \
    template void fstream::write<T>(Text, const T &, bool, bool);                                  \
    template void fstream::write<T>(Text, const T *, Axes, Axes, Axes, bool);                      \
    template void fstream::write<T>(Text, const T *, Axes, Axes, Axes, const vParams &, bool);     \
    template void fstream::write_attribute<T>(Text, const T &, Text, std::string, bool);           \
    template void fstream::write_attribute<T>(Text, const T *, size_t, Text, std::string, bool);   \
    template void fstream::read<T>(Text, T &, size_t);                                             \
    template void fstream::read<T>(Text, T &, size_t, size_t);                                     \
    INSTANTIATE_READ(T, size_t)                                                                    \
    INSTANTIATE_READ(T, size_t, size_t, size_t)                                                    \
    INSTANTIATE_READ(T, Axes, Axes, size_t)                                                        \
    INSTANTIATE_READ(T, Axes, Axes, size_t, size_t, size_t)                                        \
    template std::vector<T> fstream::read_attribute<T>(Text, Text, std::string);
ADIOS2_FOREACH_TYPE_1ARG(INSTANTIATE)
#undef INSTANTIATE
// NOLINTEND(bugprone-macro-parentheses)

} // namespace adios2
