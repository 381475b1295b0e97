/* adios2_c_engine.h. */
#include "binding.hpp"

using namespace sw::adios;
using namespace sw::adios::c;

namespace {

void put(Engine engine, Variable variable, const void *data, adios2_mode launch) {
    if (variable.type() == SW_STRING)
        put_text(engine, variable, static_cast<const char *>(GIVEN(data)), core(launch));
    else
        engine.put(variable, data, core(launch));
}

void get(Engine engine, Variable variable, void *data, adios2_mode launch) {
    if (variable.type() == SW_STRING)
        get_text(engine, variable).copy(static_cast<char *>(GIVEN(data)), std::string::npos);
    else
        engine.get(variable, data, core(launch));
}

void check_transport(int index) {
    if (index != -1 && index != 0)
        unsupported("more than one transport");
}

/* What adios2_inquire_blockinfo returns, with the memory that it points to. */
class Description : public adios2_varinfo {
  public:
    Description(sw::adios::Dims lengths, std::vector<BlockInfo> found, sw_type type)
        : adios2_varinfo{}, shape(std::move(lengths)), blocks(std::move(found)) {
        for (BlockInfo &block : blocks) {
            adios2_blockinfo &entry = entries.emplace_back();
            entry.WriterID = block.writer;
            entry.BlockID = block.id;
            entry.Start = data_of(block.start);
            entry.Count = data_of(block.count);
            std::memcpy(&entry.MinUnion, block.extremes.min.bytes, sizeof entry.MinUnion);
            std::memcpy(&entry.MaxUnion, block.extremes.max.bytes, sizeof entry.MaxUnion);
            if (type == SW_STRING)
                entry.Value.str = block.text.data();
            else if (block.is_value)
                entry.Value = entry.MinUnion;
        }
        Dims = static_cast<int>(blocks.empty() ? shape.size() : blocks[0].count.size());
        Shape = data_of(shape);
        IsValue = !blocks.empty() && Dims == 0; /* local values pass for an array */
        IsReverseDims = !blocks.empty() && blocks[0].reversed;
        nblocks = entries.size();
        BlocksInfo = entries.data();
    }

  private:
    static size_t *data_of(sw::adios::Dims &dims) {
        return dims.empty() ? nullptr : dims.data();
    }

    sw::adios::Dims shape;
    std::vector<BlockInfo> blocks;
    std::vector<adios2_blockinfo> entries;
};

} // namespace

adios2_error adios2_engine_name(char *name, size_t *size, const adios2_engine *engine) {
    return run([&] { give_text(core(engine).name(), name, size); });
}

adios2_error adios2_engine_get_type(char *type, size_t *size, const adios2_engine *engine) {
    return run([&] { give_text(core(engine).type(), type, size); });
}

adios2_error adios2_engine_openmode(adios2_mode *mode, const adios2_engine *engine) {
    return run([&] {
        const Mode *found = std::find(std::begin(modes), std::end(modes), core(engine).mode());
        *GIVEN(mode) = static_cast<adios2_mode>(found - modes);
    });
}

adios2_error adios2_engine_get_metadata(adios2_engine * /*engine*/, char ** /*md*/,
                                        size_t * /*size*/) {
    return run([] { unsupported("saving a dataset's metadata"); });
}

/* The engine knows whether it reads or writes, so it needs no mode. */
adios2_error adios2_begin_step(adios2_engine *engine, adios2_step_mode /*mode*/,
                               float timeout_seconds, adios2_step_status *status) {
    return run([&] {
        *GIVEN(status) = adios2_step_status_other_error;
        StepStatus found = core(engine).begin_step(timeout_seconds);
        if (found != StepStatus::OtherError)
            *status = static_cast<adios2_step_status>(found);
    });
}

adios2_error adios2_end_step(adios2_engine *engine) {
    return run([&] { core(engine).end_step(); });
}

adios2_error adios2_between_step_pairs(size_t *between_step_pairs, const adios2_engine *engine) {
    return run([&] { *GIVEN(between_step_pairs) = core(engine).in_step(); });
}

adios2_error adios2_current_step(size_t *current_step, const adios2_engine *engine) {
    return run([&] { *GIVEN(current_step) = core(engine).current_step(); });
}

adios2_error adios2_steps(size_t *steps, const adios2_engine *engine) {
    return run([&] { *GIVEN(steps) = core(engine).steps(); });
}

adios2_error adios2_put(adios2_engine *engine, adios2_variable *variable, const void *data,
                        adios2_mode launch) {
    return run([&] { put(core(engine), core(variable), data, launch); });
}

adios2_error adios2_put_by_name(adios2_engine *engine, const char *variable_name, const void *data,
                                adios2_mode launch) {
    return run([&] {
        put(core(engine), variable_named(core(engine), GIVEN(variable_name)), data, launch);
    });
}

adios2_error adios2_perform_puts(adios2_engine *engine) {
    return run([&] { core(engine).perform_puts(); });
}

adios2_error adios2_perform_data_write(adios2_engine *engine) {
    return run([&] { core(engine).flush(); });
}

adios2_error adios2_get(adios2_engine *engine, adios2_variable *variable, void *data,
                        adios2_mode launch) {
    return run([&] { get(core(engine), core(variable), data, launch); });
}

adios2_error adios2_get_by_name(adios2_engine *engine, const char *variable_name, void *data,
                                adios2_mode launch) {
    return run([&] {
        get(core(engine), variable_named(core(engine), GIVEN(variable_name)), data, launch);
    });
}

adios2_error adios2_get_string(adios2_engine *engine, adios2_variable *variable, char *data,
                               size_t *length) {
    return run([&] { give_text(get_text(core(engine), core(variable)), data, GIVEN(length)); });
}

adios2_error adios2_perform_gets(adios2_engine *engine) {
    return run([&] { core(engine).perform_gets(); });
}

adios2_varinfo *adios2_inquire_blockinfo(adios2_engine *engine, adios2_variable *variable,
                                         size_t step) {
    return make([&]() -> adios2_varinfo * {
        Variable described = core(variable);
        std::vector<BlockInfo> blocks = core(engine).blocks(described, step);
        Dims shape =
            blocks.empty() || core(engine).in_step() ? described.shape() : described.shape(step);
        return new Description(std::move(shape), std::move(blocks), described.type());
    });
}

void adios2_free_blockinfo(adios2_varinfo *data_blocks) {
    delete static_cast<Description *>(data_blocks);
}

adios2_error adios2_flush(adios2_engine *engine) {
    return run([&] { core(engine).flush(); });
}

adios2_error adios2_flush_by_index(adios2_engine *engine, int transport_index) {
    return run([&] {
        check_transport(transport_index);
        core(engine).flush();
    });
}

adios2_error adios2_close(adios2_engine *engine) {
    return run([&] { core(engine).close(); });
}

adios2_error adios2_close_by_index(adios2_engine *engine, int transport_index) {
    return run([&] {
        check_transport(transport_index);
        core(engine).close();
    });
}

adios2_error adios2_lock_writer_definitions(adios2_engine *engine) {
    return run([&] { core(engine); });
}

adios2_error adios2_lock_reader_selections(adios2_engine *engine) {
    return run([&] { core(engine); });
}
