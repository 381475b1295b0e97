#include "settings.hpp"

#include <algorithm>
#include <cjson/cJSON.h>
#include <cstdlib>
#include <filesystem>

#include "checks.hpp"

namespace sw::adios {

namespace {

using Json = Owned<cJSON, cJSON_Delete>;
using Text = Owned<char, std::free>;

template <class Object> Object *allocated(Object *object) {
    if (!object)
        throw std::bad_alloc();
    return object;
}

const cJSON *member(const cJSON *object, const char *key) {
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

const cJSON *first_in(const cJSON *list) {
    return list ? list->child : nullptr;
}

std::string print(const cJSON *item) {
    return Text(allocated(cJSON_PrintUnformatted(item))).get();
}

void add_members(cJSON *object, const Params &members) {
    for (const auto &[key, value] : members)
        allocated(cJSON_AddStringToObject(allocated(object), key.c_str(), value.c_str()));
}

void append(cJSON *list, const Params &members) {
    cJSON *object = allocated(cJSON_CreateObject());
    cJSON_AddItemToArray(list, object);
    add_members(object, members);
}

/* Both YAML and programs have keys in any case. */
Params::const_iterator find_key(const Params &parameters, const char *key) {
    return std::find_if(parameters.begin(), parameters.end(),
                        [&](const auto &entry) { return same_word(entry.first, key); });
}

/* The program's key replaces the file's, also if they differ in case. */
Params parameters_in_effect(const Settings &settings) {
    Params parameters = settings.parameters;
    for (const auto &[key, value] : settings.parameters)
        for (const auto &[own, unused] : settings.configured)
            if (settings.configured.count(key) == 0 && same_word(key, own.c_str()))
                parameters.erase(own);
    return parameters;
}

bool stores_nothing(const Params &transport) {
    auto is_null = [&](const char *key) {
        auto found = find_key(transport, key);
        return found != transport.end() && same_word(found->second, "null");
    };
    return is_null("type") || is_null("Library");
}

/* The library's key "adios2", which is in docs/parameters.md. */
std::string to_json(const Settings &settings, const Operations &operations) {
    Json root(allocated(cJSON_CreateObject()));
    cJSON *section = allocated(cJSON_AddObjectToObject(root.get(), "adios2"));
    const std::vector<Params> &given = settings.transports;
    bool is_null = !given.empty() && std::all_of(given.begin(), given.end(), stores_nothing);
    add_members(section, {{"engine", is_null ? "Null" : settings.engine}});
    Params parameters = parameters_in_effect(settings);
    for (const char *own : {"FlattenSteps", "SelectSteps"})
        if (auto found = find_key(parameters, own); found != parameters.end())
            parameters.erase(found);
    add_members(cJSON_AddObjectToObject(section, "parameters"), parameters);
    cJSON *transports = allocated(cJSON_AddArrayToObject(section, "transports"));
    for (const Params &transport : given)
        append(transports, transport);
    cJSON *chains = allocated(cJSON_AddObjectToObject(section, "operations"));
    for (const auto &[variable, chain] : operations) {
        cJSON *list = allocated(cJSON_AddArrayToObject(chains, variable.c_str()));
        for (Operation operation : chain) {
            operation.parameters["type"] = operation.type;
            append(list, operation.parameters);
        }
    }
    return print(root.get());
}

sw_options options_for(const Settings &settings, const std::string &json) {
    sw_options options{};
    options.struct_size = sizeof options;
    options.params = json.c_str();
    options.config = settings.config_is_json ? settings.config.c_str() : nullptr;
    options.io = settings.config.empty() ? nullptr : settings.io.c_str();
    options.filters = settings.filters.empty() ? nullptr : settings.filters.c_str();
    return options;
}

/* The library knows the line of a mistake only when it reads the run-time file itself. */
void raise_mistake_in_file(const Settings &settings, const std::string &path) {
    std::string nothing = "{}";
    sw_options options = options_for(settings, nothing);
    options.config = settings.config.c_str();
    if (settings.in_config)
        std::free(made<char *>(sw_resolve_params, path.c_str(), &options));
}

void raise_any_mistake(const Settings &settings, const std::string &path) {
    if (settings.mistake.empty())
        return;
    raise_mistake_in_file(settings, path);
    raise(SW_E_PARAMETER,
          quote(settings.config) + ", IO " + quote(settings.io) + ": " + settings.mistake);
}

Params to_params(const cJSON *object, Settings &settings) {
    Params params;
    for (const cJSON *item = first_in(object); item; item = item->next)
        if (!item->string || !cJSON_IsString(item) ||
            !params.emplace(item->string, item->valuestring).second)
            settings.mistake = "a key has several values";
    return params;
}

Operation to_operation(const cJSON *item, Settings &settings) {
    Params parameters = to_params(item, settings);
    auto found = find_key(parameters, "type");
    if (found == parameters.end()) {
        settings.mistake = "an operation has no Type";
        return {};
    }
    std::string type = parameters.extract(found).mapped();
    return {type, parameters};
}

Settings to_settings(const cJSON *section) {
    Settings settings;
    settings.in_config = true;
    if (cJSON_IsString(section))
        settings.mistake = section->valuestring;
    if (const char *engine = cJSON_GetStringValue(member(section, "engine")))
        settings.engine = engine;
    settings.parameters = settings.configured = to_params(member(section, "parameters"), settings);
    for (const cJSON *item = first_in(member(section, "transports")); item; item = item->next)
        settings.transports.push_back(to_params(item, settings));
    for (const cJSON *chain = first_in(member(section, "operations")); chain; chain = chain->next)
        for (const cJSON *item = chain->child; item; item = item->next)
            settings.operations[chain->string].push_back(to_operation(item, settings));
    return settings;
}

} // namespace

bool Settings::is_bp4() const {
    return same_word(engine, "BP3") || same_word(engine, "BP4");
}

bool Settings::is_bp5() const {
    auto names = {"", "File", "FileStream", "BP", "BPFile", "BP5"};
    return std::any_of(names.begin(), names.end(),
                       [&](const char *name) { return same_word(engine, name); });
}

std::string Settings::text_of(const char *key) const {
    Params all = parameters_in_effect(*this);
    auto found = find_key(all, key);
    return found == all.end() ? "" : found->second;
}

bool Settings::is_on(const char *key) const {
    std::string text = text_of(key);
    auto is_text = [&](const char *word) { return same_word(text, word); };
    auto on = {"on", "true", "yes", "1"}, off = {"", "off", "false", "no", "0"};
    if (std::any_of(on.begin(), on.end(), is_text))
        return true;
    if (std::none_of(off.begin(), off.end(), is_text))
        raise(SW_E_PARAMETER, key + (" is on or off, not " + quote(text)));
    return false;
}

void Settings::apply(const std::string &path,
                     const std::function<sw_status(sw_options *, sw_error *)> &open) const {
    raise_any_mistake(*this, path);
    std::string json = to_json(*this, {});
    sw_options options = options_for(*this, json);
    sw_error error;
    if (open(&options, &error) == SW_OK)
        return;
    if (error.status == SW_E_PARAMETER)
        raise_mistake_in_file(*this, path);
    raise(error);
}

double Settings::open_timeout(const std::string &path) const {
    char *json = nullptr;
    apply(path, [&](const sw_options *options, sw_error *error) {
        return sw_resolve_params(path.c_str(), options, &json, error);
    });
    Json root(allocated(cJSON_Parse(Text(json).get())));
    const cJSON *seconds = member(root.get(), "open_timeout");
    return cJSON_IsNumber(seconds) ? seconds->valuedouble : 0;
}

std::string Settings::compression(const std::string &path, const std::string &variable,
                                  const std::vector<Operation> &chain) const {
    auto resolve = [&](const std::string &name) {
        std::string json = to_json(*this, {{name, chain}});
        sw_options options = options_for(*this, json);
        return Text(made<char *>(sw_resolve_params, path.c_str(), &options));
    };
    const char *any = "stepwell.operations"; /* no other rule has this name */
    Text resolved;
    try {
        resolved = resolve(any);
    } catch (const Failure &) {
        raise_mistake_in_file(*this, path);
        resolve(variable); /* to raise with its name */
        throw;
    }
    Json root(allocated(cJSON_Parse(resolved.get())));
    const cJSON *found = member(member(member(root.get(), "variables"), any), "compression");
    return found ? print(found) : "";
}

RunTimeFile::RunTimeFile(const std::string &given, sw_comm *comm) {
    if (given.empty())
        return;
    char *json = nullptr;
    sw_error error;
    sw_status status = SW_OK;
    if (!comm || comm->rank == 0)
        status = sw_read_adios2_file(given.c_str(), &json, &error);
    std::string text = json ? Text(json).get() : "";
    if ((comm ? sw_agree(comm, status, &error) : status) != SW_OK)
        raise(error);
    if (comm)
        broadcast(comm, 0, text);
    path = std::filesystem::absolute(given);
    is_json = text.empty();
    Json root(is_json ? nullptr : allocated(cJSON_Parse(text.c_str())));
    for (const cJSON *io = first_in(root.get()); io; io = io->next) {
        auto [place, is_new] = ios.emplace(io->string, to_settings(io));
        if (!is_new)
            place->second.mistake = "the file has it twice";
    }
    /* A mistake waits for its IO to be used, unless the file has no IO that could be. */
    auto is_sound = [](const auto &io) { return io.second.mistake.empty(); };
    if (!ios.empty() && std::none_of(ios.begin(), ios.end(), is_sound))
        raise_any_mistake(settings_of(ios.begin()->first), given);
}

Settings RunTimeFile::settings_of(const std::string &io) const {
    auto found = ios.find(io);
    Settings settings = found == ios.end() ? Settings() : found->second;
    settings.io = io;
    settings.config = path;
    settings.config_is_json = is_json;
    return settings;
}

Operation checked(Operation operation) {
    for (const char *type :
         {"blosc", "blosc2", "bzip2", "png", "zfp", "sz", "sz3", "mgard", "null", "none"})
        if (same_word(operation.type, type))
            return {type, std::move(operation.parameters)};
    unsupported("the operator " + quote(operation.type) +
                ", only blosc, bzip2, png, zfp, sz, sz3 and mgard");
}

void broadcast(sw_comm *comm, int root, std::string &text) {
    size_t size = text.size();
    call(comm->broadcast, comm, root, &size, sizeof size);
    text.resize(size);
    call(comm->broadcast, comm, root, text.data(), size);
}

} // namespace sw::adios
