#pragma once

#include "ADIOSView.h"
#include "Types.h"
#include "VariableNT.h"

namespace adios2 {

/* An open dataset or stream. The memory of a deferred put or get must last until PerformPuts,
 * PerformGets, EndStep or Close. */
class Engine {
    template <class U>
    using IfViewed = typename std::enable_if<std::is_convertible<U, AdiosView<U>>::value>::type;

  public:
    explicit operator bool() const noexcept;
    std::string Name() const;
    std::string Type() const;
    Mode OpenMode() const;

    StepStatus BeginStep();
    StepStatus BeginStep(StepMode mode, float timeoutSeconds = -1);
    void EndStep();
    bool BetweenStepPairs();
    size_t CurrentStep() const;
    size_t Steps() const;
    void Close(int transportIndex = -1);

    template <class T> void Put(Variable<T> variable, const T *data, Mode launch = Mode::Deferred);
    template <class T> void Put(Variable<T> variable, const T &datum, Mode launch = Mode::Deferred);
    template <class T>
    void Put(const std::string &name, const T *data, Mode launch = Mode::Deferred);
    template <class T>
    void Put(const std::string &name, const T &datum, Mode launch = Mode::Deferred);
    template <class T> typename Variable<T>::Span Put(Variable<T> variable);
    template <class T>
    typename Variable<T>::Span Put(Variable<T> variable, bool initialize, const T &value);
    template <class T, class U, class = IfViewed<U>>
    void Put(Variable<T> variable, const U &container, Mode launch = Mode::Deferred) {
        Put(variable, static_cast<AdiosView<U>>(container).data(), launch);
    }
    void Put(VariableNT &variable, const void *data, Mode launch = Mode::Deferred);
    void PerformPuts();
    void PerformDataWrite();
    void Flush(int transportIndex = -1);
    size_t DebugGetDataBufferSize() const;

    /* A vector is resized to fit. */
    template <class T> void Get(Variable<T> variable, T *data, Mode launch = Mode::Deferred);
    template <class T> void Get(Variable<T> variable, T &datum, Mode launch = Mode::Deferred);
    template <class T>
    void Get(Variable<T> variable, std::vector<T> &data, Mode launch = Mode::Deferred);
    template <class T> void Get(const std::string &name, T *data, Mode launch = Mode::Deferred);
    template <class T> void Get(const std::string &name, T &datum, Mode launch = Mode::Deferred);
    template <class T>
    void Get(const std::string &name, std::vector<T> &data, Mode launch = Mode::Deferred);
    template <class T>
    void Get(Variable<T> variable, T *data, const Selection &selection,
             Mode launch = Mode::Deferred);
    template <class T>
    void Get(Variable<T> variable, std::vector<T> &data, const Selection &selection,
             Mode launch = Mode::Deferred);
    template <class T, class U, class = IfViewed<U>>
    void Get(Variable<T> variable, const U &container, Mode launch = Mode::Deferred) {
        Get(variable, static_cast<AdiosView<U>>(container).data(), launch);
    }
    void Get(VariableNT &variable, void *data, Mode launch = Mode::Deferred);
    void PerformGets();

#define SW_DECLARE(T)                                                                              \
    void Put(VariableNT &variable, const T &datum, Mode launch = Mode::Deferred);                  \
    void Get(VariableNT &variable, T &datum, Mode launch = Mode::Deferred);                        \
    void Get(VariableNT &variable, std::vector<T> &data, Mode launch = Mode::Deferred);
    ADIOS2_FOREACH_STDTYPE_1ARG(SW_DECLARE)
#undef SW_DECLARE

    template <class T>
    std::vector<typename Variable<T>::Info> BlocksInfo(Variable<T> variable, size_t step) const;
    template <class T>
    std::map<size_t, std::vector<typename Variable<T>::Info>>
    AllStepsBlocksInfo(Variable<T> variable) const;
    template <class T> std::vector<size_t> GetAbsoluteSteps(Variable<T> variable) const;
    std::vector<VariableNT::Info> BlocksInfo(const VariableNT &variable, size_t step) const;
    std::map<size_t, std::vector<VariableNT::Info>>
    AllStepsBlocksInfo(const VariableNT &variable) const;

    /* Promises by the program, which Stepwell does not need. */
    void LockWriterDefinitions();
    void LockReaderSelections();

    /* These throw. The gets are for the Inline engine. */
    template <class T> void Get(Variable<T> variable, T **data) const;
    template <class T>
    void Get(Variable<T> variable, typename Variable<T>::Info &info, Mode launch = Mode::Deferred);
    template <class T>
    void Get(const std::string &name, typename Variable<T>::Info &info,
             Mode launch = Mode::Deferred);
    void GetMetadata(char **metadata, size_t *size) const;

  private:
    friend struct sw::adios::Access;
    uint64_t m_Handle = 0;
};

std::string ToString(const Engine &engine);

} // namespace adios2
