#include "api/engines.h"

#include <errno.h>
#include <strings.h>

#include "builtin.h"
#include "storage/storage.h"

/* In earlier ABIs the structs had other layouts. */
#define OLDEST_ABI 3

/* `builtin` is the entry whose writer and reader the plug-in supplies, or NULL. */
static sw_status load_plugin(const char *name, const sw_engine *builtin, const sw_engine **table,
                             sw_error *error) {
    SW_TRY(swi_load_plugin(name, "sw_engine_plugin", "engine", (const void **)table, error));
    if (!*table && builtin)
        return SW_FAIL(error, SW_E_UNSUPPORTED, "%s", builtin->unavailable);
    if (!*table && (strcasecmp(name, "SST") == 0 || strcasecmp(name, "SSC") == 0))
        return SW_FAIL(error, SW_E_PARAMETER,
                       "there is no engine %s: Stepwell's counterpart is \"stream\"",
                       swi_quote(name).text);
    if (!*table)
        return SW_FAIL(error, SW_E_PARAMETER,
                       "there is no engine %s: it is none of %s, and no plug-in %s.so is "
                       "in STEPWELL_ENGINE_PATH or in " SWI_PLUGIN_FOLDER " beside the library",
                       swi_quote(name).text, SWI_ENGINE_NAMES, name);
    if ((*table)->abi < OLDEST_ABI || (*table)->abi > SW_ENGINE_ABI)
        return SW_FAIL(error, SW_E_UNSUPPORTED,
                       "plug-in %s was built for engine ABI %u, and this library has ABI %d; %s",
                       swi_quote(name).text, (unsigned)(*table)->abi, SW_ENGINE_ABI,
                       (*table)->abi < OLDEST_ABI ? "build it again"
                                                  : "build it again, or upgrade Stepwell");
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

const sw_engine *swi_engine_declaration(const char *name) {
    const sw_engine *table = swi_builtin_engine(name);
    return table || load_plugin(name, NULL, &table, &(sw_error){0}) == SW_OK ? table : NULL;
}

sw_status swi_engine_load(const char *name, swi_engine *engine, sw_error *error) {
    const sw_engine *table = swi_builtin_engine(name);
    if (!table || (!table->writer && !table->reader))
        SW_TRY(load_plugin(name, table, &table, error));
    *engine = (swi_engine){.name = table->name, .capabilities = table->capabilities};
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

static sw_recognition ask(const sw_engine *engine, const char *path) {
    return engine && engine->recognise ? engine->recognise(path) : SW_NOT_MINE;
}

/* The entry that recognises the data, of those that have all these capabilities; or NULL. */
static const sw_engine *find_owner(const char *path, uint32_t capabilities) {
    for (size_t i = swi_builtin_count; i-- > 0;) {
        const sw_engine *entry = swi_builtin_engines[i];
        if ((entry->capabilities & capabilities) == capabilities && ask(entry, path) == SW_MINE)
            return entry;
    }
    return NULL;
}

const char *sw_recognise(const char *path) {
    const sw_engine *owner = find_owner(path, 0);
    return owner ? owner->name : NULL;
}

sw_writer_sign sw_find_writer(const char *path) {
    sw_writer_sign most = SW_SIGN_NONE;
    for (size_t i = 0; i < swi_builtin_count; i++)
        if (swi_builtin_engines[i]->find_writer)
            most = swi_max(most, swi_builtin_engines[i]->find_writer(path));
    return most;
}

const char *sw_engine_for_extension(const char *path) {
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < swi_builtin_count; i++)
        for (const char *const *at = swi_builtin_engines[i]->extensions; at && *at; at++)
            if (strcasecmp(dot, *at) == 0)
                return swi_builtin_engines[i]->name;
    return NULL;
}

/* A built-in engine that can seek keeps its steps at the path. */
static bool stores_steps(const sw_engine *builtin) {
    return builtin && builtin->capabilities & SW_CAN_SEEK;
}

void swi_engine_to_read(const sw_engine_setup *setup, swi_reader_choice *choice) {
    const char *path = setup->path;
    const char *name = setup->settings->engine;
    /* What nobody recognises goes to the named engine if that may know better: a plug-in, or one
     * that waits for steps. Otherwise it goes to the default engine, which says what is wrong. */
    const sw_engine *builtin = swi_builtin_engine(name);
    bool by_content_alone = stores_steps(builtin) || (builtin && !builtin->reader);
    *choice = (swi_reader_choice){.engine = by_content_alone ? SWI_DEFAULT_ENGINE : name};
    if (!builtin && ask(swi_engine_declaration(name), path) == SW_MINE)
        return;
    for (size_t i = swi_builtin_count; i-- > 0;) {
        const sw_engine *entry = swi_builtin_engines[i];
        if (swi_is_foreign_format(entry) ? !by_content_alone
                                         : strcmp(entry->name, choice->engine) == 0)
            continue;
        sw_recognition answer = ask(entry, path);
        choice->may_change |= answer == SW_NOT_YET;
        if (answer == SW_MINE || (answer == SW_UNREADABLE && by_content_alone)) {
            choice->engine = entry->name;
            return;
        }
    }
}

const char *swi_engine_to_write(const char *path, sw_mode mode) {
    const char *suggested = sw_engine_for_extension(path);
    if (!suggested)
        suggested = SWI_DEFAULT_ENGINE;
    if (mode != SW_APPEND && strcmp(suggested, SWI_DEFAULT_ENGINE) == 0)
        return suggested;
    /* No engine replaces another's dataset, so a dataset keeps its engine whatever its name. */
    const sw_engine *owner = find_owner(path, SW_CAN_APPEND);
    return owner ? owner->name : suggested;
}

sw_status swi_clear_path(const char *path, const char *name, sw_error *error) {
    bool replaces = stores_steps(swi_builtin_engine(name));
    for (size_t i = 0; i < swi_builtin_count; i++) {
        const sw_engine *entry = swi_builtin_engines[i];
        if (replaces && swi_is_foreign_format(entry) && ask(entry, path) == SW_MINE) {
            sw_fail(error, SW_E_EXISTS, 0,
                    "it is another program's data, which engine %s only reads. To append, put a "
                    "copy from 'stepwell convert' in its place. To replace it, move it away",
                    entry->name);
            error->os_errno = EEXIST;
            return SW_E_EXISTS;
        }
        if (entry->remove_stale)
            entry->remove_stale(path);
    }
    return SW_OK;
}
