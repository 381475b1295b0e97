/* Every key that ADIOS2's engines, transports and operators know, and what it becomes. */
#include <inttypes.h>
#include <stdio.h>

#include "compat/params/section.h"
#include "compat/params/tree.h"

sw_status swi_adios2_set(swi_translation *self, const cJSON *cause, const char *key, cJSON *value) {
    self->took_effect = !swi_member(self->siblings, key);
    cJSON_DeleteItemFromObjectCaseSensitive(self->params, key);
    if (self->took_effect)
        return swi_tree_add(self->params, key, value, swi_json_line(cause), self->diag);
    cJSON_Delete(value);
    return SW_OK;
}

_Static_assert(sizeof(swi_compat_state){0}.stream / sizeof(swi_compat_state){0}.stream[0] ==
                   SWI_STREAM_OPTIONS,
               "each option needs a place");

/* ADIOS2 limits neither a step's size nor a wait. Nor does it limit a queue's size, but one that
 * has no QueueLimit must end somewhere. */
sw_status swi_adios2_set_stream(swi_translation *self, const cJSON *cause) {
    static const char *const names[SWI_STREAM_OPTIONS] = {[SWI_QUEUE_STEPS] = "queue_steps",
                                                          [SWI_QUEUE_FULL] = "queue_full",
                                                          [SWI_QUEUE_SIZE] = "queue_size",
                                                          [SWI_STEP_SIZE] = "step_size",
                                                          [SWI_STREAM_TIMEOUT] = "timeout",
                                                          [SWI_READERS] = "readers",
                                                          [SWI_RESERVE_STEPS] = "reserve_steps",
                                                          [SWI_KEEP_FIRST] = "keep_first",
                                                          [SWI_LATEST] = "latest",
                                                          [SWI_DISTRIBUTION] = "distribution",
                                                          [SWI_INTERFACE] = "interface"};
    const swi_compat_state *state = self->open.state;
    bool counts_steps = state->stream[SWI_QUEUE_STEPS][0] > '0';
    const char *usual[SWI_STREAM_OPTIONS] = {[SWI_QUEUE_SIZE] =
                                                 counts_steps ? "\"256TiB\"" : "\"1GiB\"",
                                             [SWI_STEP_SIZE] = "\"256TiB\"",
                                             [SWI_STREAM_TIMEOUT] = "1000000000"};
    cJSON *options = cJSON_CreateObject();
    for (size_t i = 0; i < SWI_STREAM_OPTIONS; i++) {
        const char *value = *state->stream[i]   ? state->stream[i]
                            : state->is_staging ? usual[i]
                                                : NULL;
        if (value && !cJSON_AddRawToObject(options, names[i], value)) {
            cJSON_Delete(options);
            return SW_NO_MEMORY(self->diag->error);
        }
    }
    return swi_adios2_set(self, cause, "engine_options", options);
}

static sw_status read_whole(swi_translation *self, const cJSON *given, uint64_t *number) {
    if (swi_is_whole(given, 0, UINT32_MAX, number))
        return SW_OK;
    return swi_refuse_value(given, "a whole number from 0 to 4294967295", self->diag);
}

static sw_status read_switch(swi_translation *self, const cJSON *given, bool *on) {
    *on = swi_value_is(given, "on") || swi_value_is(given, "yes");
    if (*on || swi_value_is(given, "off") || swi_value_is(given, "no"))
        return SW_OK;
    return swi_read_flag(given, on, self->diag);
}

static sw_status set_text(swi_translation *self, const cJSON *given, const char *key,
                          const char *text) {
    return swi_adios2_set(self, given, key, cJSON_CreateString(text));
}

/* In ADIOS2, 0 leaves the choice to the library, and a count that is too high means the highest.
 * `most` is the highest value that docs/parameters.md allows for `key`. */
static sw_status set_count(swi_translation *self, const cJSON *given, const char *key,
                           uint64_t count, uint64_t most) {
    char digits[24];
    (void)snprintf(digits, sizeof digits, "%" PRIu64, swi_min(count, most));
    return set_text(self, given, key, count ? digits : "auto");
}

static sw_status set_aggregators(swi_translation *self, const cJSON *given, uint64_t count) {
    if (self->has_aggregators)
        return SW_OK;
    self->has_aggregators = count > 0;
    return set_count(self, given, "aggregators", count, INT32_MAX);
}

static sw_status to_aggregators(swi_translation *self, const cJSON *given) {
    uint64_t count = 0;
    SW_TRY(read_whole(self, given, &count));
    return set_aggregators(self, given, count);
}

