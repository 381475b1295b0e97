#pragma once

#include "adios2/common/ADIOSMacros.h"

#if ADIOS2_USE_MPI
#include <mpi.h>
#endif

namespace adios2 {

class fstream;
using fstep = fstream;

/* Moves to the next step, and is false if there is none. */
bool getstep(fstream &stream, fstep &step);

/* An ADIOS, an IO and an engine in one. A name that is missing, or has another type, reads as
 * nothing. */
class fstream {
  public:
    // clang-format off
    enum openmode { out, in, in_random_access, app };
    // clang-format on

    fstream() = default;
    fstream(const std::string &name, openmode mode, std::string engineType = "BPFile");
    fstream(const std::string &name, openmode mode, const std::string &configFile,
            std::string ioInConfigFile);
    void open(const std::string &name, openmode mode, std::string engineType = "BPFile");
    void open(const std::string &name, openmode mode, std::string configFile,
              std::string ioInConfigFile);
#if ADIOS2_USE_MPI
    fstream(const std::string &name, openmode mode, MPI_Comm comm,
            std::string engineType = "BPFile");
    fstream(const std::string &name, openmode mode, MPI_Comm comm, const std::string &configFile,
            std::string ioInConfigFile);
    void open(const std::string &name, openmode mode, MPI_Comm comm,
              std::string engineType = "BPFile");
    void open(const std::string &name, openmode mode, MPI_Comm comm, std::string configFile,
              std::string ioInConfigFile);
#endif
    fstream &operator=(const fstream &) = default;
    explicit operator bool() const noexcept;

    /* They count until the first write. */
    void set_parameter(std::string key, std::string value) noexcept;
    void set_parameters(const Params &parameters) noexcept;

    template <class T>
    void write(const std::string &name, const T &value, bool isLocalValue = false,
               bool endStep = false);
    template <class T>
    void write(const std::string &name, const T *data, const Dims &shape = Dims(),
               const Dims &start = Dims(), const Dims &count = Dims(), bool endStep = false);
    template <class T>
    void write(const std::string &name, const T *data, const Dims &shape, const Dims &start,
               const Dims &count, const vParams &operations, bool endStep = false);
    template <class T>
    void write_attribute(const std::string &name, const T &value,
                         const std::string &variableName = "", std::string separator = "/",
                         bool endStep = false);
    template <class T>
    void write_attribute(const std::string &name, const T *data, size_t size,
                         const std::string &variableName = "", std::string separator = "/",
                         bool endStep = false);

    template <class T> void read(const std::string &name, T &value, size_t blockID = 0);
    template <class T>
    void read(const std::string &name, T &value, size_t step, size_t blockID = 0);
    template <class T> void read(const std::string &name, T *data, size_t blockID = 0);
    template <class T>
    void read(const std::string &name, T *data, size_t stepsStart, size_t stepsCount = 1,
              size_t blockID = 0);
    template <class T>
    void read(const std::string &name, T *data, const Dims &start, const Dims &count,
              size_t blockID = 0);
    template <class T>
    void read(const std::string &name, T *data, const Dims &start, const Dims &count,
              size_t stepsStart, size_t stepsCount, size_t blockID = 0);
    template <class T> std::vector<T> read(const std::string &name, size_t blockID = 0);
    template <class T>
    std::vector<T> read(const std::string &name, size_t stepsStart, size_t stepsCount = 1,
                        size_t blockID = 0);
    template <class T>
    std::vector<T> read(const std::string &name, const Dims &start, const Dims &count,
                        size_t blockID = 0);
    template <class T>
    std::vector<T> read(const std::string &name, const Dims &start, const Dims &count,
                        size_t stepsStart, size_t stepsCount, size_t blockID = 0);
    template <class T>
    std::vector<T> read_attribute(const std::string &name, const std::string &variableName = "",
                                  std::string separator = "/");

    size_t current_step() const noexcept;
    size_t steps() const;
    void end_step();
    void close();

  private:
    friend bool getstep(fstream &stream, fstep &step);
    fstream(const fstream &) = default;
    sw::adios::Stream &Core() const;
    /* Takes over `comm`, which is NULL in a serial program. */
    void Start(const std::string &name, openmode mode, sw_comm *comm, const std::string &engineType,
               const std::string &configFile, const std::string &ioName);
    std::shared_ptr<sw::adios::Stream> m_Stream;
};

} // namespace adios2
