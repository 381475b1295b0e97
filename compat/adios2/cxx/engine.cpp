/* Engine and Span. */
#include "convert.hpp"

namespace sw::adios {

namespace {

void require_one(Variable variable) {
    if (uint64_t size = variable.size(); size > 1)
        raise(SW_E_ARGUMENT, "variable " + quote(variable.name()) + ": one value was given, but " +
                                 std::to_string(size) + " are selected");
}

[[gnu::noinline]] Variable with_type(Variable variable, sw_type type) {
    if (variable.type() != type)
        raise(SW_E_ARGUMENT, "variable " + quote(variable.name()) + " has the type " +
                                 type_name(variable.type()) + ", not " + type_name(type));
    return variable;
}

[[gnu::noinline]] Variable named(Engine engine, const std::string &name, sw_type type) {
    Variable variable = engine.io().inquire_variable(name);
    if (!variable.number)
        raise(SW_E_ARGUMENT, "IO " + quote(engine.io().name()) + " has no variable " + quote(name));
    return with_type(variable, type);
}

[[gnu::noinline]] size_t inside(const Span &span, size_t position) {
    if (position >= span.count)
        raise(SW_E_ARGUMENT, "position " + std::to_string(position) + " is outside a span of " +
                                 std::to_string(span.count));
    return position;
}

[[gnu::noinline]] Dims absolute_steps(Variable variable) {
    Dims steps(variable.steps());
    for (size_t i = 0; i < steps.size(); i++)
        steps[i] = variable.step_at(i);
    return steps;
}

} // namespace

void put(Engine engine, Variable variable, const void *data, Mode launch) {
    if (!data || variable.type() != SW_STRING)
        return engine.put(variable, data, launch);
    const auto *texts = static_cast<const std::string *>(data);
    std::vector<sw_string> views(variable.size());
    for (size_t i = 0; i < views.size(); i++)
        views[i] = {texts[i].data(), texts[i].size()};
    engine.put(variable, views.data(), launch == Mode::Deferred ? Mode::Sync : launch);
}

void put_one(Engine engine, Variable variable, const void *datum) {
    require_one(variable);
    put(engine, variable, datum, Mode::Sync);
}

void get(Engine engine, Variable variable, void *data, Mode launch, const Selection *selection) {
    if (!data || variable.type() != SW_STRING)
        return engine.get(variable, data, launch, selection);
    auto *next = static_cast<std::string *>(data);
    for (std::string &text : engine.get_texts(variable, selection))
        *next++ = std::move(text);
}

/* A number may be the first of an array, as in ADIOS2. */
void get_one(Engine engine, Variable variable, void *datum) {
    if (variable.type() == SW_STRING)
        require_one(variable);
    get(engine, variable, datum, Mode::Sync);
}

size_t buffer_size(Variable variable, const Selection *selection) {
    size_t size = selection ? variable.size(*selection) : variable.size();
    Selection chosen = selection ? *selection : variable.selection();
    if (!chosen.memory)
        return size;
    size_t whole = chosen.steps;
    for (uint64_t length : chosen.memory->count)
        if (__builtin_mul_overflow(whole, length, &whole))
            raise(SW_E_ARGUMENT, "variable " + quote(variable.name()) + ": the memory selection " +
                                     spell(chosen.memory->count) + " is too large");
    return std::max(size, whole);
}

} // namespace sw::adios