static sw_status to_share_of_ranks(swi_translation *self, const cJSON *given) {
    uint64_t ratio = 0;
    SW_TRY(read_whole(self, given, &ratio));
    return set_aggregators(self, given, ratio ? swi_max(self->open.ranks / ratio, 1) : 0);
}

static sw_status to_buffer_size(swi_translation *self, const cJSON *given) {
    uint64_t size = 0;
    if (!swi_is_size(given, SWI_KIB, (uint64_t)64 << 40, &size) &&
        !swi_member(self->siblings, "buffer_size"))
        return swi_refuse_value(given, "a size from 1KiB to 64TiB, such as \"20Mb\"", self->diag);
    return swi_adios2_set(self, given, "buffer_size", cJSON_Duplicate(given, false));
}

/* In ADIOS2, -1 keeps all steps, -2 all but the last, and a number that is too far from 0 means
 * the nearer end. */
static sw_status to_restart_at(swi_translation *self, const cJSON *given) {
    int64_t steps = 0;
    char digits[24];
    if (!swi_is_integer(given, &steps))
        return swi_refuse_value(given, "the number of steps to keep, or -1 for all", self->diag);
    if (!self->open.may_append)
        return SW_OK;
    if (steps == -1 || steps >= INT32_MAX)
        return swi_adios2_set(self, given, "restart_at", cJSON_CreateNull());
    if (steps == 0)
        return set_text(self, given, "restart_at", "0");
    (void)snprintf(digits, sizeof digits, "%" PRId64, steps < 0 ? steps + 1 : steps);
    cJSON *restart = cJSON_CreateObject();
    if (!cJSON_AddStringToObject(restart, "keep", digits)) {
        cJSON_Delete(restart);
        return SW_NO_MEMORY(self->diag->error);
    }
    return swi_adios2_set(self, given, "restart_at", restart);
}

static sw_status to_async(swi_translation *self, const cJSON *given) {
    bool on = swi_value_is(given, "guided") || swi_value_is(given, "naive");
    if (!on && !swi_value_is(given, "sync"))
        SW_TRY(read_switch(self, given, &on));
    return swi_adios2_set(self, given, "async", cJSON_CreateBool(on));
}

static sw_status to_io_path(swi_translation *self, const cJSON *given) {
    bool on = false;
    SW_TRY(read_switch(self, given, &on));
    return set_text(self, given, "io_path", on ? "direct" : "auto");
}

static sw_status to_commit_every(swi_translation *self, const cJSON *given) {
    uint64_t steps = 0;
    SW_TRY(read_whole(self, given, &steps));
    return set_count(self, given, "commit_every", swi_max(steps, 1), 10000);
}

static sw_status to_read_threads(swi_translation *self, const cJSON *given) {
    uint64_t threads = 0;
    SW_TRY(read_whole(self, given, &threads));
    return set_count(self, given, "read_threads", threads, 1024);
}

static sw_status set_stream_option(swi_translation *self, const cJSON *given, int option,
                                   const char *json) {
    swi_compat_state *state = self->open.state;
    (void)snprintf(state->stream[option], sizeof state->stream[option], "%s", json);
    return swi_adios2_set_stream(self, given);
}

static sw_status set_stream_count(swi_translation *self, const cJSON *given, int option) {
    uint64_t count = 0;
    char digits[24];
    SW_TRY(read_whole(self, given, &count));
    (void)snprintf(digits, sizeof digits, "%" PRIu64, count);
    return set_stream_option(self, given, option, digits);
}

static sw_status set_stream_flag(swi_translation *self, const cJSON *given, int option) {
    bool on = false;
    SW_TRY(read_switch(self, given, &on));
    return set_stream_option(self, given, option, on ? "true" : "false");
}

static sw_status to_queue_steps(swi_translation *self, const cJSON *given) {
    return set_stream_count(self, given, SWI_QUEUE_STEPS);
}

static sw_status to_readers(swi_translation *self, const cJSON *given) {
    return set_stream_count(self, given, SWI_READERS);
}

static sw_status to_reserve_steps(swi_translation *self, const cJSON *given) {
    return set_stream_count(self, given, SWI_RESERVE_STEPS);
}

static sw_status to_keep_first(swi_translation *self, const cJSON *given) {
    return set_stream_flag(self, given, SWI_KEEP_FIRST);
}

static sw_status to_latest(swi_translation *self, const cJSON *given) {
    return set_stream_flag(self, given, SWI_LATEST);
}

static sw_status to_queue_full(swi_translation *self, const cJSON *given) {
    static const char *const policies[] = {"block", "discard"};
    size_t discards = 0;
    SW_TRY(swi_read_choice(given, SWI_WORDS(policies), &discards, self->diag));
    return set_stream_option(self, given, SWI_QUEUE_FULL, discards ? "\"discard\"" : "\"block\"");
}

