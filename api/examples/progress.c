/* MPI in a poll() loop: each rank passes a token on when it comes, and sleeps in between. */

#include <poll.h>
#include <stdio.h>

#include <mpi-ext.h>

enum { laps = 100 };

struct relay {
  int next;
  int token;
  int laps_left;
  MPI_Request receive;
};

static void on_token(MPI_Status* status, void* data) {
  struct relay* relay = data;
  const int token = relay->token + 1;
  (void)status;
  MPI_Send(&token, 1, MPI_INT, relay->next, 0, MPI_COMM_WORLD);
  if (--relay->laps_left == 0) return;
  MPI_Start(&relay->receive);
  MPIX_Request_on_complete(&relay->receive, on_token, relay);
}

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  struct relay relay = {.next = (rank + 1) % size, .laps_left = laps};
  if (rank == 0) MPI_Send(&relay.token, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  MPI_Recv_init(&relay.token, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &relay.receive);
  MPI_Start(&relay.receive);
  MPIX_Request_on_complete(&relay.receive, on_token, &relay);

  struct pollfd entry = {.events = POLLIN};
  MPIX_Progress_fd(&entry.fd);
  while (relay.laps_left > 0) {
    if (poll(&entry, 1, -1) == 1) MPIX_Progress_poll(NULL);
  }

  if (rank == 0) {
    MPI_Start(&relay.receive);
    MPI_Wait(&relay.receive, MPI_STATUS_IGNORE);
    printf("the token was passed %d times\n", relay.token);
  }
  MPI_Request_free(&relay.receive);
  return MPI_Finalize();
}
