/* The ranks that run this program, in a job that may run others too: mpirun -n 4 A : -n 2 B. */
#ifndef OWN_RANKS_H
#define OWN_RANKS_H

#include <mpi.h>

/* Collective over the whole job. */
static inline MPI_Comm own_ranks(void) {
    int *program, known;
    MPI_Comm own;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &program, &known);
    MPI_Comm_split(MPI_COMM_WORLD, known ? *program : 0, 0, &own);
    return own;
}

#endif
