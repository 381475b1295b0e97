#include "old_bp.hpp"

#include <cstdio>
#include <cstring>
#include <filesystem>

#include "checks.hpp"

namespace sw::adios {

namespace {

sw_comm *copy_of(sw_comm *ranks) {
    return ranks ? made<sw_comm *>(ranks->split, ranks, 0) : nullptr;
}

bool holds_bp(const std::string &path, sw_comm *ranks) {
    const char *engine = !ranks || ranks->rank == 0 ? sw_recognise(path.c_str()) : nullptr;
    bool is_bp = engine && std::strcmp(engine, "bp") == 0;
    if (ranks)
        call(ranks->broadcast, ranks, 0, &is_bp, sizeof is_bp);
    return is_bp;
}

/* A stream may have the name of files from an earlier run. */
bool reads_files(const std::string &engine) {
    return engine.empty() || strncasecmp(engine.c_str(), "BP", 2) == 0 ||
           strncasecmp(engine.c_str(), "File", 4) == 0;
}

/* The program would find no such variable, and not know why. */
void tell_omissions(sw_reader *reader, const std::string &path) {
    Owned<sw_attributes, sw_attributes_free> all(
        made<sw_attributes *>(sw_reader_attributes, reader, sw_step_count(reader) ? 0 : SW_NEWEST));
    const sw_attribute *list = sw_attributes_find(all.get(), "bp_unsupported");
    for (size_t i = 0; list && list->type == SW_STRING && i < list->size / sizeof(sw_string); i++)
        (void)std::fprintf(stderr, "stepwell: in %s, cannot read %s\n", quote(path).c_str(),
                           static_cast<const sw_string *>(list->data)[i].data);
}

/* The data moves into a new folder and keeps its name, on which BP3 depends. */
void move_bp(const std::string &path) {
    namespace fs = std::filesystem;
    const fs::path data = fs::canonical(path), more = data.string() + ".dir";
    fs::path folder = data.string() + ".adios2";
    for (int number = 2; fs::exists(fs::symlink_status(folder)) || !fs::create_directory(folder);)
        folder = data.string() + ".adios2." + std::to_string(number++);
    const bool is_bp3 = !fs::is_directory(data);
    fs::rename(data, folder / data.filename());
    (void)std::fprintf(stderr, "stepwell: ADIOS2's %s is replaced, and kept in %s\n",
                       quote(path).c_str(), quote(folder).c_str());
    if (is_bp3 && fs::exists(more))
        fs::rename(more, folder / more.filename());
    if (fs::is_symlink(path.substr(0, path.find_last_not_of('/') + 1)))
        fs::create_directory(data); /* for a link to lead to */
}

sw_status set_bp_aside(const std::string &path, sw_comm *ranks, sw_error *error) {
    sw_status status = SW_OK;
    try {
        if (!ranks || ranks->rank == 0)
            move_bp(path);
    } catch (const std::filesystem::filesystem_error &failure) {
        status = sw_fail(error, SW_E_IO, failure.code().value(), "cannot move ADIOS2's %s aside",
                         quote(path).c_str());
    }
    return ranks ? sw_agree(ranks, status, error) : status;
}

} // namespace

sw_reader *open_reader(const std::string &path, const Settings &settings, double timeout, Comm comm,
                       sw_comm *ranks) {
    Owned<sw_reader, sw_reader_close> reader;
    bool is_bp = holds_bp(path, ranks) && reads_files(settings.engine);
    auto open = [&](sw_options *options, sw_error *error) {
        std::string params = options->params;
        if (is_bp)
            options->params = params.insert(1, R"("engine_options": {"view": "adios2"}, )").c_str();
        options->timeout = timeout;
        sw_reader *opened = nullptr;
        sw_status status = sw_reader_open_on(comm.release(), path.c_str(), options, &opened, error);
        reader.reset(opened);
        return status;
    };
    settings.apply(path, open);
    sw_dataset_info info{};
    info.struct_size = sizeof info;
    call(sw_reader_describe, reader.get(), &info, nullptr);
    if (!is_bp && std::strcmp(info.engine, "bp") == 0) { /* It came while the reader waited. */
        is_bp = true;
        comm.reset(copy_of(ranks));
        settings.apply(path, open);
    }
    if (is_bp && (!ranks || ranks->rank == 0))
        tell_omissions(reader.get(), path);
    return reader.release();
}

sw_writer *open_writer(const std::string &path, Mode mode, const Settings &settings, Comm comm,
                       sw_comm *ranks) {
    sw_writer *opened = nullptr;
    settings.apply(path, [&](const sw_options *options, sw_error *error) {
        auto open = [&](sw_comm *on) {
            return sw_writer_open_on(on, path.c_str(),
                                     mode == Mode::Append ? SW_APPEND : SW_REPLACE, options,
                                     &opened, error);
        };
        sw_status status = open(comm.release());
        if (status != SW_E_EXISTS || !holds_bp(path, ranks))
            return status;
        if (mode == Mode::Append)
            return sw_fail(error, status, 0,
                           "cannot append to %s, which ADIOS2 wrote. Run 'stepwell convert %s NEW "
                           "--format native --drop-in', and put NEW in its place",
                           quote(path).c_str(), quote(path).c_str());
        status = set_bp_aside(path, ranks, error);
        return status != SW_OK ? status : open(copy_of(ranks));
    });
    return opened;
}

} // namespace sw::adios
