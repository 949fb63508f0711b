/* What the standard ABI leaves out and much C source still uses: the conversions between C's
 * handles and Fortran's, and the functions that MPI 3.0 removed. They need no symbol, so a binary
 * that uses them runs on any standard-ABI library. <mpi.h> includes this file unless
 * HERALD_MPI_NO_COMPAT is defined. */

#ifndef HERALD_MPI_COMPAT_H
#define HERALD_MPI_COMPAT_H

#include "mpi.h"

/* Open MPI's prototype lacks the `const`, and profilers such as mpiP define the function in that
 * way. This one agrees with both. Only a system header may have it with no pedantic warning. */
#ifdef MPI_Pready_list
#pragma GCC system_header
#undef MPI_Pready_list
typedef union __attribute__((__transparent_union__)) {
  const int* standard;
  int* open_mpi;
} herald_partitions;
int MPI_Pready_list(int length, herald_partitions array_of_partitions, MPI_Request request);
#endif

typedef int MPI_Fint;
typedef MPI_Status MPI_F08_status;

/* Fortran's common blocks. They are null in a program with no Fortran. */
#ifdef __cplusplus
extern "C" {
#endif
extern MPI_Fint herald_status_ignore_[] __attribute__((weak));
extern MPI_Fint herald_statuses_ignore_[] __attribute__((weak));
extern MPI_F08_status herald_f08_status_ignore_[] __attribute__((weak));
extern MPI_F08_status herald_f08_statuses_ignore_[] __attribute__((weak));
#ifdef __cplusplus
}
#endif

#define MPI_F_STATUS_IGNORE (&herald_status_ignore_[0])
#define MPI_F_STATUSES_IGNORE (&herald_statuses_ignore_[0])
#define MPI_F08_STATUS_IGNORE (&herald_f08_status_ignore_[0])
#define MPI_F08_STATUSES_IGNORE (&herald_f08_statuses_ignore_[0])

#define MPI_Comm_c2f MPI_Comm_toint
#define MPI_Comm_f2c MPI_Comm_fromint
#define MPI_Errhandler_c2f MPI_Errhandler_toint
#define MPI_Errhandler_f2c MPI_Errhandler_fromint
#define MPI_File_c2f MPI_File_toint
#define MPI_File_f2c MPI_File_fromint
#define MPI_Group_c2f MPI_Group_toint
#define MPI_Group_f2c MPI_Group_fromint
#define MPI_Info_c2f MPI_Info_toint
#define MPI_Info_f2c MPI_Info_fromint
#define MPI_Message_c2f MPI_Message_toint
#define MPI_Message_f2c MPI_Message_fromint
#define MPI_Op_c2f MPI_Op_toint
#define MPI_Op_f2c MPI_Op_fromint
#define MPI_Request_c2f MPI_Request_toint
#define MPI_Request_f2c MPI_Request_fromint
#define MPI_Session_c2f MPI_Session_toint
#define MPI_Session_f2c MPI_Session_fromint
#define MPI_Type_c2f MPI_Type_toint
#define MPI_Type_f2c MPI_Type_fromint
#define MPI_Win_c2f MPI_Win_toint
#define MPI_Win_f2c MPI_Win_fromint

#define PMPI_Comm_c2f PMPI_Comm_toint
#define PMPI_Comm_f2c PMPI_Comm_fromint
#define PMPI_Errhandler_c2f PMPI_Errhandler_toint
#define PMPI_Errhandler_f2c PMPI_Errhandler_fromint
#define PMPI_File_c2f PMPI_File_toint
#define PMPI_File_f2c PMPI_File_fromint
#define PMPI_Group_c2f PMPI_Group_toint
#define PMPI_Group_f2c PMPI_Group_fromint
#define PMPI_Info_c2f PMPI_Info_toint
#define PMPI_Info_f2c PMPI_Info_fromint
#define PMPI_Message_c2f PMPI_Message_toint
#define PMPI_Message_f2c PMPI_Message_fromint
#define PMPI_Op_c2f PMPI_Op_toint
#define PMPI_Op_f2c PMPI_Op_fromint
#define PMPI_Request_c2f PMPI_Request_toint
#define PMPI_Request_f2c PMPI_Request_fromint
#define PMPI_Session_c2f PMPI_Session_toint
#define PMPI_Session_f2c PMPI_Session_fromint
#define PMPI_Type_c2f PMPI_Type_toint
#define PMPI_Type_f2c PMPI_Type_fromint
#define PMPI_Win_c2f PMPI_Win_toint
#define PMPI_Win_f2c PMPI_Win_fromint

/* A status is the same eight integers in all three forms. */
static __inline__ int herald_copy_status(const void* from, void* to) {
  if (!from || !to) return MPI_ERR_ARG;
  __builtin_memmove(to, from, sizeof(MPI_Status));
  return MPI_SUCCESS;
}

static __inline__ int MPI_Status_c2f(const MPI_Status* c_status, MPI_Fint* f_status) {
  return herald_copy_status(c_status, f_status);
}
static __inline__ int MPI_Status_f2c(const MPI_Fint* f_status, MPI_Status* c_status) {
  return herald_copy_status(f_status, c_status);
}
static __inline__ int MPI_Status_c2f08(const MPI_Status* c_status, MPI_F08_status* f08_status) {
  return herald_copy_status(c_status, f08_status);
}
static __inline__ int MPI_Status_f082c(const MPI_F08_status* f08_status, MPI_Status* c_status) {
  return herald_copy_status(f08_status, c_status);
}
static __inline__ int MPI_Status_f2f08(const MPI_Fint* f_status, MPI_F08_status* f08_status) {
  return herald_copy_status(f_status, f08_status);
}
static __inline__ int MPI_Status_f082f(const MPI_F08_status* f08_status, MPI_Fint* f_status) {
  return herald_copy_status(f08_status, f_status);
}

#define PMPI_Status_c2f MPI_Status_c2f
#define PMPI_Status_f2c MPI_Status_f2c
#define PMPI_Status_c2f08 MPI_Status_c2f08
#define PMPI_Status_f082c MPI_Status_f082c
#define PMPI_Status_f2f08 MPI_Status_f2f08
#define PMPI_Status_f082f MPI_Status_f082f

typedef MPI_Comm_errhandler_function MPI_Handler_function;

#define MPI_Address MPI_Get_address
#define MPI_Errhandler_create MPI_Comm_create_errhandler
#define MPI_Errhandler_get MPI_Comm_get_errhandler
#define MPI_Errhandler_set MPI_Comm_set_errhandler
#define MPI_Type_hindexed MPI_Type_create_hindexed
#define MPI_Type_hvector MPI_Type_create_hvector
#define MPI_Type_struct MPI_Type_create_struct

static __inline__ int MPI_Type_extent(MPI_Datatype datatype, MPI_Aint* extent) {
  MPI_Aint lb = 0;
  return MPI_Type_get_extent(datatype, &lb, extent);
}

static __inline__ int MPI_Type_lb(MPI_Datatype datatype, MPI_Aint* displacement) {
  MPI_Aint extent = 0;
  return MPI_Type_get_extent(datatype, displacement, &extent);
}

static __inline__ int MPI_Type_ub(MPI_Datatype datatype, MPI_Aint* displacement) {
  MPI_Aint extent = 0;
  const int code = MPI_Type_get_extent(datatype, displacement, &extent);
  if (code == MPI_SUCCESS) *displacement += extent;
  return code;
}

#endif
