/* The least and the greatest of each statistic over ranks. */
#include <stepwell_mpi.h>
#include <string.h>

#include "base/error.h"

/* Every member is 8 bytes and not negative, and such doubles sort as their bits do. */
#define WORDS (sizeof(sw_stats) / sizeof(uint64_t))

static sw_status reduce(MPI_Comm comm, const sw_stats *own, MPI_Op operation, sw_stats *result,
                        sw_error *error) {
    uint64_t words[WORDS] = {0};
    size_t size = own->struct_size < sizeof words ? own->struct_size : sizeof words;
    memcpy(words, own, size);
    if (MPI_Allreduce(MPI_IN_PLACE, words, WORDS, MPI_UINT64_T, operation, comm) != MPI_SUCCESS)
        return SW_FAIL(error, SW_E_COMM, "MPI_Allreduce failed on the statistics");
    words[0] = own->struct_size;
    memcpy(result, words, size);
    return SW_OK;
}

sw_status sw_stats_across(MPI_Comm comm, const sw_stats *own, sw_stats *least, sw_stats *most,
                          sw_error *error) {
    if (comm == MPI_COMM_NULL || !own || !least || !most || own == least)
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "sw_stats_across: an argument is null, or `least` is `own`");
    SW_TRY(reduce(comm, own, MPI_MIN, least, error));
    return reduce(comm, own, MPI_MAX, most, error);
}
