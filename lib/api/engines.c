#include "api/engines.h"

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