static sw_status to_distribution(swi_translation *self, const cJSON *given) {
    static const char *const modes[] = {"AllToAll", "RoundRobin", "OnDemand"};
    static const char *const ours[] = {"\"all\"", "\"round_robin\"", "\"on_demand\""};
    size_t index = 0;
    SW_TRY(swi_read_choice(given, SWI_WORDS(modes), &index, self->diag));
    return set_stream_option(self, given, SWI_DISTRIBUTION, ours[index]);
}

static sw_status to_interface(swi_translation *self, const cJSON *given) {
    char json[sizeof "\"123456789012345\""]; /* the system allows no longer name */
    const char *name = cJSON_GetStringValue(given);
    bool is_plain = name && strlen(name) + 2 < sizeof json;
    for (const char *at = name; is_plain && *at; at++)
        is_plain = *at > ' ' && *at <= '~' && *at != '"' && *at != '\\';
    if (!is_plain)
        return swi_refuse_value(given, "the name of a network interface", self->diag);
    (void)snprintf(json, sizeof json, "\"%s\"", name);
    return *name ? set_stream_option(self, given, SWI_INTERFACE, json) : SW_OK;
}

/* The seconds are printed from whole numbers, because %g follows the locale. */
static sw_status to_timeout(swi_translation *self, const cJSON *given) {
    uint64_t milliseconds = 0;
    char digits[24];
    if (!swi_is_thousandths(given, UINT32_MAX * UINT64_C(1000), &milliseconds))
        return swi_refuse_value(given, "a number of seconds", self->diag);
    /* With 0, a stream's reader would go by the engine's timeout. */
    milliseconds = swi_max(milliseconds, self->engine_kind == SWI_FOR_STREAM);
    (void)snprintf(digits, sizeof digits, "%" PRIu32 ".%03u", (uint32_t)(milliseconds / 1000),
                   (unsigned)(milliseconds % 1000));
    if (milliseconds % 1000 == 0)
        digits[strcspn(digits, ".")] = '\0';
    self->open.state->open_timeout = SWI_TIMEOUT_GIVEN;
    return set_text(self, given, "open_timeout", digits);
}

/* A key that changes which data goes where can be ignored only while it has its default value. */
static sw_status refuse_unless(swi_translation *self, const cJSON *given, bool is_default) {
    if (is_default)
        return SW_OK;
    return SWI_REFUSE(self->diag, given,
                      "Stepwell lacks this, and to ignore it would change what is read or written");
}

static sw_status only_empty(swi_translation *self, const cJSON *given) {
    return refuse_unless(self, given, cJSON_IsString(given) && swi_value_is(given, ""));
}

static sw_status only_off(swi_translation *self, const cJSON *given) {
    bool on = false;
    SW_TRY(read_switch(self, given, &on));
    return refuse_unless(self, given, !on);
}

static sw_status only_by_file(swi_translation *self, const cJSON *given) {
    return refuse_unless(self, given, swi_value_is(given, "File"));
}

#define NO_EFFECT(name)                                                                            \
    { name, 0, NULL }

