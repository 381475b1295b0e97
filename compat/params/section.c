/* Translates a section's engine and checks its transports. */
#include "compat/params/section.h"

#include <stdio.h>

/* What ADIOS2's names for a kind of work stand for. */
static const char *const coupling[SWI_STREAM_OPTIONS] = {
    [SWI_QUEUE_STEPS] = "1", [SWI_QUEUE_FULL] = "\"block\""};
static const char *const viewing[SWI_STREAM_OPTIONS] = {[SWI_QUEUE_STEPS] = "3",
                                                        [SWI_QUEUE_FULL] = "\"discard\"",
                                                        [SWI_READERS] = "0",
                                                        [SWI_KEEP_FIRST] = "true"};

static const struct engine {
    const char *name, *ours;
    bool is_bp4;
    bool goes_by_path;
    const char *open_timeout;
    const char *const *stream;
} engines[] = {
    {"File", .ours = "flush", .goes_by_path = true},
    {"BPFile", .ours = "flush"},
    {"FileStream", .ours = "flush", .open_timeout = "3600"},
    {"BP", .ours = "flush"},
    {"BP3", .ours = "flush", .is_bp4 = true},
    {"BP4", .ours = "flush", .is_bp4 = true},
    {"BP5", .ours = "flush"},
    {"HDF5", .ours = "hdf5"},
    {"Null", .ours = "null"},
    {"NullCore", .ours = "null"},
    {"SST", .ours = "stream", .open_timeout = "60"},
    {"SSC", .ours = "stream", .open_timeout = "60"},
    {"InSituMPI", .ours = "stream", .open_timeout = "60"},
    {"InSituAnalysis", .ours = "stream", .open_timeout = "60", .stream = coupling},
    {"CodeCoupling", .ours = "stream", .open_timeout = "60", .stream = coupling},
    {"InSituVisualization", .ours = "stream", .open_timeout = "60", .stream = viewing},
    {"InSituViz", .ours = "stream", .open_timeout = "60", .stream = viewing},
    {"flush", .ours = "flush"},
    {"hold", .ours = "hold"},
    {"stream", .ours = "stream"},
};

/* Some engines' readers wait for their writer, unless any source has OpenTimeoutSecs. */
static sw_status set_usual_timeout(swi_translation *self, const cJSON *cause, const char *seconds) {
    swi_compat_state *state = self->open.state;
    if (state->open_timeout == SWI_TIMEOUT_GIVEN ||
        (!seconds && state->open_timeout == SWI_TIMEOUT_NONE))
        return SW_OK;
    state->open_timeout = seconds ? SWI_TIMEOUT_OF_ENGINE : SWI_TIMEOUT_NONE;
    return swi_adios2_set(self, cause, "open_timeout",
                          seconds ? cJSON_CreateString(seconds) : cJSON_CreateNull());
}

/* The options of an earlier section's stream would be unknown to another engine. */
static sw_status set_usual_options(swi_translation *self, const cJSON *cause,
                                   const struct engine *row) {
    swi_compat_state *state = self->open.state;
    bool is_stream = strcmp(row->ours, "stream") == 0;
    bool had_options = state->is_staging;
    state->is_staging = is_stream && strcmp(row->name, "stream") != 0;
    for (size_t i = 0; i < SWI_STREAM_OPTIONS; i++) {
        had_options |= *state->stream[i] != '\0';
        if (!is_stream || (row->stream && row->stream[i]))
            (void)snprintf(state->stream[i], sizeof *state->stream, "%s",
                           is_stream ? row->stream[i] : "");
    }
    return had_options || state->is_staging ? swi_adios2_set_stream(self, cause) : SW_OK;
}

