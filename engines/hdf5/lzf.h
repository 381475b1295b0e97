/* h5py's own filter, LZF, which no usual set of plug-ins has. */
#ifndef HDF5_LZF_H
#define HDF5_LZF_H

#include "library.h"

#define LZF_FILTER 32000

/* Gives HDF5 a decoder for it. */
sw_status lzf_register(sw_error *error);

#endif
