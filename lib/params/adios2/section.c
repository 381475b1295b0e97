/* A section's engine and transports. */
#include <stdio.h>

#include "params/adios2/translation.h"

static const struct engine {
    const char *name, *ours;
    bool is_bp4;
    bool goes_by_extension;
    swi_adios2_queue queue;
} engines[] = {
    {"File", .ours = "flush", .goes_by_extension = true},
    {"BPFile", .ours = "flush"},
    {"FileStream", .ours = "flush"},
    {"BP", .ours = "flush"},
    {"BP3", .ours = "flush", .is_bp4 = true},
    {"BP4", .ours = "flush", .is_bp4 = true},
    {"BP5", .ours = "flush"},
    {"HDF5", .ours = "hdf5"},
    {"Null", .ours = "null"},
    {"NullCore", .ours = "null"},
    {"SST", .ours = "stream"},
    {"SSC", .ours = "stream"},
    {"InSituMPI", .ours = "stream"},
    {"InSituAnalysis", .ours = "stream", .queue = {"1", "\"block\"", ""}},
    {"CodeCoupling", .ours = "stream", .queue = {"1", "\"block\"", ""}},
    {"InSituVisualization", .ours = "stream", .queue = {"3", "\"discard\"", ""}},
    {"flush", .ours = "flush"},
    {"hold", .ours = "hold"},
    {"stream", .ours = "stream"},
};

sw_status swi_adios2_set(swi_translation *self, const cJSON *cause, const char *key, cJSON *value) {
    cJSON *object = cJSON_CreateObject();
    sw_status status = swi_json_attach(object, key, value, swi_json_line(cause), self->fault);
    self->heeded = !swi_member(self->beside, key);
    if (status == SW_OK && self->heeded)
        status = swi_options_apply(object, NULL, self->values, self->fault);
    cJSON_Delete(object);
    return status;
}

sw_status swi_adios2_set_queue(swi_translation *self, const cJSON *cause) {
    const swi_adios2_queue *queue = &self->values->adios2.queue;
    const char *const pairs[][2] = {
        {"queue_steps", queue->steps}, {"queue_full", queue->full}, {"timeout", queue->timeout}};
    cJSON *options = cJSON_CreateObject();
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        if (pairs[i][1][0] && !cJSON_AddRawToObject(options, pairs[i][0], pairs[i][1])) {
            cJSON_Delete(options);
            return SW_NO_MEMORY(self->fault->error);
        }
    return swi_adios2_set(self, cause, "engine_options", options);
}

static sw_status set_engine(swi_translation *self, const cJSON *cause, const struct engine *row) {
    swi_adios2 *state = &self->values->adios2;
    const char *usual = self->values->usual_engine;
    const char *ours = row->goes_by_extension && usual ? usual : row->ours;
    SW_TRY(swi_adios2_set(self, cause, "engine", cJSON_CreateString(ours)));
    if (!self->heeded)
        return SW_OK;
    state->named_bp4 = row->is_bp4;
    if (row->queue.steps[0]) {
        memcpy(state->queue.steps, row->queue.steps, sizeof state->queue.steps);
        memcpy(state->queue.full, row->queue.full, sizeof state->queue.full);
        return swi_adios2_set_queue(self, cause);
    }
    bool has_queue = state->queue.steps[0] || state->queue.full[0] || state->queue.timeout[0];
    if (!has_queue || strcmp(ours, "stream") == 0)
        return SW_OK;
    /* An earlier section's queue would be unknown options to this engine. */
    state->queue = (swi_adios2_queue){0};
    return swi_adios2_set_queue(self, cause);
}

static bool is_unset(const cJSON *item) {
    return !item || cJSON_IsNull(item) || (cJSON_IsString(item) && swi_value_text(item).size == 0);
}

static sw_status read_engine(swi_translation *self, const cJSON *section, const cJSON *name) {
    if (is_unset(name))
        return self->values->engine_is_default ? set_engine(self, section, &engines[0]) : SW_OK;
    if (!cJSON_IsString(name))
        return swi_refuse_value(name, "an engine such as \"BP5\"", self->fault);
    for (size_t i = 0; i < sizeof engines / sizeof *engines; i++)
        if (swi_value_is(name, engines[i].name))
            return set_engine(self, name, &engines[i]);
    return SWI_FAULT(self->fault, name,
                     "Stepwell has nothing like the engine %s; it takes File, FileStream, BP3, "
                     "BP4, BP5, HDF5, SST, SSC and Null",
                     swi_quote(name->valuestring).text);
}

static unsigned kind_of_engine(const swi_values *values) {
    if (strcmp(values->engine, "stream") == 0)
        return SWI_FOR_STREAM;
    if (strcmp(values->engine, "hdf5") == 0)
        return SWI_FOR_HDF5;
    if (strcmp(values->engine, "null") == 0)
        return SWI_FOR_NULL;
    return values->adios2.named_bp4 ? SWI_FOR_BP4 : SWI_FOR_BP5;
}

/* Another type or library would have sent the data to somewhere else than the path. */
static sw_status read_transport(swi_translation *self, const cJSON *transport) {
    static const char *const types[] = {"File"};
    static const char *const libraries[] = {"POSIX", "stdio", "fstream"};
    if (!cJSON_IsObject(transport))
        return swi_refuse_value(transport, "a type and parameters", self->fault);
    const cJSON *type = swi_member(transport, "type");
    const cJSON *library = swi_member(transport, "library");
    size_t index = 0;
    if (type && (self->engine_kind & SWI_FOR_FILES))
        SW_TRY(swi_read_choice(type, SWI_WORDS(types), &index, self->fault));
    if (library && (self->engine_kind & SWI_FOR_FILES))
        SW_TRY(swi_read_choice(library, SWI_WORDS(libraries), &index, self->fault));
    return swi_adios2_ignore_others(self, transport, (const char *const[]){"type", NULL});
}

static sw_status read_transports(swi_translation *self, const cJSON *transports) {
    if (!cJSON_IsArray(transports))
        return swi_refuse_value(transports, "a list of transports", self->fault);
    for (const cJSON *transport = transports->child; transport; transport = transport->next)
        if (read_transport(self, transport) != SW_OK)
            return swi_add_context(self->fault->error, "transport");
    return SW_OK;
}

sw_status swi_adios2_apply(const cJSON *section, const cJSON *beside, swi_values *values,
                           swi_fault *fault) {
    static const struct {
        const char *key;
        sw_status (*read)(swi_translation *self, const cJSON *item);
    } parts[] = {{"engine", NULL},
                 {"ignored", swi_adios2_read_ignored},
                 {"parameters", swi_adios2_read_parameters},
                 {"transports", read_transports},
                 {"operations", swi_adios2_read_operations}};
    const cJSON *members[sizeof parts / sizeof *parts] = {0};
    SW_TRY(swi_read_members(section, SWI_WORDS(parts), members, fault));
    swi_translation self = {.values = values, .beside = beside, .fault = fault};
    SW_TRY(read_engine(&self, section, members[0]));
    self.engine_kind = kind_of_engine(values);
    for (size_t i = 1; i < sizeof parts / sizeof *parts; i++)
        if (!is_unset(members[i]))
            SW_TRY(parts[i].read(&self, members[i]));
    return SW_OK;
}