/* Of several keys for the aggregators, the first here counts. */
static const struct key {
    const char *name;
    unsigned engine_kinds;
    sw_status (*translate)(swi_translation *self, const cJSON *given);
} keys[] = {
    {"NumSubFiles", SWI_FOR_BP, to_aggregators},
    {"NumAggregators", SWI_FOR_BP, to_aggregators},
    {"SubStreams", SWI_FOR_BP, to_aggregators},
    {"AggregatorRatio", SWI_FOR_BP, to_share_of_ranks},
    {"MaxBufferSize", SWI_FOR_FILES, to_buffer_size},
    {"AppendAfterSteps", SWI_FOR_FILES, to_restart_at},
    {"AsyncWrite", SWI_FOR_BP, to_async},
    {"DirectIO", SWI_FOR_BP, to_io_path},
    {"FlushStepsCount", SWI_FOR_BP4, to_commit_every}, /* BP5 commits every step regardless */
    {"Threads", SWI_FOR_BP, to_read_threads},
    {"QueueLimit", SWI_FOR_STREAM, to_queue_steps},
    {"QueueFullPolicy", SWI_FOR_STREAM, to_queue_full},
    {"RendezvousReaderCount", SWI_FOR_STREAM, to_readers},
    {"ReserveQueueLimit", SWI_FOR_STREAM, to_reserve_steps},
    {"FirstTimestepPrecious", SWI_FOR_STREAM, to_keep_first},
    {"AlwaysProvideLatestTimestep", SWI_FOR_STREAM, to_latest},
    {"StepDistributionMode", SWI_FOR_STREAM, to_distribution},
    {"NetworkInterface", SWI_FOR_STREAM, to_interface},
    {"ControlInterface", SWI_FOR_STREAM, to_interface},
    {"DataInterface", SWI_FOR_STREAM, to_interface},
    {"OpenTimeoutSecs", SWI_FOR_FILES | SWI_FOR_STREAM, to_timeout},

    {"SelectSteps", SWI_FOR_BP, only_empty},
    {"FlattenSteps", SWI_FOR_BP, only_off},
    {"RemoteHost", SWI_FOR_FILES, only_empty},
    {"RemoteDataPath", SWI_FOR_FILES, only_empty},
    {"TarInfo", SWI_FOR_FILES, only_empty},
    {"DataFileTransport", SWI_FOR_BP, only_empty},
    {"S3Endpoint", SWI_FOR_BP, only_empty},
    {"S3Bucket", SWI_FOR_BP, only_empty},
    {"RegistrationMethod", SWI_FOR_STREAM, only_by_file},

    // clang-format off
    /* BP3, BP4 and BP5 */
    NO_EFFECT("AggregationType"), NO_EFFECT("AsyncOpen"), NO_EFFECT("AsyncTasks"),
    NO_EFFECT("AsyncThreads"), NO_EFFECT("BeginStepPollingFrequencySecs"),
    NO_EFFECT("BufferChunkSize"), NO_EFFECT("BufferGrowthFactor"), NO_EFFECT("BufferVType"),
    NO_EFFECT("BurstBufferDrain"), NO_EFFECT("BurstBufferPath"), NO_EFFECT("BurstBufferVerbose"),
    NO_EFFECT("CollectiveMetadata"), NO_EFFECT("DirectIOAlignBuffer"),
    NO_EFFECT("DirectIOAlignOffset"), NO_EFFECT("EnableWriterRerouting"), NO_EFFECT("GrowthFactor"),
    NO_EFFECT("IgnoreActiveFlag"), NO_EFFECT("IgnoreFlattenSteps"), NO_EFFECT("InitialBufferSize"),
    NO_EFFECT("MaxOpenFilesAtOnce"), NO_EFFECT("MaxShmSize"), NO_EFFECT("MetadataThreads"),
    NO_EFFECT("MinDeferredSize"), NO_EFFECT("Node-Local"), NO_EFFECT("NodeLocal"),
    NO_EFFECT("OneLevelGatherRanksLimit"), NO_EFFECT("OpenAsFile"), NO_EFFECT("Profile"),
    NO_EFFECT("ProfileUnits"), NO_EFFECT("ReaderShortCircuitReads"),
    NO_EFFECT("ReroutingThresholdFactor"), NO_EFFECT("StatsBlockSize"), NO_EFFECT("StatsLevel"),
    NO_EFFECT("StreamReader"), NO_EFFECT("StripeSize"), NO_EFFECT("UseOneTimeAttributes"),
    NO_EFFECT("UseSelectiveMetadataAggregation"), NO_EFFECT("UUID"), NO_EFFECT("Verbose"),
    NO_EFFECT("S3AccessKeyID"), NO_EFFECT("S3DirectUploadThreshold"), NO_EFFECT("S3ObjectMode"),
    NO_EFFECT("S3SecretKey"), NO_EFFECT("S3SessionToken"),
    /* HDF5 */
    NO_EFFECT("H5ChunkDim"), NO_EFFECT("H5ChunkVar"), NO_EFFECT("H5ChunkVars"),
    NO_EFFECT("H5CollectiveMPIO"), NO_EFFECT("IdleH5Writer"),
    /* SST and SSC */
    NO_EFFECT("CompressionMethod"), NO_EFFECT("ControlModule"), NO_EFFECT("ControlTransport"),
    NO_EFFECT("CPCommPattern"), NO_EFFECT("DataTransport"), NO_EFFECT("EngineMode"),
    NO_EFFECT("MarshalMethod"), NO_EFFECT("MaxFilenameLength"), NO_EFFECT("MaxStreamsPerApp"),
    NO_EFFECT("MpiMode"), NO_EFFECT("RendezvousAppCount"), NO_EFFECT("SpecAutoNodeThreshold"),
    NO_EFFECT("SpeculativePreloadMode"), NO_EFFECT("Threading"), NO_EFFECT("WANDataTransport"),
    NO_EFFECT("MercuryProtocol"), NO_EFFECT("RemoteGroup"), NO_EFFECT("IsRowMajor"),
    /* DataMan, MHS, Plugin, Campaign and remote reading, which are refused where they are chosen */
    NO_EFFECT("CombiningSteps"), NO_EFFECT("IPAddress"), NO_EFFECT("MaxStepBufferSize"),
    NO_EFFECT("Monitor"), NO_EFFECT("Port"), NO_EFFECT("Timeout"), NO_EFFECT("TransportMode"),
    NO_EFFECT("FloatAccuracy"), NO_EFFECT("Tiers"), NO_EFFECT("PluginLibrary"),
    NO_EFFECT("PluginName"), NO_EFFECT("CachePath"), NO_EFFECT("CampaignStorePath"),
    NO_EFFECT("HostName"), NO_EFFECT("exclude-dataset"), NO_EFFECT("include-dataset"),
    NO_EFFECT("CAPath"), NO_EFFECT("ConnectTimeout"), NO_EFFECT("RequestTimeout"),
    NO_EFFECT("UseHttps"), NO_EFFECT("VerifySSL"),
    /* Transports and operators, whose own code reads some of these */
    NO_EFFECT("type"), NO_EFFECT("Buffered"), NO_EFFECT("FailOnEOF"), NO_EFFECT("Library"),
    NO_EFFECT("SyncToPFS"), NO_EFFECT("bit_depth"), NO_EFFECT("blocksize"),
    NO_EFFECT("blockSize100k"), NO_EFFECT("clevel"), NO_EFFECT("color_type"),
    NO_EFFECT("compression_level"), NO_EFFECT("compressor"), NO_EFFECT("doshuffle"),
    NO_EFFECT("nthreads"), NO_EFFECT("threshold"), NO_EFFECT("abs"), NO_EFFECT("absolute"),
    NO_EFFECT("accuracy"), NO_EFFECT("backend"), NO_EFFECT("mode"), NO_EFFECT("rel"),
    NO_EFFECT("relative"), NO_EFFECT("s"), NO_EFFECT("tolerance"), NO_EFFECT("precision"),
    NO_EFFECT("rate"), NO_EFFECT("verbosity"), NO_EFFECT("workFactor"), NO_EFFECT("abserrbound"),
    NO_EFFECT("relerrbound"),
    // clang-format on
};

