#include "stream/engine.h"

#include "builtin.h"
#include "stream/contact.h"
#include "stream/options.h"

/* A step must fit in the buffer, so that keeps its size. Nothing is stored that could be synced. */
static void fit_settings(const sw_settings *asked, sw_settings *settings) {
    settings->buffer_size = asked->buffer_size;
    settings->sync = SW_SYNC_NONE;
}

const sw_engine swi_stream_engine = {
    .abi = SW_ENGINE_ABI,
    .capabilities = SW_CAN_FOLLOW | SW_CAN_PLAN | SW_CAN_NAME | SW_CAN_GROW,
    .name = SWI_STREAM_ENGINE,
    .writer = &swi_stream_writer,
    .reader = &swi_stream_reader,
    .keys = (const char *const[]){"buffer_size", "compression", "variables", "write_threads", NULL},
    .fit_settings = fit_settings,
    .recognise = swi_contact_recognise,
    .remove_stale = swi_contact_remove_stale,
};
