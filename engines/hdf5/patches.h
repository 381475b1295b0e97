/* Changes to a file's bytes, held in a buffer as journals store them (journaled.h). */
#ifndef HDF5_PATCHES_H
#define HDF5_PATCHES_H

#include "common.h"

/* Gives 0 or ENOMEM. */
int patches_add(buffer *patches, uint64_t offset, const void *data, size_t size);

/* Applies them to `data`, which was read from the file at `offset`. */
void patches_overlay(const buffer *patches, uint64_t offset, void *data, size_t size);

/* Applies them to the file, the superblock first. */
sw_status patches_apply(const buffer *patches, sw_file *file, sw_error *error);

#endif
