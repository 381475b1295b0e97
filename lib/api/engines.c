#include "api/engines.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "builtin.h"
#include "os/os.h"

#define PLUGIN_FOLDER "stepwell-engines"

static const sw_engine *const builtin[] = {&swi_flush_engine, &swi_hold_engine, &swi_null_engine,
                                           &swi_stream_engine, NULL};

static const sw_engine *find_builtin(const char *name) {
    const sw_engine *const *at = builtin;
    while (*at && strcmp((*at)->name, name) != 0)
        at++;
    return *at;
}

static bool holds_plugin(sw_string folder, const char *below, const char *name,
                         char path[PATH_MAX]) {
    int length = snprintf(path, PATH_MAX, "%.*s%s/%s.so", (int)swi_min(folder.size, PATH_MAX),
                          folder.data, below, name);
    return folder.size > 0 && length > 0 && length < PATH_MAX && swi_is_file(path);
}

static bool locate_plugin(const char *name, char path[PATH_MAX]) {
    for (const char *list = secure_getenv("STEPWELL_ENGINE_PATH"); list && *list;) {
        size_t length = strcspn(list, ":");
        if (holds_plugin((sw_string){list, length}, "", name, path))
            return true;
        list += length + (list[length] == ':');
    }
    Dl_info self;
    const char *slash =
        dladdr(builtin, &self) && self.dli_fname ? strrchr(self.dli_fname, '/') : NULL;
    if (slash && holds_plugin((sw_string){self.dli_fname, (size_t)(slash - self.dli_fname)},
                              "/" PLUGIN_FOLDER, name, path))
        return true;
    return holds_plugin(swi_string(SWI_LIBDIR), "/" PLUGIN_FOLDER, name, path);
}

static sw_status load_plugin(const char *name, swi_engine *engine, const sw_engine **table,
                             sw_error *error) {
    char path[PATH_MAX];
    bool located = locate_plugin(name, path);
    if (!located && strcmp(name, SWI_HDF5_ENGINE) == 0)
        return SW_FAIL(error, SW_E_UNSUPPORTED,
                       "Stepwell was built without HDF5, or " PLUGIN_FOLDER "/hdf5.so is gone; "
                       "install HDF5 with its headers (libhdf5-dev), then reinstall Stepwell");
    if (!located)
        return SW_FAIL(
            error, SW_E_PARAMETER,
            "there is no engine %s: it is not flush, hold, stream or null, and no plug-in %s.so is "
            "in STEPWELL_ENGINE_PATH or in " PLUGIN_FOLDER " beside the library",
            swi_quote(name).text, name);
    /* Never unloaded: libraries such as HDF5 leave handlers to run at exit. */
    engine->library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    *table = engine->library ? dlsym(engine->library, "sw_engine_plugin") : NULL;
    if (!*table) {
        const char *cause = dlerror();
        return SW_FAIL(error, SW_E_UNSUPPORTED, "cannot load engine %s: %s", swi_quote(name).text,
                       swi_quote(cause ? cause : "sw_engine_plugin is null").text);
    }
    if ((*table)->abi < 1 || (*table)->abi > SW_ENGINE_ABI)
        return SW_FAIL(error, SW_E_UNSUPPORTED,
                       "plug-in %s was built for engine ABI %u, and this library has ABI %d; build "
                       "it again, or upgrade Stepwell",
                       swi_quote(path).text, (unsigned)(*table)->abi, SW_ENGINE_ABI);
    return SW_OK;
}

static bool is_complete(const swi_engine *engine) {
    const sw_writer_ops *w = &engine->writer;
    const sw_reader_ops *r = &engine->reader;
    bool writes = w->put && w->attributes && w->round && w->free;
    bool reads = r->close && r->step_count && r->describe && r->attributes && r->variable_count &&
                 r->array_open && r->array_close && r->array_attributes && r->blocks_open &&
                 r->blocks_next && r->blocks_read && r->blocks_close &&
                 (!r->names_open || (r->names_next && r->names_close)) &&
                 (r->refresh || !(engine->capabilities & SW_CAN_FOLLOW)) &&
                 (r->wait || engine->capabilities & SW_CAN_SEEK);
    return engine->name && (!w->open || writes) && (!r->open || reads);
}

sw_status swi_engine_find(const char *name, swi_engine *engine, sw_error *error) {
    const sw_engine *table = find_builtin(name);
    swi_engine_release(engine);
    if (!table)
        SW_TRY(load_plugin(name, engine, &table, error));
    engine->name = table->name;
    engine->abi = table->abi;
    engine->capabilities = table->capabilities;
    if (table->writer)
        memcpy(&engine->writer, table->writer,
               swi_min(table->writer->struct_size, sizeof engine->writer));
    if (table->reader)
        memcpy(&engine->reader, table->reader,
               swi_min(table->reader->struct_size, sizeof engine->reader));
    if (!is_complete(engine))
        return SW_FAIL(error, SW_E_UNSUPPORTED,
                       "engine %s lacks a function that its table or its capabilities require",
                       swi_quote(name).text);
    return SW_OK;
}

void swi_engine_release(swi_engine *engine) {
    if (engine->library)
        (void)dlclose(engine->library);
    *engine = (swi_engine){0};
}
