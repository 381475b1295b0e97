/* The two halves of the stream engine. */
#ifndef SWI_STREAM_ENGINE_H
#define SWI_STREAM_ENGINE_H

#include <stepwell_engine.h>

extern const sw_writer_ops swi_stream_writer;
extern const sw_reader_ops swi_stream_reader;

#endif
