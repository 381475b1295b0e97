/* The least and the greatest of each statistic over ranks. */
#include "net/mpi/mpi_comm.h"

/* sw_stats is reduced as an array of int64_t. Every member has 8 bytes and is not negative, and
 * such doubles sort as their bits do. The first word, struct_size, is used to find a rank with bad
 * arguments. */
#define WORDS (sizeof(sw_stats) / sizeof(int64_t))
#define LARGEST_STRUCT 4096

static void fill(sw_stats *result, const int64_t words[WORDS], size_t size) {
    memset(result, 0, size);
    memcpy(result, words, size < sizeof *result ? size : sizeof *result);
    result->struct_size = size;
}

sw_status sw_stats_across(MPI_Comm comm, const sw_stats *own, sw_stats *least, sw_stats *most,
                          sw_error *error) {
    int rank = 0;
    SW_TRY(check_given(comm, error));
    SW_TRY(CALL(error, MPI_Comm_rank, comm, &rank));
    size_t size = own ? own->struct_size : 0;
    bool valid = least && most && size >= sizeof size && size <= LARGEST_STRUCT;
    /* The greatest is the least of the complements, so one reduction finds both. */
    int64_t words[2][WORDS] = {0};
    if (valid)
        memcpy(words[0], own, size < sizeof *own ? size : sizeof *own);
    words[0][0] = valid ? INT_MAX : rank;
    for (size_t i = 1; i < WORDS; i++)
        words[1][i] = ~words[0][i];
    SW_TRY(CALL(error, MPI_Allreduce, MPI_IN_PLACE, words, 2 * WORDS, MPI_INT64_T, MPI_MIN, comm));
    if (words[0][0] != INT_MAX) {
        sw_fail(error, SW_E_ARGUMENT, 0,
                "sw_stats_across: on rank %d, an argument is null or struct_size is not set",
                (int)words[0][0]);
        if (error)
            error->rank = (int)words[0][0];
        return SW_E_ARGUMENT;
    }
    for (size_t i = 1; i < WORDS; i++)
        words[1][i] = ~words[1][i];
    fill(least, words[0], size);
    fill(most, words[1], size);
    return SW_OK;
}
