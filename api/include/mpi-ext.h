/* Herald's extensions to MPI. A program may test for each extension's macro. */

#ifndef HERALD_MPI_EXT_H
#define HERALD_MPI_EXT_H

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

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
 * status has MPI_ERROR set. The callback may call MPI.
 *
 * This takes the place of a wait: *request becomes MPI_REQUEST_NULL, unless it is persistent, and
 * then it is inactive again when the callback runs. Until then a copy of the handle serves for
 * MPI_Cancel, though not while another thread polls. */
int MPIX_Request_on_complete(MPI_Request* request, MPIX_Completion_function* callback, void* data);

int PMPIX_Progress_fd(int* fd);
int PMPIX_Progress_poll(int* callbacks_run);
int PMPIX_Request_on_complete(MPI_Request* request, MPIX_Completion_function* callback, void* data);

#ifdef __cplusplus
}
#endif

#endif
