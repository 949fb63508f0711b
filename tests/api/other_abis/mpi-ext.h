// Herald's event-loop extension, for a program that is linked to MPICH's library, which lacks it.

#pragma once

#include <mpi.h>

extern "C" {
[[gnu::weak]] int MPIX_Progress_fd(int* fd);
[[gnu::weak]] int MPIX_Progress_poll(int* callbacks_run);
[[gnu::weak]] int MPIX_Request_on_complete(MPI_Request* request,
                                           void (*callback)(MPI_Status*, void*), void* data);
}
