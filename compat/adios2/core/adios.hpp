/* ADIOS2's objects, as the bindings see them.
 *
 * Each but Adios is a handle: one number, which fits where ADIOS2's APIs have a pointer, and is 0
 * for none. So a definition can move to disk while the program keeps its handle, and a handle that
 * outlives its object is false, and raises SW_E_STALE. Dims are in the IO's order everywhere. An
 * Adios and all that comes from it belong to one thread at a time. */
#pragma once

#include "terms.hpp"

#include <memory>

#pragma GCC visibility push(default)
namespace sw::adios {

struct Handle {
    uint64_t number = 0;
};

/* One that Adios defined, or one of a variable's operations. */
struct Operator : Handle {
    /* It may be changed. The reference lasts until other variables are used. */
    Operation &operation() const;
};

struct Attribute : Handle {
    explicit operator bool() const noexcept;
    std::string name() const; /* in full, as "variable/name" */
    Value value() const;
    sw_type type() const;
};

/* One that the program defined, or one of a reader's. The latter may be kept from step to step. */
struct Variable : Handle {
    explicit operator bool() const noexcept;
    std::string name() const;
    sw_type type() const;
    bool holds_bytes() const; /* its type is SW_STRING, but was stored as SW_BYTES */
    Kind kind() const;        /* a reader sees local values and joined arrays as GlobalArray */
    bool is_stored() const;   /* it is a reader's */

    /* `step` counts the steps that hold the variable; without it, the first selected one. */
    Dims shape(std::optional<uint64_t> step = {}) const;
    Box box() const;       /* what is selected */
    uint64_t size() const; /* elements, in all selected steps */
    uint64_t size(const Selection &selection) const;
    Selection selection() const;

    void set_shape(const Dims &shape) const;
    void select(const Selection &selection) const; /* a reader's; in place of all that it had */
    void select_box(const Box &box) const;
    void select_memory(const Box &memory) const; /* an empty one ends it */
    void select_block(uint64_t block) const;
    void select_steps(uint64_t first, uint64_t count) const;

    /* The reference lasts until other variables are used. */
    Hints &hints() const;

    /* They count from the next put on. It returns the operation's number. */
    size_t add_operation(const Operation &operation) const;
    std::vector<Operator> operations() const;
    void remove_operations() const;

    /* The rest is about a reader's variable; any other has no steps. Within reach are all steps
     * until the first begin_step, and from then on the current one. */
    uint64_t steps() const;                    /* those within reach that hold it */
    uint64_t step_at(uint64_t position) const; /* the dataset's number for one of them */
    std::vector<BlockInfo> blocks_at(uint64_t position) const;
    /* `step` is as for Engine::blocks. Without it, of all steps within reach. */
    Extremes extremes(std::optional<uint64_t> step = {}) const;
};

/* Memory that a put will take its elements from when the step ends. */
struct Span {
    void *data;
    size_t count;
};

struct Io;

struct Engine : Handle {
    explicit operator bool() const noexcept; /* it is open */
    std::string name() const;
    std::string type() const; /* such as "BP5Writer" */
    Mode mode() const;
    Io io() const;

    /* Collective. A negative timeout waits for ever. */
    StepStatus begin_step(double timeout = -1) const;
    void end_step() const; /* collective; carries out what was deferred */
    void cancel_step(const std::string &reason) const; /* a writer's, as sw_cancel_step */
    bool in_step() const;
    uint64_t current_step() const;
    uint64_t steps() const;
    uint64_t lost_steps() const; /* as in sw_writer_info */

    /* Strings are passed as sw_string. `launch` is Sync or Deferred. As in ADIOS2, a deferred put
     * copies values at once, and so it does arrays under MinDeferredSize, unless the engine is BP3
     * or BP4. A put outside a step begins one. */
    void put(Variable variable, const void *data, Mode launch) const;
    /* The engine owns the result, until the step ends. `fill` is one element, or NULL for zeros. */
    Span *put_span(Variable variable, const void *fill) const;
    void perform_puts() const;
    void flush() const;        /* and hands the data to the system */
    uint64_t buffered() const; /* bytes of puts, in the memory of the layer and the library */

