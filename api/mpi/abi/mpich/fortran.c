/* Takes the place of MPICH's Fortran library, which needs MPICH's insides. Many C programs link to
 * that without calling it, and they run. One that calls it is told why it cannot. */

#include <stdio.h>
#include <stdlib.h>

static void refuse(void) {
  fputs("herald: the program calls MPI from Fortran, which Herald lacks; run it on MPICH\n",
        stderr);
  exit(EXIT_FAILURE);
}

#define HERALD_FORTRAN_NAME(name) \
  __attribute__((visibility("default"), alias("refuse"))) void name(void);

HERALD_FORTRAN_NAME(mpi_init_f08_)
HERALD_FORTRAN_NAME(mpi_init_thread_f08_)
#include "generated/fortran_names.inc"
