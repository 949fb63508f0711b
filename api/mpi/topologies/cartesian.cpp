// Grids, whose ranks run in row-major order.

#include "api/mpi/comm_creation/splitting.hpp"
#include "api/mpi/topologies/common.hpp"

namespace herald::mpi {
namespace {

struct cartesian_grid : topology {
  static constexpr int own_kind = MPI_CART;
  static constexpr const char* kind_name = "Cartesian";

  cartesian_grid(std::vector<int> extents, std::vector<int> periodic, int rank)
      : topology{own_kind, {}, {}},
        dims(std::move(extents)),
        periods(std::move(periodic)),
        place(coordinates_of(rank)) {
    for (std::size_t axis = 0; axis < dims.size(); ++axis)
      sources.insert(sources.end(), {neighbour(axis, -1), neighbour(axis, 1)});
    destinations = sources;
  }

  std::vector<int> coordinates_of(int rank) const {
    std::vector<int> coordinates(dims.size());
    for (std::size_t axis = dims.size(); axis-- > 0; rank /= dims[axis])
      coordinates[axis] = rank % dims[axis];
    return coordinates;
  }

  /// Brings a coordinate onto the grid, or returns nothing if it lies beyond an edge.
  std::optional<int> wrap(std::size_t axis, std::int64_t coordinate) const {
    const int extent = dims[axis];
    if (periods[axis] == 0 && (coordinate < 0 || coordinate >= extent)) return std::nullopt;
    return static_cast<int>((coordinate % extent + extent) % extent);
  }

  int neighbour(std::size_t direction, std::int64_t distance) const {
    const std::optional<int> moved = wrap(direction, place[direction] + distance);
    if (!moved) return MPI_PROC_NULL;
    int rank = 0;
    for (std::size_t axis = 0; axis < dims.size(); ++axis)
      rank = rank * dims[axis] + (axis == direction ? *moved : place[axis]);
    return rank;
  }

  /// Refuses arrays that cannot hold a number for each dimension.
  void require_room(int maxdims) const {
    if (maxdims < std::ssize(dims))
      fail(MPI_ERR_ARG, "maxdims is {}, but the grid has {} dimensions", maxdims, dims.size());
  }

  int ndims() const { return static_cast<int>(dims.size()); }

