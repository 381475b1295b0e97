/* A small file that is only ever replaced whole, by rename: a checksum, and then its contents. */
#ifndef SWI_SEALED_H
#define SWI_SEALED_H

#include "native/format/files.h"

/* The contents lie in *bytes. A missing file is damage that has ENOENT as its os_errno. */
sw_status swi_small_file_read(const sw_file *folder, const char *name, uint64_t seed,
                              swi_bytes *bytes, sw_string *contents, sw_error *error);

/* With `durable`, a power cut leaves the old file or the new, and the new once this returns. */
sw_status swi_small_file_write(const sw_file *folder, const char *name, uint64_t seed,
                               const swi_bytes *contents, bool durable, sw_error *error);

#endif
