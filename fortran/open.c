/* Opening and closing writers and readers. */
#include <string.h>

#include "binding.h"

typedef struct opening {
    swf_scratch path, config, params, io;
    sw_options options;
} opening;

static void opening_free(opening *self) {
    swf_scratch_free(&self->path);
    swf_scratch_free(&self->config);
    swf_scratch_free(&self->params);
    swf_scratch_free(&self->io);
}

static sw_status prepare(bool is_open, swf_argument path, swf_argument config, swf_argument params,
                         swf_argument io, swf_argument timeout, opening *self) {
    if (is_open)
        return SWF_FAIL(SW_E_ORDER, "it is still open; call sw_close first");
    SW_TRY(swf_text("path", path, &self->path));
    SW_TRY(swf_setting("config", config, &self->config));
    SW_TRY(swf_setting("params", params, &self->params));
    SW_TRY(swf_setting("io", io, &self->io));
    self->options = (sw_options){SW_SIZED(sw_options), .config = self->config.data,
                                 .params = self->params.data, .io = self->io.data};
    return swf_timeout(timeout, &self->options.timeout);
}

/* One rank's bad argument must not leave the others waiting in the open. */
static sw_status agree(sw_comm *comm, sw_status result) {
    if (!comm)
        return result;
    if (result != SW_OK)
        swf_error()->status = result;
    result = sw_agree(comm, result, swf_error());
    if (result != SW_OK)
        comm->release(comm, false);
    return result;
}

void swf_open_writer(sw_status connected, sw_comm *comm, swf_writer *writer, swf_argument path,
                     const int *mode, swf_argument config, swf_argument params, swf_argument io,
                     swf_argument timeout, swf_argument restart_at, int *status) {
    opening self = {0};
    sw_mode chosen = mode ? (sw_mode)*mode : restart_at ? SW_APPEND : SW_REPLACE;
    sw_status result = connected;
    if (result == SW_OK)
        result = prepare(writer->handle, path, config, params, io, timeout, &self);
    if (result == SW_OK)
        result = swf_unsigned("restart_at", restart_at, &self.options.restart_at);
    self.options.restart = restart_at;
    result = agree(comm, result);
    if (result == SW_OK)
        result = sw_writer_open_on(comm, self.path.data, chosen, &self.options, &writer->handle,
                                   swf_error());
    opening_free(&self);
    SWF_FINISH(result, status, .writer = writer);
}

void swf_open_reader(sw_status connected, sw_comm *comm, swf_reader *reader, swf_argument path,
                     swf_argument config, swf_argument params, swf_argument io,
                     swf_argument timeout, int *status) {
    opening self = {0};
    sw_status result = connected;
    if (result == SW_OK)
        result = prepare(reader->handle, path, config, params, io, timeout, &self);
    _Atomic size_t *users = malloc(sizeof *users);
    if (result == SW_OK && !users)
        result = SWF_NO_MEMORY();
    result = agree(comm, result);
    if (result == SW_OK)
        result =
            sw_reader_open_on(comm, self.path.data, &self.options, &reader->handle, swf_error());
    if (result == SW_OK && users) {
        reader->path = sw_quote(self.path.data, strlen(self.path.data));
        reader->users = users;
        *users = 1;
    } else {
        free((void *)users);
    }
    opening_free(&self);
    SWF_FINISH(result, status, .reader = reader);
}

SW_API void sw_fortran_open_writer(swf_writer *writer, swf_argument path, const int *mode,
                                   swf_argument config, swf_argument params, swf_argument io,
                                   swf_argument timeout, swf_argument restart_at, int *status) {
    swf_open_writer(SW_OK, NULL, writer, path, mode, config, params, io, timeout, restart_at,
                    status);
}

SW_API void sw_fortran_open_reader(swf_reader *reader, swf_argument path, swf_argument config,
                                   swf_argument params, swf_argument io, swf_argument timeout,
                                   int *status) {
    swf_open_reader(SW_OK, NULL, reader, path, config, params, io, timeout, status);
}

SW_API void sw_fortran_close_writer(swf_writer *writer, int *status) {
    sw_writer *handle = writer->handle;
    writer->handle = NULL;
    SWF_FINISH(sw_writer_close(handle, swf_error()), status, 0);
}

SW_API void sw_fortran_close_reader(swf_reader *reader, int *status) {
    if (reader->handle && --*reader->users == 0) {
        sw_reader_close(reader->handle);
        free((void *)reader->users);
    }
    reader->handle = NULL;
    SWF_FINISH(SW_OK, status, 0);
}

sw_status swf_check_reader(const swf_reader *reader) {
    return reader->handle ? SW_OK : SWF_FAIL(SW_E_ORDER, "the reader is not open");
}
