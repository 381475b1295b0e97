/* ADIOS2's view of an sw_reader. Within reach are all steps until the first begin_step, and from
 * then on the current one. A position counts those within reach that hold a variable. */
#pragma once

#include "arrays.hpp"
#include "step_choice.hpp"
#include "stored_attributes.hpp"

namespace sw::adios {

class Reader : public EngineState {
  public:
    Reader(IoState &io, const std::string &path, Mode mode, Comm comm, double timeout);

    StepStatus begin_step(double timeout) override;
    void end_step() override;
    void close(bool cancels) override;
    uint64_t current_step() const override {
        return reader ? choice.before(step.value_or(0)) : steps_begun - 1;
    }
    uint64_t steps() const override {
        return reader ? choice.before(sw_step_count(reader.get())) : 0;
    }

    /* These find nothing once it is closed. */
    VariableRecord *inquire(const std::string &name);
    void each_name(const std::function<void(const std::string &)> &visit);
    uint64_t steps_of(const std::string &name);
    Array array_at(const std::string &name, uint64_t position);    /* raises if there is none */
    Array array_by_count(const std::string &name, uint64_t count); /* as Engine::blocks; or NULL */
    uint64_t step_at(const std::string &name, uint64_t position);  /* as current_step counts */
    Extremes extremes(const VariableRecord &variable, std::optional<uint64_t> count);
    /* As describe_blocks, but in the IO's order. */
    std::vector<BlockInfo> blocks_of(const Array &array, const VariableRecord &variable);

    /* Where the variable is out of reach, these go by how it was last seen. */
    Dims shape(VariableRecord &variable, std::optional<uint64_t> position);
    size_t ndim(const VariableRecord &variable); /* 0 if that is not known */
    Box box(VariableRecord &variable, const Selection &selection);
    void check_steps(const VariableRecord &variable, const Selection &selection);

    void get(const VariableRecord &variable, const Selection &selection, void *data, bool deferred);
    std::vector<std::string> get_texts(const VariableRecord &variable, const Selection &selection);
    void perform_gets();

    StoredAttributes &current_attributes();

    Table<VariableRecord> variables; /* those that were inquired */
    StoredAttributes attributes;
    uint64_t steps_begun = 0;

  private:
    /* What a get takes from one array, or from one of its blocks. */
    struct Part {
        Array array;
        std::optional<uint64_t> block;
        Box box, memory;
        uint64_t offset, count; /* in the buffer, in elements */
        sw_type type;
        char *buffer;

        sw_selection selection() const;
    };

    static bool asks_for_zeros();
    StepStatus wait(double timeout);
    bool sees_all() const {
        return is_open && !step && !sequential && !waits_for_step;
    }
    Series *series(const std::string &name); /* or NULL, as the next two */
    Array array_in(const std::string &name, uint64_t number);
    Array find_array(const std::string &name, uint64_t position);
    void each_part(const VariableRecord &variable, const Selection &selection,
                   const std::function<void(Part)> &take);
    void read(sw_reader *from, const std::vector<Part> &parts) const;

    Owned<sw_reader, sw_reader_close> reader; /* none with the engine Null: an empty stream */
    const StepChoice choice;
    const bool zeroes_gaps = asks_for_zeros();
    const bool waits_for_step; /* StreamReader: nothing is within reach before begin_step */
    bool sequential = false;
    std::optional<bool> written_column_major;
    std::optional<uint64_t> step;
    std::optional<uint64_t> arrived; /* here, but not yet on all ranks */

    /* What was opened last for each name, to save opening it again. */
    std::unordered_map<std::string, Array> arrays;
    std::unordered_map<std::string, std::optional<Series>> all_series;
    std::vector<Part> deferred_parts;
};

} // namespace sw::adios
