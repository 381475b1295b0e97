/* The only way into the HDF5 library, which need not be thread-safe and which the host program may
 * be using too. Every call to HDF5 is made inside INSIDE_HDF5. */
#ifndef HDF5_LIBRARY_H
#define HDF5_LIBRARY_H

#include <hdf5.h>

#include "engine.h"

/* Until the end of the scope: holds the engine's one mutex, keeps HDF5 from printing and from
 * loading plug-ins other than filters, and reports its failures as `status`. It does not nest. */
#define INSIDE_HDF5(status)                                                                        \
    SCOPED(library_leave) __attribute__((unused)) int inside_ = library_enter(status)

int library_enter(sw_status status);
void library_leave(const int *unused);

/* Changes the status given to INSIDE_HDF5. */
void library_report_as(sw_status status);

/* Tells that ENOMEM, or a read's errno, is the cause of what HDF5 is about to report. */
void library_set_errno(int cause);

/* Describes the failure of the HDF5 call just made, as "cannot <action>: <cause>". */
void library_describe_failure(const char *action, sw_error *error);

static inline sw_status library_failure(const char *action, sw_error *error) {
    library_describe_failure(action, error);
    return error->status == SW_OK ? SW_E_IO : error->status;
}

/* Passes on a status, but turns damage into SW_E_UNSUPPORTED if HDF5 met a later format. */
sw_status as_too_new(sw_status status, sw_error *error);

/* Makes HDF5 look for filter plug-ins there too, from now on. */
sw_status library_add_filters(const char *folder, sw_error *error);

#define CHECK(result, action)                                                                      \
    do {                                                                                           \
        if ((result) < 0)                                                                          \
            return library_failure(action, error);                                                 \
    } while (0)

/* Closes an identifier of any kind, unless it is invalid or 0, and sets it to 0. */
void release_id(hid_t *id);

#define SCOPED_ID SCOPED(release_id) hid_t

static inline hid_t take_id(hid_t *id) {
    hid_t taken = *id;
    *id = 0;
    return taken;
}

#endif
