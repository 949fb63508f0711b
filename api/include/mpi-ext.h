/* Herald's extensions to MPI. A program may include this header and test for each extension's
 * macro. This release defines none. */

#ifndef HERALD_MPI_EXT_H
#define HERALD_MPI_EXT_H

#include <mpi.h>

#endif
