/* The hdf5 engine: steps as groups of a plain HDF5 file.
 *
 * A put goes through writer.c, funnel.c, output.c, step.c and transfer.c into HDF5, and from there
 * through driver.c and journaled.c to the file. A read starts in reader.c and array.c. */
#ifndef HDF5_ENGINE_H
#define HDF5_ENGINE_H

#include "../common/buffer.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are stored as in memory");

#define NONE UINT64_MAX

#define HDF5_CAPABILITIES                                                                          \
    (SW_CAN_FLUSH | SW_CAN_SEEK | SW_CAN_APPEND | SW_CAN_FOLLOW | SW_CAN_NAME | SW_CAN_CORRECT)

extern const sw_writer_ops hdf5_writer;
extern const sw_reader_ops hdf5_reader;

#endif
