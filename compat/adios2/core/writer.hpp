/* ADIOS2's puts, steps and attributes on an sw_writer. */
#pragma once

#include <set>
#include <sys/types.h>

#include "state.hpp"

namespace sw::adios {

class Writer : public EngineState {
  public:
    Writer(IoState &io, const std::string &path, Mode mode, Comm comm);
    ~Writer() override;

    StepStatus begin_step(double timeout) override;
    void end_step() override;
    void cancel_step(const std::string &reason);
    void close(bool cancels) override;
    uint64_t current_step() const override {
        return info->step + flattened;
    }
    uint64_t steps() const override {
        return info->step + flattened;
    }
    uint64_t lost_steps() const {
        return info->lost_steps;
    }

    void put(const VariableRecord &variable, const void *data, bool deferred);
    Span *put_span(const VariableRecord &variable, const void *fill);
    void perform_puts(bool spans_too = false);
    void flush();
    uint64_t buffered() const;

    /* The IO has a new attribute, or a new value for one. */
    void note(const AttributeRecord &attribute);

  private:
    /* A variable as the library has it defined. */
    struct Live {
        std::string name;
        sw_variable handle;
        sw_type type;
        Kind kind;
        Dims form; /* what a put cannot change: the number of axes, and a joined one's row */
        std::vector<Operation> operations;
        uint64_t put_in = 0;        /* the attempt */
        std::set<uint64_t> waiting; /* attributes for its next put */
    };

    /* A put that has not reached the library. Those of one name keep their order. */
    struct Pending {
        VariableRecord variable;
        Span span;
        Owned<void, std::free> own; /* the span's memory, unless that is the program's */
        bool is_span;
    };

    void enter_step();
    bool meet(bool closing);
    void commit();
    void abort_step(const char *reason);
    void leave_step(bool committed);

    Pending &postpone(const VariableRecord &variable, const void *data, bool is_span);
    void put_now(const VariableRecord &variable, const void *data);
    Live &define(const VariableRecord &variable, sw_type type, size_t ndim);
    void undefine(std::list<Live>::iterator place);

    void attach(const Live &owner, const AttributeRecord &attribute);
    void attach_waiting(Live &owner);
    void yield_attributes_to(int rank);
    void store_attributes();

    Owned<sw_writer, sw_writer_abandon> writer;
    const sw_writer_info *info = nullptr;
    pid_t process;
    uint64_t least_deferred;   /* bytes */
    const bool flattens;       /* FlattenSteps: all of the program's steps are stored as one */
    uint64_t flattened = 0;    /* those that have ended */
    uint64_t attempt = 1;      /* counts steps, failed ones too */
    bool begins_steps = false; /* the program has called BeginStep */

    std::list<Live> live; /* the latest first */
    std::unordered_map<std::string_view, std::list<Live>::iterator> live_by_name;
    Room room;
    uint64_t newest_defined = 0; /* the greatest id that has been live */
    std::pair<std::vector<Operation>, std::string> translated; /* the last, and its compression */

    std::list<Pending> pending;
    std::set<std::string, std::less<>> pending_names;

    std::set<uint64_t> due; /* attributes that no put of this step takes along */
};

} // namespace sw::adios