    /* Values come at once, and deferred arrays as one batch. `selection` is in place of the
     * variable's own. */
    void get(Variable variable, void *data, Mode launch,
             const Selection *selection = nullptr) const;
    std::vector<std::string> get_texts(Variable variable,
                                       const Selection *selection = nullptr) const;
    void perform_gets() const;

    /* The blocks in the current step, once there is one. Until then `step` counts the steps that
     * hold the variable, or with BP3 and BP4, all steps. */
    std::vector<BlockInfo> blocks(Variable variable, uint64_t step) const;
    bool is_bp4() const; /* the program asked for BP3 or BP4 */

    /* Collective. Ends a step that is still open, or with `cancels`, drops it. The handle is false
     * afterwards, also on failure. */
    void close(bool cancels = false) const;
};

/* Owns a communicator, which is NULL in a serial program. */
struct ReleaseComm {
    void operator()(sw_comm *comm) const noexcept;
};
using Comm = std::unique_ptr<sw_comm, ReleaseComm>;

struct Io : Handle {
    explicit operator bool() const noexcept;
    std::string name() const;
    bool in_config_file() const;
    bool is_column_major() const;

    /* These start as the run-time file has them. Open checks them. */
    void set_engine(const std::string &type) const;
    std::string engine_type() const;
    Params &parameters() const;
    void set_parameters(const std::string &list) const; /* "key=value, key=value" */
    size_t add_transport(const std::string &type, const Params &parameters) const;
    void set_transport_parameter(size_t transport, const std::string &key,
                                 const std::string &value) const;
    /* For a variable of this name that is defined later. */
    void add_operation(const std::string &variable, const Operation &operation) const;

    Variable define_variable(const std::string &name, sw_type type, const Dims &shape,
                             const Dims &start, const Dims &count, bool constant) const;
    /* An open reader's, or else a defined one, or none. */
    Variable inquire_variable(const std::string &name) const;
    Variable defined_variable(const std::string &name) const; /* or none */
    /* With `names_only`, nothing is said of each. */
    std::map<std::string, Params> available_variables(bool names_only) const;
    bool remove_variable(const std::string &name) const;
    void remove_all_variables() const;

    /* Its full name is variable + separator + name, unless `variable` is empty. */
    Attribute define_attribute(const std::string &name, Value value, const std::string &variable,
                               const std::string &separator, bool modifiable) const;
    Attribute inquire_attribute(const std::string &name, const std::string &variable = "",
                                const std::string &separator = "/") const;
    std::map<std::string, Params> available_attributes(const std::string &variable,
                                                       const std::string &separator,
                                                       bool full_names) const;
    bool remove_attribute(const std::string &name) const;
    void remove_all_attributes() const;

    /* Collective over `comm`, or without one, over that of the Adios. Unless `timeout` is 0, a
     * reader waits so long for the dataset, in place of open_timeout. */
    Engine open(const std::string &path, Mode mode, Comm comm = nullptr, double timeout = 0) const;
    double open_timeout(const std::string &path) const; /* as the settings have it */
    Engine find_engine(const std::string &path) const;  /* an open one, or none */
    void flush_all() const;

    /* While the result lives, the IO and its engines outlast remove_io and their Adios. */
    std::shared_ptr<void> keep() const;
};

/* When an IO ends, an engine that is still open keeps its finished steps. */
class Adios {
  public:
    /* Collective. `config` is a run-time file, or empty. If ranks give an attribute of the dataset
     * different values, the lowest rank's is stored, as in ADIOS2; with `strict`, the step fails.
     */
    Adios(const std::string &config, Comm comm, bool column_major = false, bool strict = false);
    ~Adios();
    Adios(const Adios &) = delete;
    Adios &operator=(const Adios &) = delete;

    void set_filters(const std::string &folder); /* as in sw_options, for later IOs */

    Io declare_io(const std::string &name, std::optional<bool> column_major = {});
    Io at_io(const std::string &name) const; /* raises if there is none */
    bool remove_io(const std::string &name);
    void remove_all_ios() noexcept;
    void flush_all() const;

    Operator define_operator(const std::string &name, const Operation &operation);
    Operator inquire_operator(const std::string &name); /* or none */

  private:
    struct State;
    std::unique_ptr<State> state;
};

} // namespace sw::adios
#pragma GCC visibility pop
