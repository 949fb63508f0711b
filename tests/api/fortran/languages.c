/* The half of module_f08.f90 that is in C. */

#include <stdint.h>

#include <mpi.h>

int make_key(void) {
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, 0);
  return key;
}

void set_pointer(MPI_Fint comm, int key, void* value) {
  MPI_Comm_set_attr(MPI_Comm_f2c(comm), key, value);
}

intptr_t integer_behind(MPI_Fint comm, int key) {
  const MPI_Aint* value = 0;
  int found = 0;
  MPI_Comm_get_attr(MPI_Comm_f2c(comm), key, (void*)&value, &found);
  return found ? *value : -1;
}

int tag_or_ignored(MPI_Fint* status) {
#if MPI_VERSION >= 4
  if ((void*)status == MPI_F08_STATUS_IGNORE) return -1;
#else
  if (status == MPI_F_STATUS_IGNORE) return -1; /* Open MPI has one variable for both. */
#endif
  MPI_Status converted;
  MPI_Status_f2c(status, &converted);
  return converted.MPI_TAG;
}