  std::vector<int> dims;
  std::vector<int> periods;
  std::vector<int> place; ///< This rank's coordinates.
};

/// Checks a grid against the communicator that is to hold it, and returns how many ranks it has.
int size_of_grid(const communicator& comm, int ndims, const int dims[]) {
  if (ndims < 0) fail(MPI_ERR_DIMS, "ndims is {}, but must not be negative", ndims);
  int size = 1;
  std::size_t axis = 0;
  for (const int extent : sized_array(dims, "dims", ndims, "ndims")) {
    if (extent <= 0) fail(MPI_ERR_DIMS, "dims[{}] is {}, but must be positive", axis, extent);
    if (extent > comm.size() / size)
      fail(MPI_ERR_ARG, "dims make a grid of more than the communicator's {} ranks", comm.size());
    size *= extent;
    ++axis;
  }
  return size;
}

} // namespace

void Cart_create(MPI_Comm comm_old, int ndims, const int dims[], const int periods[],
                 int /*reorder*/, MPI_Comm* comm_cart) {
  const communicator& parent = intracomm_of(comm_old, "comm_old");
  MPI_Comm& result = required(comm_cart, "comm_cart") = MPI_COMM_NULL;
  const int size = size_of_grid(parent, ndims, dims);
  std::vector<int> periodic;
  for (const int each : sized_array(periods, "periods", ndims, "ndims"))
    periodic.push_back(each != 0 ? 1 : 0);
  const comm_ref made = first_ranks_of(parent, size);
  if (!made) return;
  made->shape = std::make_shared<cartesian_grid>(std::vector(dims, dims + ndims),
                                                 std::move(periodic), made->core_comm.rank);
  result = made->handle;
}

void Cart_map(MPI_Comm comm, int ndims, const int dims[], const int /*periods*/[], int* newrank) {
  const communicator& whole = intracomm_of(comm);
  required(newrank, "newrank") = whole.core_comm.rank < size_of_grid(whole, ndims, dims)
                                     ? whole.core_comm.rank
                                     : MPI_UNDEFINED;
}

void Cart_sub(MPI_Comm comm, const int remain_dims[], MPI_Comm* newcomm) {
  const communicator& parent = *comm_of(comm);
  const auto& grid = shape_of<cartesian_grid>(parent);
  MPI_Comm& result = required(newcomm, "newcomm") = MPI_COMM_NULL;
  const std::span remains = sized_array(remain_dims, "remain_dims", grid.ndims(), "ndims");
  std::vector<int> dims;
  std::vector<int> periods;
  int slice = 0;
  for (std::size_t axis = 0; axis < remains.size(); ++axis) {
    if (remains[axis] != 0) {
      dims.push_back(grid.dims[axis]);
      periods.push_back(grid.periods[axis]);
    } else {
      slice = slice * grid.dims[axis] + grid.place[axis];
    }
  }
  const comm_ref made = split_communicator(parent, slice, 0);
  made->shape =
      std::make_shared<cartesian_grid>(std::move(dims), std::move(periods), made->core_comm.rank);
  result = made->handle;
}

void Cartdim_get(MPI_Comm comm, int* ndims) {
  required(ndims, "ndims") = shape_of<cartesian_grid>(*comm_of(comm)).ndims();
}

void Cart_get(MPI_Comm comm, int maxdims, int dims[], int periods[], int coords[]) {
  const auto& grid = shape_of<cartesian_grid>(*comm_of(comm));
  grid.require_room(maxdims);
  give_numbers(grid.dims, dims, "dims", maxdims, "maxdims");
  give_numbers(grid.periods, periods, "periods", maxdims, "maxdims");
  give_numbers(grid.place, coords, "coords", maxdims, "maxdims");
}

void Cart_coords(MPI_Comm comm, int rank, int maxdims, int coords[]) {
  const communicator& whole = *comm_of(comm);
  const auto& grid = shape_of<cartesian_grid>(whole);
  if (!whole.core_comm.members.contains(rank)) fail_rank(whole, MPI_ERR_RANK, "rank", rank);
  grid.require_room(maxdims);
  give_numbers(grid.coordinates_of(rank), coords, "coords", maxdims, "maxdims");
}

void Cart_rank(MPI_Comm comm, const int coords[], int* rank) {
  const auto& grid = shape_of<cartesian_grid>(*comm_of(comm));
  const std::span given = sized_array(coords, "coords", grid.ndims(), "ndims");
  int found = 0;
  for (std::size_t axis = 0; axis < given.size(); ++axis) {
    const std::optional<int> coordinate = grid.wrap(axis, given[axis]);
    if (!coordinate) {
      fail(MPI_ERR_ARG, "coords[{}] is {}, but that dimension has {} ranks and is not periodic",
           axis, given[axis], grid.dims[axis]);
    }
    found = found * grid.dims[axis] + *coordinate;
  }
  required(rank, "rank") = found;
}

void Cart_shift(MPI_Comm comm, int direction, int disp, int* rank_source, int* rank_dest) {
  const auto& grid = shape_of<cartesian_grid>(*comm_of(comm));
  if (direction < 0 || direction >= grid.ndims())
    fail(MPI_ERR_ARG, "direction is {}, but the grid has {} dimensions", direction, grid.ndims());
  const auto axis = static_cast<std::size_t>(direction);
  required(rank_source, "rank_source") = grid.neighbour(axis, -std::int64_t{disp});
  required(rank_dest, "rank_dest") = grid.neighbour(axis, disp);
}

} // namespace herald::mpi
