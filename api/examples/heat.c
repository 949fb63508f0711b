/* Heat spreading over a square plate with cold edges, on any number of ranks.
 *
 * Each rank holds a tile of the plate, and swaps its border with its four neighbours at every
 * step. The plate starts as a sine wave, which this scheme shrinks by a known factor at each step,
 * so the program can check its own answer. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <mpi.h>

enum { POINTS = 240, STEPS = 2000 };
static const double RATE = 0.2;

struct tile {
  int first_row, rows, first_column, columns;
  int north, south, west, east;
};

/* Cuts the plate into a grid of tiles that is as square as the number of ranks allows. */
static struct tile tile_of(int rank, int size) {
  int across = (int)sqrt(size);
  while (size % across != 0) across--;
  const int down = size / across;
  const int row = rank / across;
  const int column = rank % across;
  struct tile tile = {.first_row = POINTS * row / down, .first_column = POINTS * column / across};
  tile.rows = POINTS * (row + 1) / down - tile.first_row;
  tile.columns = POINTS * (column + 1) / across - tile.first_column;
  tile.north = row > 0 ? rank - across : MPI_PROC_NULL;
  tile.south = row < down - 1 ? rank + across : MPI_PROC_NULL;
  tile.west = column > 0 ? rank - 1 : MPI_PROC_NULL;
  tile.east = column < across - 1 ? rank + 1 : MPI_PROC_NULL;
  return tile;
}

/* Rows and columns count from 1. Around them lies the halo: the neighbours' borders. */
static double* at(const struct tile* tile, double* heat, int row, int column) {
  return &heat[row * (tile->columns + 2) + column];
}

static double wave(const struct tile* tile, int row, int column) {
  const double angle = M_PI / (POINTS + 1);
  return sin(angle * (tile->first_row + row)) * sin(angle * (tile->first_column + column));
}

static void swap_halos(const struct tile* t, double* heat, MPI_Datatype row, MPI_Datatype column) {
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Request requests[8];
  MPI_Irecv(at(t, heat, 0, 1), 1, row, t->north, 0, world, &requests[0]);
  MPI_Irecv(at(t, heat, t->rows + 1, 1), 1, row, t->south, 0, world, &requests[1]);
  MPI_Irecv(at(t, heat, 1, 0), 1, column, t->west, 0, world, &requests[2]);
  MPI_Irecv(at(t, heat, 1, t->columns + 1), 1, column, t->east, 0, world, &requests[3]);
  MPI_Isend(at(t, heat, 1, 1), 1, row, t->north, 0, world, &requests[4]);
  MPI_Isend(at(t, heat, t->rows, 1), 1, row, t->south, 0, world, &requests[5]);
  MPI_Isend(at(t, heat, 1, 1), 1, column, t->west, 0, world, &requests[6]);
  MPI_Isend(at(t, heat, 1, t->columns), 1, column, t->east, 0, world, &requests[7]);
  MPI_Waitall(8, requests, MPI_STATUSES_IGNORE);
}

static void spread(const struct tile* t, double* heat, double* next) {
  for (int i = 1; i <= t->rows; i++) {
    for (int j = 1; j <= t->columns; j++) {
      const double around = *at(t, heat, i - 1, j) + *at(t, heat, i + 1, j) +
                            *at(t, heat, i, j - 1) + *at(t, heat, i, j + 1);
      *at(t, next, i, j) = (1 - 4 * RATE) * *at(t, heat, i, j) + RATE * around;
    }
  }
}

static double largest_error(const struct tile* t, double* heat) {
  const double left = pow(1 - 4 * RATE * (1 - cos(M_PI / (POINTS + 1))), STEPS);
  double error = 0;
  for (int i = 1; i <= t->rows; i++) {
    for (int j = 1; j <= t->columns; j++)
      error = fmax(error, fabs(*at(t, heat, i, j) - left * wave(t, i, j)));
  }
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return error;
}

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  const struct tile tile = tile_of(rank, size);
  const size_t cells = (size_t)(tile.rows + 2) * (size_t)(tile.columns + 2);
  double* memory = calloc(2 * cells, sizeof *memory);
  if (memory == NULL) return MPI_Abort(MPI_COMM_WORLD, 1);
  double* planes[2] = {memory, memory + cells};
  for (int i = 1; i <= tile.rows; i++) {
    for (int j = 1; j <= tile.columns; j++) *at(&tile, planes[0], i, j) = wave(&tile, i, j);
  }

  MPI_Datatype row = MPI_DATATYPE_NULL;
  MPI_Datatype column = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(tile.columns, MPI_DOUBLE, &row);
  MPI_Type_vector(tile.rows, 1, tile.columns + 2, MPI_DOUBLE, &column);
  MPI_Type_commit(&row);
  MPI_Type_commit(&column);

  const double start = MPI_Wtime();
  for (int step = 0; step < STEPS; step++) {
    swap_halos(&tile, planes[step % 2], row, column);
    spread(&tile, planes[step % 2], planes[1 - step % 2]);
  }
  const double error = largest_error(&tile, planes[STEPS % 2]);
  const int correct = error < 1e-10;
  if (rank == 0) {
    printf("%d x %d points, %d steps, %d ranks: %.2f s, largest error %.1e: %s\n", POINTS, POINTS,
           STEPS, size, MPI_Wtime() - start, error, correct ? "correct" : "WRONG");
  }

  MPI_Type_free(&row);
  MPI_Type_free(&column);
  free(memory);
  MPI_Finalize();
  return !correct;
}