static sw_status set_engine(swi_translation *self, const cJSON *cause, const struct engine *row) {
    swi_compat_state *state = self->open.state;
    const char *by_path = row->goes_by_path ? self->open.default_engine : NULL;
    const char *ours = by_path ? by_path : row->ours;
    SW_TRY(swi_adios2_set(self, cause, "engine", cJSON_CreateString(ours)));
    if (!self->took_effect)
        return SW_OK;
    self->open.engine = ours;
    state->is_bp4 = row->is_bp4;
    SW_TRY(set_usual_timeout(self, cause, row->open_timeout));
    return set_usual_options(self, cause, row);
}

static bool is_unset(const cJSON *item) {
    return !item || cJSON_IsNull(item) || (cJSON_IsString(item) && swi_value_text(item).size == 0);
}

static sw_status read_engine(swi_translation *self, const cJSON *name) {
    if (!cJSON_IsString(name))
        return swi_refuse_value(name, "an engine such as \"BP5\"", self->diag);
    for (size_t i = 0; i < sizeof engines / sizeof *engines; i++)
        if (swi_value_is(name, engines[i].name))
            return set_engine(self, name, &engines[i]);
    return SWI_REFUSE(self->diag, name,
                      "Stepwell has nothing like the engine %s; it takes File, FileStream, BP3, "
                      "BP4, BP5, HDF5, SST, SSC and Null",
                      swi_quote(name->valuestring).text);
}

static unsigned kind_of_engine(const swi_compat_open *open) {
    if (strcmp(open->engine, "stream") == 0)
        return SWI_FOR_STREAM;
    if (strcmp(open->engine, "hdf5") == 0)
        return SWI_FOR_HDF5;
    if (strcmp(open->engine, "null") == 0)
        return SWI_FOR_NULL;
    return open->state->is_bp4 ? SWI_FOR_BP4 : SWI_FOR_BP5;
}

/* Any other type or library would send a file's data somewhere other than to its path. */
static sw_status read_transport(swi_translation *self, const cJSON *transport) {
    static const char *const types[] = {"File"};
    static const char *const libraries[] = {"POSIX", "stdio", "fstream"};
    if (!cJSON_IsObject(transport))
        return swi_refuse_value(transport, "a type and parameters", self->diag);
    const cJSON *type = swi_member(transport, "type");
    const cJSON *library = swi_member(transport, "library");
    size_t index = 0;
    if (type && (self->engine_kind & SWI_FOR_FILES))
        SW_TRY(swi_read_choice(type, SWI_WORDS(types), &index, self->diag));
    if (library && (self->engine_kind & SWI_FOR_FILES))
        SW_TRY(swi_read_choice(library, SWI_WORDS(libraries), &index, self->diag));
    return swi_adios2_ignore_others(self, transport, (const char *const[]){"type", NULL});
}

static sw_status read_transports(swi_translation *self, const cJSON *transports) {
    if (!cJSON_IsArray(transports))
        return swi_refuse_value(transports, "a list of transports", self->diag);
    for (const cJSON *transport = transports->child; transport; transport = transport->next)
        if (read_transport(self, transport) != SW_OK)
            return swi_add_context(self->diag->error, "transport");
    return SW_OK;
}

sw_status swi_compat_translate(const cJSON *section, const cJSON *siblings, swi_compat_open open,
                               cJSON **params, swi_diagnostic *diag) {
    static const struct {
        const char *key;
        sw_status (*read)(swi_translation *self, const cJSON *item);
    } parts[] = {{"engine", read_engine},
                 {"ignored", swi_adios2_read_ignored},
                 {"parameters", swi_adios2_read_parameters},
                 {"transports", read_transports},
                 {"operations", swi_adios2_read_operations}};
    const cJSON *members[sizeof parts / sizeof *parts] = {0};
    *params = cJSON_CreateObject();
    if (!*params)
        return SW_NO_MEMORY(diag->error);
    SW_TRY(swi_read_members(section, SWI_WORDS(parts), members, diag));
    swi_translation self = {.open = open, .siblings = siblings, .params = *params, .diag = diag};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        self.engine_kind = kind_of_engine(&self.open);
        if (!is_unset(members[i]))
            SW_TRY(parts[i].read(&self, members[i]));
    }
    return SW_OK;
}
