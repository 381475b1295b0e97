/* The engine bp, which reads ADIOS2's BP3, BP4 and BP5 through ADIOS2's own library. An open has
 * the worker survey all steps into a catalog. Each rank reads for itself. */
#include <pthread.h>
#include <stdatomic.h>
#include <xxhash.h>

#include "array.h"

typedef struct reader {
    sw_charge charge;
    bp_files files; /* as of the latest survey */
    process worker;
    catalog known;
    _Atomic uint64_t steps;
    uint64_t identity;
    sw_error failure; /* of a refresh */
} reader;

/* One lock serves all readers, so that a fork can wait for it. A visitor may call back in. */
static pthread_mutex_t engine_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void lock(void) {
    (void)pthread_mutex_lock(&engine_lock);
}

static void unlock(void) {
    (void)pthread_mutex_unlock(&engine_lock);
}

static void unlock_in_child(void) {
    engine_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

__attribute__((constructor)) static void guard_forks(void) {
    (void)pthread_atfork(lock, unlock, unlock_in_child);
}

static void leave(const bool *unused) {
    (void)unused;
    unlock();
}

#define LOCKED SCOPED(leave) __attribute__((unused)) const bool is_locked = (lock(), true)

/* The worker of closed data is stopped, which frees what ADIOS2 has gathered. */
static sw_status survey(reader *self, const bp_files *now, sw_error *error) {
    sw_status status = SW_OK;
    if (files_most_steps(now) > self->known.steps)
        status = catalog_extend(&self->known, &self->worker, now, error);
    if (status != SW_OK || now->is_closed)
        (void)process_stop(&self->worker);
    if (status == SW_OK)
        self->files = *now;
    return status;
}

static sw_status read_options(const sw_settings *settings, catalog *known, sw_error *error) {
    static const char *const views[] = {"stepwell", "adios2", NULL};
    uint64_t view = 0;
    const sw_engine_option option = {"view", SW_OPTION_CHOICE, &view, .choices = views};
    TRY(sw_read_engine_options(settings, &option, 1, error));
    known->as_adios2 = view == 1;
    /* ADIOS2's Python API stores int8 as char, and reads it so. Its others tell the two apart. */
    return sw_type_named(known->as_adios2 ? "char(1)" : "int8", &known->char_type, error);
}

static sw_status start(reader *self, const sw_engine_setup *setup, sw_error *error) {
    LOCKED;
    bp_files now;
    TRY(read_options(setup->settings, &self->known, error));
    TRY(files_open(setup->path, &now, error));
    const file_state both[] = {now.index, now.metadata};
    self->identity = XXH3_64bits(both, sizeof both);
    return survey(self, &now, error);
}

static void close_reader(void *state) {
    LOCKED;
    reader *self = state;
    (void)process_stop(&self->worker);
    catalog_free(&self->known);
    charged_free(self);
}

static sw_status open_reader(const sw_engine_setup *setup, void **state, sw_error *error) {
    reader *self = charged_new(sizeof *self, SW_MEMORY_CACHES, error);
    sw_status status = sw_agree(setup->comm, self ? start(self, setup, error) : SW_E_MEMORY, error);
    int64_t steps = self ? (int64_t)self->known.steps : 0;
    if (status == SW_OK)
        status = setup->comm->minimum(setup->comm, &steps, 1, error);
    if (self && status != SW_OK)
        close_reader(self);
    else if (self)
        self->steps = (uint64_t)steps;
    *state = status == SW_OK ? self : NULL;
    return status;
}

static uint64_t step_count(const void *state) {
    return ((const reader *)state)->steps;
}

static sw_status refresh(void *state, sw_writer_state *writer, sw_error *error) {
    LOCKED;
    reader *self = state;
    bp_files now;
    TRY(repeat_failure(&self->failure, error));
    TRY(files_look_again(&self->files, &now, error));
    if (files_differ(&self->files, &now) && survey(self, &now, error) != SW_OK) {
        self->failure = *error;
        return error->status;
    }
    self->steps = self->known.steps;
    *writer = now.is_closed ? SW_WRITER_CLOSED : SW_WRITER_ACTIVE;
    return SW_OK;
}

static sw_status describe(void *state, sw_dataset_info *info, char **params, sw_error *error) {
    LOCKED;
    const reader *self = state;
    (void)params;
    info->format = (uint32_t)self->files.version;
    info->closed = self->files.is_closed;
    return files_measure(&self->files, info, error);
}

/* BP has no identity of its own, so data that has grown between two opens counts as other data. */
static sw_status fingerprint(void *state, uint64_t step, sw_fingerprint *result, sw_error *error) {
    const reader *self = state;
    (void)error;
    *result = (sw_fingerprint){
        {self->identity, XXH3_64bits_withSeed(&step, sizeof step, self->identity)}};
    return SW_OK;
}

static sw_status attributes(void *state, uint64_t step, sw_attribute_visitor visit, void *context,
                            sw_error *error) {
    LOCKED;
    reader *self = state;
    if (self->steps == 0)
        return SW_OK;
    return visit_attributes(&self->known, NULL, least(step, self->steps - 1), visit, context,
                            error);
}

/* A variable's attributes are quick to list. */
static sw_status attribute_changes(void *state, const char *name, uint64_t since, uint64_t step,
                                   bool *known, sw_attribute_visitor visit, void *context,
                                   sw_error *error) {
    LOCKED;
    reader *self = state;
    *known = name == NULL;
    return name ? SW_OK : visit_changes(&self->known, since, step, visit, context, error);
}

static sw_status variable_count(void *state, uint64_t step, uint64_t *count, sw_error *error) {
    LOCKED;
    return catalog_count(&((reader *)state)->known, step, count, error);
}

static sw_status newest_step(void *state, const char *name, uint64_t end, uint64_t *step,
                             sw_error *error) {
    LOCKED;
    return catalog_newest(&((reader *)state)->known, name, end, step, error);
}

static sw_status visit_steps(void *state, const char *name, uint64_t from, uint64_t end,
                             sw_interval_visitor visit, void *context, sw_error *error) {
    LOCKED;
    return catalog_visit_steps(&((reader *)state)->known, name, from, end, visit, context, error);
}

static sw_status array_open(void *state, uint64_t step, const char *name, uint64_t index,
                            void **result, sw_array_info *info, sw_error *error) {
    LOCKED;
    reader *self = state;
    table_entry entry;
    TRY(catalog_find(&self->known, step, name, index, &entry, error));
    array *made = charged_new(sizeof *made, SW_MEMORY_CACHES, error);
    if (!made)
        return SW_E_MEMORY;
    made->reader = self;
    sw_status status = array_load(made, &self->known, step, &entry, error);
    *info = made->info;
    if (status == SW_OK)
        *result = made;
    else
        array_close(made);
    return status;
}

static sw_status array_attributes(void *state, sw_attribute_visitor visit, void *context,
                                  sw_error *error) {
    LOCKED;
    const array *of = state;
    reader *self = of->reader;
    return visit_attributes(&self->known, of->name, of->info.step, visit, context, error);
}

/* ADIOS2 opens files by their names at any time, so it may have read another writer's. */
static sw_status blocks_read(void *state, const sw_region *region, sw_error *error) {
    const block_walk *walk = state;
    reader *self = walk->of->reader;
    bp_files now;
    sw_error cause;
    if (copy_value(walk, region))
        return SW_OK;
    LOCKED;
    sw_status status = read_from_worker(walk, region, &self->worker, &self->files, &cause);
    if (status != SW_OK)
        (void)process_stop(&self->worker);
    TRY(files_look_again(&self->files, &now, error));
    if (status != SW_OK)
        *error = cause;
    return status;
}

static const sw_reader_ops operations = {
    .struct_size = sizeof operations,
    .open = open_reader,
    .close = close_reader,
    .step_count = step_count,
    .refresh = refresh,
    .describe = describe,
    .attributes = attributes,
    .variable_count = variable_count,
    .array_open = array_open,
    .array_close = array_close,
    .array_attributes = array_attributes,
    .blocks_open = blocks_open,
    .blocks_next = blocks_next,
    .blocks_read = blocks_read,
    .blocks_close = charged_free,
    .newest_step = newest_step,
    .visit_steps = visit_steps,
    .fingerprint = fingerprint,
    .attribute_changes = attribute_changes,
};

const sw_engine sw_engine_plugin = {
    .abi = SW_ENGINE_ABI, .capabilities = BP_CAPABILITIES, .name = "bp", .reader = &operations};