namespace adios2 {

Engine::operator bool() const noexcept {
    return bool(core(*this));
}
std::string Engine::Name() const {
    return core(*this).name();
}
std::string Engine::Type() const {
    return core(*this).type();
}
Mode Engine::OpenMode() const {
    return Mode(core(*this).mode());
}
std::string ToString(const Engine &engine) {
    return "Engine(Name: \"" + engine.Name() + "\", Type: \"" + engine.Type() + "\")";
}

StepStatus Engine::BeginStep() {
    return StepStatus(core(*this).begin_step());
}
StepStatus Engine::BeginStep(StepMode, float timeoutSeconds) {
    return StepStatus(core(*this).begin_step(timeoutSeconds));
}
void Engine::EndStep() {
    core(*this).end_step();
}
bool Engine::BetweenStepPairs() {
    return core(*this).in_step();
}
size_t Engine::CurrentStep() const {
    return core(*this).current_step();
}
size_t Engine::Steps() const {
    return core(*this).steps();
}
void Engine::Close(int) {
    core(*this).close();
}
void Engine::PerformPuts() {
    core(*this).perform_puts();
}
void Engine::PerformDataWrite() {
    core(*this).flush();
}
void Engine::Flush(int) {
    core(*this).flush();
}
size_t Engine::DebugGetDataBufferSize() const {
    return core(*this).buffered();
}
void Engine::PerformGets() {
    core(*this).perform_gets();
}
void Engine::LockWriterDefinitions() {
    OpenMode(); /* raises if it is closed */
}
void Engine::LockReaderSelections() {
    OpenMode();
}

template <class T> void Engine::Put(Variable<T> variable, const T *data, Mode launch) {
    put(core(*this), core(variable), data, layer::Mode(launch));
}
template <class T> void Engine::Put(Variable<T> variable, const T &datum, Mode) {
    put_one(core(*this), core(variable), &datum);
}
template <class T> void Engine::Put(const std::string &name, const T *data, Mode launch) {
    put(core(*this), layer::named(core(*this), name, type_of<T>()), data, layer::Mode(launch));
}
template <class T> void Engine::Put(const std::string &name, const T &datum, Mode) {
    put_one(core(*this), layer::named(core(*this), name, type_of<T>()), &datum);
}
template <class T> typename Variable<T>::Span Engine::Put(Variable<T> variable) {
    return Put(variable, false, T());
}
template <class T>
typename Variable<T>::Span Engine::Put(Variable<T> variable, bool initialize, const T &value) {
    return detail::Span<T>(core(*this).put_span(core(variable), initialize ? &value : nullptr));
}
void Engine::Put(VariableNT &variable, const void *data, Mode launch) {
    put(core(*this), core(variable), data, layer::Mode(launch));
}

template <class T> void Engine::Get(Variable<T> variable, T *data, Mode launch) {
    get(core(*this), core(variable), data, layer::Mode(launch));
}
template <class T> void Engine::Get(Variable<T> variable, T &datum, Mode) {
    get_one(core(*this), core(variable), &datum);
}
template <class T> void Engine::Get(Variable<T> variable, std::vector<T> &data, Mode launch) {
    get_vector(core(*this), core(variable), data, layer::Mode(launch));
}
template <class T> void Engine::Get(const std::string &name, T *data, Mode launch) {
    get(core(*this), layer::named(core(*this), name, type_of<T>()), data, layer::Mode(launch));
}
template <class T> void Engine::Get(const std::string &name, T &datum, Mode) {
    get_one(core(*this), layer::named(core(*this), name, type_of<T>()), &datum);
}
template <class T> void Engine::Get(const std::string &name, std::vector<T> &data, Mode launch) {
    get_vector(core(*this), layer::named(core(*this), name, type_of<T>()), data,
               layer::Mode(launch));
}
template <class T>
void Engine::Get(Variable<T> variable, T *data, const Selection &selection, Mode launch) {
    get(core(*this), core(variable), data, layer::Mode(launch), Access::selection(selection));
}
template <class T>
void Engine::Get(Variable<T> variable, std::vector<T> &data, const Selection &selection,
                 Mode launch) {
    get_vector(core(*this), core(variable), data, layer::Mode(launch),
               Access::selection(selection));
}
void Engine::Get(VariableNT &variable, void *data, Mode launch) {
    get(core(*this), core(variable), data, layer::Mode(launch));
}

template <class T> void Engine::Get(Variable<T>, T **) const {
    throw std::domain_error("a Get of a pointer needs the Inline engine, which Stepwell lacks");
}
template <class T> void Engine::Get(Variable<T>, typename Variable<T>::Info &info, Mode) {
    info.Data();
}
template <class T> void Engine::Get(const std::string &, typename Variable<T>::Info &info, Mode) {
    info.Data();
}

template <class T>
std::vector<typename Variable<T>::Info> Engine::BlocksInfo(Variable<T> variable,
                                                           size_t step) const {
    return layer::infos_of<typename Variable<T>::Info, T>(core(*this).blocks(core(variable), step),
                                                          step);
}
template <class T>
std::map<size_t, std::vector<typename Variable<T>::Info>>
Engine::AllStepsBlocksInfo(Variable<T> variable) const {
    return layer::infos_by_step<typename Variable<T>::Info, T>(core(variable),
                                                               core(*this).is_bp4());
}
template <class T> std::vector<size_t> Engine::GetAbsoluteSteps(Variable<T> variable) const {
    return layer::absolute_steps(core(variable));
}
std::vector<VariableNT::Info> Engine::BlocksInfo(const VariableNT &variable, size_t step) const {
    return layer::infos_of<VariableNT::Info, void>(core(*this).blocks(core(variable), step), step);
}
std::map<size_t, std::vector<VariableNT::Info>>
Engine::AllStepsBlocksInfo(const VariableNT &variable) const {
    return layer::infos_by_step<VariableNT::Info, void>(core(variable), core(*this).is_bp4());
}

namespace detail {
template <class T> size_t Span<T>::size() const noexcept {
    return m_Span->count;
}
template <class T> T *Span<T>::data() const noexcept {
    return static_cast<T *>(m_Span->data);
}
template <class T> T &Span<T>::at(size_t position) {
    return data()[layer::inside(*m_Span, position)];
}
template <class T> const T &Span<T>::at(size_t position) const {
    return data()[layer::inside(*m_Span, position)];
}
template <class T> T &Span<T>::operator[](size_t position) {
    return data()[position];
}
template <class T> const T &Span<T>::operator[](size_t position) const {
    return data()[position];
}
} // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define DEFINE_UNTYPED(T)                                                                          \
    void Engine::Put(VariableNT &variable, const T &datum, Mode) {                                 \
        put_one(core(*this), layer::with_type(core(variable), type_of<T>()), &datum);              \
    }                                                                                              \
    void Engine::Get(VariableNT &variable, T &datum, Mode) {                                       \
        get_one(core(*this), layer::with_type(core(variable), type_of<T>()), &datum);              \
    }                                                                                              \
    void Engine::Get(VariableNT &variable, std::vector<T> &data, Mode launch) {                    \
        get_vector(core(*this), layer::with_type(core(variable), type_of<T>()), data,              \
                   layer::Mode(launch));                                                           \
    }
ADIOS2_FOREACH_STDTYPE_1ARG(DEFINE_UNTYPED)

#define INSTANTIATE_FOR(T, Which)                                                                  \
    template void Engine::Put<T>(Which, const T *, Mode);                                          \
    template void Engine::Put<T>(Which, const T &, Mode);                                          \
    template void Engine::Get<T>(Which, T *, Mode);                                                \
    template void Engine::Get<T>(Which, T &, Mode);                                                \
    template void Engine::Get<T>(Which, std::vector<T> &, Mode);                                   \
    template void Engine::Get<T>(Which, Variable<T>::Info &, Mode);
#define INSTANTIATE(T)                                                                             \
    INSTANTIATE_FOR(T, Variable<T>)                                                                \
    INSTANTIATE_FOR(T, const std::string &)                                                        \
    template void Engine::Get<T>(Variable<T>, T *, const Selection &, Mode);                       \
    template void Engine::Get<T>(Variable<T>, std::vector<T> &, const Selection &, Mode);          \
    template std::vector<Variable<T>::Info> Engine::BlocksInfo(Variable<T>, size_t) const;         \
    template std::map<size_t, std::vector<Variable<T>::Info>> Engine::AllStepsBlocksInfo(          \
        Variable<T>) const;                                                                        \
    template std::vector<size_t> Engine::GetAbsoluteSteps(Variable<T>) const;
ADIOS2_FOREACH_TYPE_1ARG(INSTANTIATE)
#undef INSTANTIATE

#define INSTANTIATE_SPANS(T)                                                                       \
    template class detail::Span<T>;                                                                \
    template Variable<T>::Span Engine::Put(Variable<T>);                                           \
    template Variable<T>::Span Engine::Put(Variable<T>, bool, const T &);                          \
    template void Engine::Get<T>(Variable<T>, T **) const;
ADIOS2_FOREACH_PRIMITIVE_TYPE_1ARG(INSTANTIATE_SPANS)
// NOLINTEND(bugprone-macro-parentheses)

} // namespace adios2