#define KEY_COUNT (sizeof keys / sizeof *keys)
_Static_assert(KEY_COUNT <= sizeof(swi_compat_state){0}.ignored, "each key needs a flag");

sw_status swi_adios2_read_parameters(swi_translation *self, const cJSON *parameters) {
    const cJSON *members[KEY_COUNT] = {0};
    SW_TRY(swi_read_members(parameters, SWI_WORDS(keys), members, self->diag));
    for (size_t i = 0; i < KEY_COUNT; i++) {
        if (!members[i])
            continue;
        self->took_effect = false;
        if (keys[i].engine_kinds & self->engine_kind)
            SW_TRY(
                swi_add_key_context(members[i], keys[i].translate(self, members[i]), self->diag));
        self->open.state->ignored[i] = !self->took_effect;
    }
    return SW_OK;
}

sw_status swi_adios2_ignore_others(swi_translation *self, const cJSON *object,
                                   const char *const *used) {
    const cJSON *members[KEY_COUNT] = {0};
    SW_TRY(swi_read_members(object, SWI_WORDS(keys), members, self->diag));
    for (size_t i = 0; i < KEY_COUNT; i++) {
        bool ignored = members[i] != NULL;
        for (const char *const *key = used; ignored && *key; key++)
            ignored = !swi_key_is(members[i], *key);
        self->open.state->ignored[i] |= ignored;
    }
    return SW_OK;
}

sw_status swi_adios2_read_ignored(swi_translation *self, const cJSON *names) {
    if (!cJSON_IsArray(names))
        return swi_refuse_value(names, "a list of ignored keys", self->diag);
    for (const cJSON *name = names->child; name; name = name->next) {
        size_t index = swi_find_word(SWI_WORDS(keys), swi_value_text(name));
        if (index == KEY_COUNT)
            return swi_refuse_value(name, "one of ADIOS2's keys", self->diag);
        self->open.state->ignored[index] = true;
    }
    return SW_OK;
}

void swi_compat_print_ignored(const swi_compat_state *state, swi_bytes *json) {
    bool any = false;
    for (size_t i = 0; i < KEY_COUNT; i++)
        if (state->ignored[i]) {
            swi_json_format(json, "%s\"%s\"", any ? ", " : "{\"ignored\": [", keys[i].name);
            any = true;
        }
    if (any)
        swi_json_format(json, "]}");
}
