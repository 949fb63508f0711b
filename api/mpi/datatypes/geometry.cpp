#include "api/mpi/datatypes/geometry.hpp"

#include "memory/layout/checked.hpp"

namespace herald::mpi {
namespace geometry {
namespace {

using memory::checked_product;
using memory::layout;
using numbers = std::span<const MPI_Count>;

std::size_t length_of(MPI_Count blocklength) {
  if (blocklength < 0)
    fail(MPI_ERR_ARG, "blocklength is {}, but must not be negative", blocklength);
  return static_cast<std::size_t>(blocklength);
}

std::size_t length_at(numbers lengths, std::size_t i, const char* name) {
  if (lengths[i] < 0)
    fail(MPI_ERR_ARG, "{}[{}] is {}, but must not be negative", name, i, lengths[i]);
  return static_cast<std::size_t>(lengths[i]);
}

layout block_of(const layout& old, std::size_t length) {
  return layout::repeat(old, length, old.extent());
}

// Strides and displacements count `unit` bytes.

layout strided(const recipe& made, const layout& old, std::ptrdiff_t unit) {
  const std::size_t count = count_of(made.number_at(0), "count");
  return layout::repeat(block_of(old, length_of(made.number_at(1))), count,
                        count > 1 ? checked_product(made.number_at(2), unit) : 0);
}

layout equal_blocks(const layout& block, numbers displacements, std::ptrdiff_t unit) {
  std::vector<std::ptrdiff_t> offsets;
  offsets.reserve(displacements.size());
  for (const MPI_Count each : displacements) offsets.push_back(checked_product(each, unit));
  return layout::indexed(block, std::move(offsets));
}

layout indexed_block(const recipe& made, const layout& old, std::ptrdiff_t unit) {
  return equal_blocks(block_of(old, length_of(made.number_at(1))), made.array_at(2), unit);
}

/// `olds` has a layout for each block, or one for all.
layout indexed(const recipe& made, std::span<const layout> olds, std::ptrdiff_t unit) {
  const numbers lengths = made.array_at(1);
  const numbers displacements = made.array_at(2);
  if (olds.size() == 1 && !lengths.empty() &&
      std::ranges::adjacent_find(lengths, std::not_equal_to{}) == lengths.end()) {
    return equal_blocks(block_of(olds[0], length_at(lengths, 0, "blocklengths")), displacements,
                        unit);
  }
  layout::builder all;
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    const layout& old = olds[olds.size() == 1 ? 0 : i];
    if (const std::size_t length = length_at(lengths, i, "blocklengths"); length != 0)
      all.add(checked_product(displacements[i], unit), old, length, old.extent());
  }
  return all.finish();
}

/// Builds an array from its fastest dimension outwards. `pick` takes a dimension and the layout of
/// one step along it, and gives the steps that belong to the type.
template <class Pick>
layout grid(layout step, numbers sizes, const char* sizes_name, MPI_Count order, Pick pick) {
  if (order != MPI_ORDER_C && order != MPI_ORDER_FORTRAN)
    fail(MPI_ERR_ARG, "order is {}, but must be MPI_ORDER_C or MPI_ORDER_FORTRAN", order);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const std::size_t dimension = order == MPI_ORDER_C ? sizes.size() - 1 - i : i;
    const auto whole = checked_product(length_at(sizes, dimension, sizes_name), step.extent());
    step = pick(dimension, step).resized(0, whole);
  }
  return step;
}

layout subarray(const recipe& made, const layout& old) {
  const numbers sizes = made.array_at(1);
  const numbers subsizes = made.array_at(2);
  const numbers starts = made.array_at(3);
  return grid(old, sizes, "sizes", made.number_at(4), [&](std::size_t i, const layout& step) {
    const std::size_t length = length_at(subsizes, i, "subsizes");
    if (length_at(starts, i, "starts") + length > static_cast<std::size_t>(sizes[i])) {
      fail(MPI_ERR_ARG, "starts[{0}] is {1} and subsizes[{0}] is {2}, but sizes[{0}] is only {3}",
           i, starts[i], length, sizes[i]);
    }
    return layout::builder().add(starts[i] * step.extent(), step, length, step.extent()).finish();
  });
}

/// Every distribution deals out blocks in turn. This is their length along dimension `i`.
MPI_Count dealt_length(std::size_t i, MPI_Count distrib, MPI_Count darg, MPI_Count gsize,
                       MPI_Count psize) {
  if (distrib == MPI_DISTRIBUTE_NONE) return gsize;
  if (distrib != MPI_DISTRIBUTE_BLOCK && distrib != MPI_DISTRIBUTE_CYCLIC)
    fail(MPI_ERR_ARG, "distribs[{}] is {}, which is no distribution", i, distrib);
  const MPI_Count least =
      distrib == MPI_DISTRIBUTE_BLOCK && gsize > 0 ? (gsize - 1) / psize + 1 : 1;
  if (darg == MPI_DISTRIBUTE_DFLT_DARG) return least;
  // The standard's ABI has taken 19 for the default. This is how the other ABIs ask for 19.
  if (darg == -49767) darg = MPI_DISTRIBUTE_DFLT_DARG;
  if (darg < least) fail(MPI_ERR_ARG, "dargs[{}] is {}, but must be at least {}", i, darg, least);
  return darg;
}

/// A rank's place in a grid of processes, which is row-major whatever the array's order.
std::vector<MPI_Count> coordinates_of(MPI_Count rank, MPI_Count size, numbers psizes) {
  if (size < 1) fail(MPI_ERR_ARG, "size is {}, but must be positive", size);
  if (rank < 0 || rank >= size) fail(MPI_ERR_RANK, "rank is {}, but size is {}", rank, size);
  std::vector<MPI_Count> coordinates(psizes.size());
  MPI_Count processes = 1;
  for (std::size_t i = psizes.size(); i-- > 0 && processes <= size; processes *= psizes[i]) {
    if (psizes[i] < 1) fail(MPI_ERR_ARG, "psizes[{}] is {}, but must be positive", i, psizes[i]);
    coordinates[i] = rank / processes % psizes[i];
  }
  if (processes != size) fail(MPI_ERR_ARG, "size is {}, which is not the product of psizes", size);
  return coordinates;
}

layout darray(const recipe& made, const layout& old) {
  const numbers gsizes = made.array_at(3);
  const numbers psizes = made.array_at(6);
  const auto mine = coordinates_of(made.number_at(1), made.number_at(0), psizes);
  return grid(old, gsizes, "gsizes", made.number_at(7), [&](std::size_t i, const layout& step) {
    const MPI_Count length =
        dealt_length(i, made.array_at(4)[i], made.array_at(5)[i], gsizes[i], psizes[i]);
    if (gsizes[i] == 0) return layout();
    const MPI_Count full_blocks = gsizes[i] / length;
    const MPI_Count count = full_blocks / psizes[i] + (mine[i] < full_blocks % psizes[i] ? 1 : 0);
    layout::builder all;
    if (count != 0) {
      const std::ptrdiff_t block_bytes = length * step.extent();
      all.add(mine[i] * block_bytes, block_of(step, static_cast<std::size_t>(length)),
              static_cast<std::size_t>(count), count > 1 ? psizes[i] * block_bytes : 0);
    }
    if (mine[i] == full_blocks % psizes[i]) { // The short block at the end.
      all.add(full_blocks * length * step.extent(), step,
              static_cast<std::size_t>(gsizes[i] % length), step.extent());
    }
    return all.finish();
  });
}

layout of(const recipe& made, std::span<const layout> olds) {
  if (made.combiner == MPI_COMBINER_STRUCT) return indexed(made, olds, 1);
  const layout& old = olds[0];
  switch (made.combiner) {
    case MPI_COMBINER_CONTIGUOUS: return block_of(old, count_of(made.number_at(0), "count"));
    case MPI_COMBINER_VECTOR: return strided(made, old, old.extent());
    case MPI_COMBINER_HVECTOR: return strided(made, old, 1);
    case MPI_COMBINER_INDEXED: return indexed(made, olds, old.extent());
    case MPI_COMBINER_HINDEXED: return indexed(made, olds, 1);
    case MPI_COMBINER_INDEXED_BLOCK: return indexed_block(made, old, old.extent());
    case MPI_COMBINER_HINDEXED_BLOCK: return indexed_block(made, old, 1);
    case MPI_COMBINER_SUBARRAY: return subarray(made, old);
    case MPI_COMBINER_DARRAY: return darray(made, old);
    case MPI_COMBINER_RESIZED: return old.resized(made.number_at(0), made.number_at(1));
    default: return old; // A duplicate.
  }
}

} // namespace
} // namespace geometry

memory::layout lay_out(const recipe& made, std::span<const memory::layout> olds) {
  return geometry::of(made, olds);
}

} // namespace herald::mpi
