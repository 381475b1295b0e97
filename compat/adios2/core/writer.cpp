/* A writer's steps. A put outside a step begins one, and closing ends it. */
#include "writer.hpp"

#include <cstdio>
#include <unistd.h>

#include "old_bp.hpp"

namespace sw::adios {

namespace {

/* BP5 copies a smaller array at once, and programs have come to rely on that. */
uint64_t least_deferred_size(const Settings &settings) {
    if (settings.is_bp4())
        return 0;
    std::string text = settings.text_of("MinDeferredSize");
    if (text.empty())
        return 4 << 20;
    char *unit = nullptr;
    uint64_t size = std::strtoull(text.c_str(), &unit, 10);
    size_t power = std::string_view("kKmMgG").find(unit[std::strspn(unit, " ")]);
    return power == std::string::npos ? size : size << 10 * (power / 2 + 1);
}

} // namespace

Writer::Writer(IoState &io, const std::string &path, Mode mode, Comm comm)
    : EngineState(io, path, mode), process(getpid()), least_deferred(least_deferred_size(settings)),
      flattens(settings.is_bp5() && settings.is_on("FlattenSteps")) {
    if (flattens && mode == Mode::Append)
        unsupported("FlattenSteps in the mode Append");
    io.attributes.each("", [&](const AttributeRecord &attribute) { due.insert(attribute.id); });
    comm = share(std::move(comm));
    sw_writer *opened = open_writer(path, mode, settings, std::move(comm), ranks.get());
    writer.reset(opened);
    info = sw_writer_describe(opened);
    if (io.column_major)
        call(sw_set_text, opened, nullptr, order_name, "column-major");
}

/* The other ranks may be anywhere, and MPI finalised, so only a serial writer can still close. */
Writer::~Writer() {
    if (!writer || process != getpid())
        return;
    if (info->ranks > 1 || (info->in_step && flattened == 0))
        (void)std::fprintf(stderr, "stepwell: %s was not closed; it has %s\n",
                           sw_quote(path.data(), path.size()).text,
                           flattens ? "none of its flattened steps" : "only its finished steps");
    try {
        if (info->ranks == 1)
            Writer::close(info->in_step || attempt == 1);
    } catch (const std::exception &failure) {
        (void)std::fprintf(stderr, "stepwell: %s\n", failure.what());
    }
}

void Writer::enter_step() {
    if (!info->in_step)
        call(sw_begin_step, writer.get());
}

StepStatus Writer::begin_step(double) {
    if (in_step)
        out_of_order("BeginStep inside a step");
    enter_step();
    in_step = begins_steps = true;
    return StepStatus::OK;
}

/* Collective; every end of a step or of the writer starts so. Tells whether any rank is in a step,
 * which a put may have begun on some only. */
bool Writer::meet(bool closing) {
    if (!ranks)
        return info->in_step;
    int64_t first_due = due.empty() || io.strict ? ranks->size : ranks->rank;
    int64_t least[] = {first_due, -int64_t(info->in_step), closing, -int64_t(closing)};
    call(ranks->minimum, ranks.get(), least, 4);
    if (least[2] != -least[3]) {
        /* Some are leaving. The library's next call finds that too, and tells all. */
        ranks.reset();
        return false;
    }
    if (least[0] < ranks->size)
        yield_attributes_to(int(least[0]));
    return least[1] != 0;
}

void Writer::leave_step(bool committed) {
    in_step = false;
    attempt++;
    pending.clear();
    pending_names.clear();
    if (committed)
        due.clear();
    /* A failed step takes its attributes with it. New definitions have them again. */
    while (!committed && !live.empty())
        undefine(live.begin());
}

void Writer::abort_step(const char *reason) {
    sw_error error;
    sw_status status = sw_cancel_step(writer.get(), reason, &error);
    leave_step(false);
    if (status != SW_OK)
        raise(error);
}

void Writer::commit() {
    try {
        perform_puts(true);
        store_attributes();
    } catch (const std::exception &cause) {
        abort_step(cause.what());
        throw;
    }
    sw_error error;
    sw_status status = sw_end_step(writer.get(), &error);
    leave_step(status == SW_OK);
    if (status != SW_OK)
        raise(error);
}

void Writer::end_step() {
    if (begins_steps && !(flattens ? in_step : info->in_step))
        out_of_order("EndStep outside a step");
    enter_step();
    if (flattens) {
        in_step = false;
        flattened++;
        return perform_puts(true);
    }
    meet(false);
    commit();
}

void Writer::cancel_step(const std::string &reason) {
    if (flattened > 0) /* The earlier ones would go with it. */
        return end_step();
    enter_step();
    meet(false);
    abort_step(reason.c_str());
}

void Writer::close(bool cancels) {
    is_open = false;
    std::exception_ptr failure;
    try {
        /* A dataset has at least one step. If that is cancelled, an old dataset stays. */
        bool ends_step = meet(true);
        if (ends_step || (info->step == 0 && attempt == 1 && (ranks || info->ranks == 1))) {
            enter_step();
            if (cancels && flattened == 0)
                abort_step("the writer was closed by a failure");
            else
                commit();
        } else if (!info->in_step) {
            for (Live &variable : live)
                attach_waiting(variable);
            store_attributes();
        }
    } catch (const std::exception &) {
        failure = std::current_exception();
    }
    sw_error error;
    sw_status status = sw_writer_close(writer.release(), &error);
    if (failure)
        std::rethrow_exception(failure);
    if (status != SW_OK)
        raise(error);
}

void Writer::flush() {
    perform_puts();
    call(sw_flush, writer.get());
}

} // namespace sw::adios
