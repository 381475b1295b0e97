/* Stepwell on MPI. Link with `pkg-config stepwell-mpi`.
 *
 * The rules of stepwell.h hold here too. `comm` may be any intracommunicator, and stays the
 * caller's: a writer or reader works on a duplicate, whose errors become SW_E_COMM. A call before
 * MPI_Init or after MPI_Finalize gives that too. The few calls that MPI is given on `comm` itself,
 * or on MPI_COMM_WORLD to open a stream, go by the program's own error handler.
 *
 * The library calls MPI only on the caller's thread, so MPI's thread level must allow that thread.
 * Its own threads (async, read_threads) make no such call, and need MPI_THREAD_FUNNELED.
 */
#ifndef STEPWELL_MPI_H
#define STEPWELL_MPI_H

#include <mpi.h>
#include <stepwell.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Collective; as sw_writer_open. All ranks give the same path, mode and parameters (or get
 * SW_E_MISMATCH), and only rank 0 reads parameter files. A failure is the same on every rank. Close
 * the writer before MPI_Finalize. */
SW_API sw_status sw_writer_open_mpi(MPI_Comm comm, const char *path, sw_mode mode,
                                    const sw_options *options, sw_writer **writer, sw_error *error);

/* Collective; as sw_reader_open, with the same path and parameters on all ranks (or SW_E_MISMATCH).
 * All start with the same steps, for which only rank 0 touches a native dataset, unless `salvage`
 * is set. Every later call on the reader is local, closing included.
 *
 * The reader of a stream holds one step at a time: the one that sw_wait_step last brought. That
 * call gives SW_E_NO_STEP for a step that was discarded. The reader uses MPI, so close it before
 * MPI_Finalize. */
SW_API sw_status sw_reader_open_mpi(MPI_Comm comm, const char *path, const sw_options *options,
                                    sw_reader **reader, sw_error *error);

/* Collective, as one MPI_Allreduce on `comm` itself. From each rank's sw_writer_stats or
 * sw_reader_stats, gives all ranks the least and the greatest value of each member. Both results
 * get the struct_size of `own`, and either may be `own`. If one rank gives a NULL or leaves that
 * size unset, all get SW_E_ARGUMENT. */
SW_API sw_status sw_stats_across(MPI_Comm comm, const sw_stats *own, sw_stats *least,
                                 sw_stats *most, sw_error *error);

/* Collective. Duplicates `comm` for sw_writer_open_on or sw_reader_open_on of stepwell_engine.h, so
 * that a language binding can keep MPI in a module of its own. The result is the caller's, to
 * give to one of those or to release. */
struct sw_comm;
SW_API sw_status sw_comm_from_mpi(MPI_Comm comm, struct sw_comm **result, sw_error *error);

#ifdef __cplusplus
}
#endif
#endif
