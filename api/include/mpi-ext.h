/* Herald's extensions to MPI. A program may test for each extension's macro. */

#ifndef HERALD_MPI_EXT_H
#define HERALD_MPI_EXT_H

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* IEEE's binary16, and the upper half of a float. The predefined operators take both. */
#define MPIX_C_FLOAT16 ((MPI_Datatype)0x2fe)
#define MPIX_BFLOAT16 ((MPI_Datatype)0x2ff)

/* Event loops: wait until the descriptor is readable, call MPIX_Progress_poll, and repeat. */
#define MPIX_HAVE_PROGRESS_FD 1

typedef void MPIX_Completion_function(MPI_Status* status, void* data);

/* Gives a descriptor for level-triggered epoll, poll or select. It is readable whenever
 * MPIX_Progress_poll has something to do, and lasts until MPI and all sessions have been finalized.
 * Never read or close it. */
int MPIX_Progress_fd(int* fd);

/* Makes a bounded step of progress and runs a bounded number of callbacks, on this thread. It never
 * blocks. callbacks_run may be null. */
int MPIX_Progress_poll(int* callbacks_run);

/* Has callback run exactly once, in a later MPIX_Progress_poll, when the request is complete. The
 * status has MPI_ERROR set. The callback may call MPI. Finalizing runs those that are left.
 *
 * This takes the place of a wait: *request becomes MPI_REQUEST_NULL, unless it is persistent, and
 * then it is inactive again when the callback runs. Until then a copy of the handle serves for
 * MPI_Cancel, though not while another thread polls. */
int MPIX_Request_on_complete(MPI_Request* request, MPIX_Completion_function* callback, void* data);

/* User-level failure mitigation, for jobs under mpiexec --keep-going. */
#define MPIX_HAVE_ULFM 1

/* A process that the operation needs has failed. The standard has a class for that now. */
#define MPIX_ERR_PROC_FAILED MPI_ERR_PROC_ABORTED

/* A member has failed that could have matched a receive from any source. The request stays. */
#define MPIX_ERR_PROC_FAILED_PENDING 102

#define MPIX_ERR_REVOKED 103

/* Has the communicator's messages and collectives end with MPIX_ERR_REVOKED, at all members. Only
 * one need call it. */
int MPIX_Comm_revoke(MPI_Comm comm);
int MPIX_Comm_is_revoked(MPI_Comm comm, int* flag);

/* The members that this process knows to have failed. A later group starts with the same. */
int MPIX_Comm_get_failed(MPI_Comm comm, MPI_Group* failedgrp);

/* Acknowledges up to the first num_to_ack of them, which then no longer disturb receives from any
 * source, or agreements. Gives how many are acknowledged in all. */
int MPIX_Comm_ack_failed(MPI_Comm comm, int num_to_ack, int* num_acked);

/* The older forms: acknowledge all, and give those that are acknowledged. */
int MPIX_Comm_failure_ack(MPI_Comm comm);
int MPIX_Comm_failure_get_acked(MPI_Comm comm, MPI_Group* failedgrp);

/* These three are collective among the survivors, and work on a revoked communicator.
 *
 * All get the bitwise AND of the flags, which on an intercommunicator are the remote group's. All
 * get MPIX_ERR_PROC_FAILED with it, unless each had acknowledged every failure. */
int MPIX_Comm_agree(MPI_Comm comm, int* flag);
int MPIX_Comm_iagree(MPI_Comm comm, int* flag, MPI_Request* request);

/* Makes a communicator of the survivors, in their order. */
int MPIX_Comm_shrink(MPI_Comm comm, MPI_Comm* newcomm);

/* Coordinated checkpoints. comm must have all ranks of the job. */
#define MPIX_HAVE_CHECKPOINTS 1

/* Every rank calls this, with no receive or collective pending. It copies the state, and saves that
 * and the messages in flight on comm while the program goes on. Once the request has succeeded,
 * mpiexec --restart can resume from the directory. */
int MPIX_Checkpoint_start(const char* directory, const void* state, MPI_Count bytes, MPI_Comm comm,
                          MPI_Request* request);

/* The request completes once another rank has started a checkpoint that this one has not. What that
 * rank sends afterwards is held back until this one has. The request can be cancelled. */
int MPIX_Checkpoint_notice(MPI_Request* request);

/* Collective. Under mpiexec --restart, sets the flag, gives this rank's state in memory for
 * MPI_Free_mem, and has the saved messages arrive on comm. baseptr points to a pointer. */
int MPIX_Checkpoint_restore(MPI_Comm comm, void* baseptr, MPI_Count* bytes, int* flag);

/* For profilers. */
int PMPIX_Progress_fd(int* fd);
int PMPIX_Progress_poll(int* callbacks_run);
int PMPIX_Request_on_complete(MPI_Request* request, MPIX_Completion_function* callback, void* data);
int PMPIX_Comm_revoke(MPI_Comm comm);
int PMPIX_Comm_is_revoked(MPI_Comm comm, int* flag);
int PMPIX_Comm_get_failed(MPI_Comm comm, MPI_Group* failedgrp);
int PMPIX_Comm_ack_failed(MPI_Comm comm, int num_to_ack, int* num_acked);
int PMPIX_Comm_failure_ack(MPI_Comm comm);
int PMPIX_Comm_failure_get_acked(MPI_Comm comm, MPI_Group* failedgrp);
int PMPIX_Comm_agree(MPI_Comm comm, int* flag);
int PMPIX_Comm_iagree(MPI_Comm comm, int* flag, MPI_Request* request);
int PMPIX_Comm_shrink(MPI_Comm comm, MPI_Comm* newcomm);
int PMPIX_Checkpoint_start(const char* directory, const void* state, MPI_Count bytes, MPI_Comm comm,
                           MPI_Request* request);
int PMPIX_Checkpoint_notice(MPI_Request* request);
int PMPIX_Checkpoint_restore(MPI_Comm comm, void* baseptr, MPI_Count* bytes, int* flag);

#ifdef __cplusplus
}
#endif

#endif
