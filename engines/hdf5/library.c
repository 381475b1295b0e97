#include "library.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* Belongs to the holder of the mutex. */
static struct {
    sw_status status;
    int system_cause;
    /* The host's settings. HDF5 has two kinds of error handler. */
    unsigned is_second_kind, plugin_mask;
    H5E_auto2_t handler;
#ifndef H5_NO_DEPRECATED_SYMBOLS
    H5E_auto1_t old_handler;
#endif
    void *handler_data;
} current;

static void lock(void) {
    (void)pthread_mutex_lock(&mutex);
}

static void unlock(void) {
    (void)pthread_mutex_unlock(&mutex);
}

/* A child must not inherit the mutex, or HDF5, from the middle of another thread's call. */
__attribute__((constructor)) static void prepare_for_fork(void) {
    (void)pthread_atfork(lock, unlock, unlock);
}

int library_enter(sw_status status) {
    lock();
    current.status = status;
    current.system_cause = 0;
    current.is_second_kind = 1;
#ifndef H5_NO_DEPRECATED_SYMBOLS
    (void)H5Eauto_is_v2(H5E_DEFAULT, &current.is_second_kind);
    if (!current.is_second_kind)
        (void)H5Eget_auto1(&current.old_handler, &current.handler_data);
#endif
    if (current.is_second_kind)
        (void)H5Eget_auto2(H5E_DEFAULT, &current.handler, &current.handler_data);
    (void)H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    (void)H5PLget_loading_state(&current.plugin_mask);
    (void)H5PLset_loading_state(current.plugin_mask & H5PL_FILTER_PLUGIN);
    return 0;
}

void library_leave(const int *unused) {
    (void)unused;
    (void)H5PLset_loading_state(current.plugin_mask);
    if (current.is_second_kind)
        (void)H5Eset_auto2(H5E_DEFAULT, current.handler, current.handler_data);
#ifndef H5_NO_DEPRECATED_SYMBOLS
    else
        (void)H5Eset_auto1(current.old_handler, current.handler_data);
#endif
    unlock();
}

void library_report_as(sw_status status) {
    current.status = status;
}

void library_set_errno(int cause) {
    current.system_cause = cause;
}

static herr_t take_innermost(unsigned depth, const H5E_error2_t *entry, void *context) {
    (void)depth;
    sw_quoted *cause = context;
    if (entry->desc)
        *cause = sw_quote(entry->desc, strlen(entry->desc));
    return 1;
}

/* HDF5 1.10 leaks a little on damaged files, and then prints a complaint as the process ends. This
 * runs just before that. */
static void silence_for_good(void) {
    (void)H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

void library_describe_failure(const char *action, sw_error *error) {
    static bool will_silence;
    will_silence = will_silence || atexit(silence_for_good) == 0;
    sw_quoted cause = {"nothing"};
    (void)H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_innermost, &cause);
    if (current.system_cause == ENOMEM)
        (void)NO_MEMORY(error);
    else if (current.system_cause)
        sw_fail(error, SW_E_IO, current.system_cause, "cannot %s: pread failed on the file",
                action);
    else
        sw_fail(error, current.status, 0, "cannot %s: HDF5 says %s", action, cause.text);
    current.system_cause = 0;
}

sw_status as_too_new(sw_status status, sw_error *error) {
    if (status != SW_E_CORRUPT || !strstr(error->message, "bad version number"))
        return status;
    return FAIL(error, SW_E_UNSUPPORTED,
                "a format too new for the HDF5 %d.%d that Stepwell was built with", H5_VERS_MAJOR,
                H5_VERS_MINOR);
}

/* It goes first, since HDF5 ends its search at a folder that is missing. */
sw_status library_add_filters(const char *folder, sw_error *error) {
    char known[SW_PATH_SIZE];
    unsigned count = 0;
    CHECK(H5PLsize(&count), "list the folders of plug-ins");
    for (unsigned i = 0; i < count; i++)
        if (H5PLget(i, known, sizeof known) > 0 && strcmp(known, folder) == 0)
            return SW_OK;
    CHECK(H5PLprepend(folder), "add a folder of plug-ins");
    return SW_OK;
}

void release_id(hid_t *id) {
    if (*id > 0)
        (void)H5Idec_ref(*id);
    *id = 0;
}
