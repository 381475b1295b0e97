/* Turns parameters into the settings in effect.
 *
 * Parameters come from up to three sources: the file given to open, the program's code, and the
 * file that STEPWELL_CONFIG names. Each is applied over those before it, key by key, and the result
 * is then fitted to the engine. No file is read here: the caller gives every rank the same text, so
 * all ranks come to the same settings. An error names the source, the line and the key. */
#ifndef SWI_PARAMS_H
#define SWI_PARAMS_H

#include "base/bytes.h"

#define SWI_MAX_PARAMS_TEXT SWI_MIB
#define SWI_MAX_ENGINE_NAME 64

typedef struct swi_params_source {
    const char *file; /* the path that messages name, or NULL for arguments in code */
    sw_string text;   /* as saved, with no terminator */
    bool for_all;     /* the source applies to every dataset that the program opens */
} swi_params_source;

/* The open that the parameters are for. */
typedef struct swi_params_target {
    const char *dataset; /* the path whose file name `outputs` matches, or NULL to match none */
    const char *io;      /* the IO to take from a file that has IOs, or NULL for its only one */
    const char *engine;  /* what the path suggests, which is then the default; or NULL */
    uint64_t ranks;
    bool may_append, program_names_io;
} swi_params_target;

/* A restart_at that depends on the dataset: at most this many steps stay, or if it is negative, all
 * but this many. */
typedef struct swi_keep {
    bool is_set;
    int64_t steps;
} swi_keep;

typedef struct swi_params swi_params;

/* Where a storage uploads, each rank has a shard, and a step is committed only by a sync. */
sw_status swi_params_fit_uploads(swi_params *params, uint64_t ranks, sw_error *error);

/* Appends what sw_read_adios2_file gives, which for a JSON file is nothing. */
sw_status swi_params_print_adios2(const swi_params_source *source, swi_bytes *json,
                                  sw_error *error);

/* Applies the sources in order over the defaults. */
sw_status swi_params_resolve(const swi_params_source *sources, size_t count,
                             const swi_params_target *target, swi_params **params, sw_error *error);
void swi_params_free(swi_params *params);

/* Turns what was asked for into what the engine will do. settings->json is NULL until then.
 *
 * A key that an engine does not use is no error, because one parameter file must be able to
 * retarget a program. The key is checked like any other, and then takes its default. */
sw_status swi_params_fit(swi_params *params, const sw_engine *engine, sw_error *error);

/* The result stays at one address, and current, until swi_params_free. */
const sw_settings *swi_params_settings(const swi_params *params);

/* Where the engine was named, as context for an error about it: "io.json", line 3. NULL
 * if it is the default. */
const char *swi_params_engine_origin(const swi_params *params);

/* Records the number of aggregators that the engine settled on. This moves settings->json. */
sw_status swi_params_set_aggregators(swi_params *params, uint64_t aggregators, sw_error *error);
sw_status swi_params_set_retention(swi_params *params, uint64_t retain_steps, sw_error *error);

/* Whether restart_at is set, and by a file. */
bool swi_params_restarts_by_file(const swi_params *params);

/* Drops a file's restart_at, and keeps any that the code gave. This moves settings->json. */
sw_status swi_params_cancel_restart(swi_params *params, sw_error *error);

swi_keep swi_params_keep(const swi_params *params);

/* Turns that into a step number, or into no restart, for a dataset of `steps` steps. No engine may
 * see the settings before this. It moves settings->json. */
sw_status swi_params_settle_restart(swi_params *params, uint64_t steps, sw_error *error);

/* In seconds; 0 if it is not set. */
double swi_params_open_timeout(const swi_params *params);

/* The compression of one variable, with a codec's default level filled in. */
sw_compression swi_params_compression(const swi_params *params, const char *variable);

/* A definition's own compression, fitted to the engine like the others. */
sw_status swi_params_parse_compression(const swi_params *params, const char *text,
                                       sw_compression *compression, sw_error *error);

#endif
