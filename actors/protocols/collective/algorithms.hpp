#pragma once

// Each function adds one rank's steps for a collective operation to a schedule, after any that it
// holds already. docs/internals/collectives.md lists the algorithms.
//
// Their choices rest only on what all ranks see alike: the group, the operator and sizes in bytes,
// but never a layout. Where the communicator joins two groups, data goes from each to the other.

#include <optional>
#include <span>

#include "actors/protocols/collective/schedule.hpp"

namespace herald::actors::collective {

using memory::buffer;

/// A buffer for each rank: equal ones that lie `stride` apart, or any that are `listed`. The list
/// is needed only while the schedule is built.
struct parts {
  buffer first;
  std::ptrdiff_t stride = 0;
  const buffer* listed = nullptr;

  static parts of(std::span<const buffer> each) { return {{}, 0, each.data()}; }

  bool are_equal() const { return listed == nullptr; }

  buffer operator[](int rank) const {
    return are_equal()
               ? buffer{memory::displaced(first.base, rank * stride), first.size, first.shape}
               : listed[rank];
  }

  std::size_t bytes_in(int count) const {
    if (are_equal()) return first.size * static_cast<std::size_t>(count);
    std::size_t sum = 0;
    for (int rank = 0; rank < count; ++rank) sum += listed[rank].size;
    return sum;
  }
};

/// A rank's own input or output, or nothing if that lies in place in the other buffer.
using own_data = std::optional<buffer>;

/// Between two groups a `root` is a rank of the other. The root itself passes the first of these,
/// and the rest of its group the second.
inline constexpr int root_is_here = -1;
inline constexpr int root_is_beside = -2;

void barrier(schedule& plan);
void broadcast(schedule& plan, const buffer& data, int root);

/// `all` matters at the root only. The `v` forms are for parts whose sizes only the root knows.
void gather(schedule& plan, const own_data& mine, const parts& all, int root);
void gatherv(schedule& plan, const own_data& mine, const parts& all, int root);
void scatter(schedule& plan, const parts& all, const own_data& mine, int root);
void scatterv(schedule& plan, const parts& all, const own_data& mine, int root);

void allgather(schedule& plan, const own_data& mine, const parts& all);
void alltoall(schedule& plan, const std::optional<parts>& outgoing, const parts& incoming);

/// A rank's edges in a graph. A negative rank stands for no neighbour, but has a part.
struct neighbourhood {
  std::span<const int> sources;
  std::span<const int> destinations;

  /// They come in pairs of opposite directions, and what leaves by one arrives by the other.
  bool is_grid;
};

void exchange(schedule& plan, const neighbourhood& around, const parts& outgoing,
              const parts& incoming);

// The reductions keep rank order for an operator that is not commutative. They give the same bits
// on every rank and in every run.

/// `result` matters at the root only.
void reduce(schedule& plan, const own_data& input, const buffer& result, int root);
[[gnu::noinline]] void allreduce(schedule& plan, const own_data& input, const buffer& result);

/// `input` is one array, cut into a part for each rank of this one's group. `result` may be its
/// start.
void reduce_scatter(schedule& plan, const parts& input, const buffer& result);

/// Within one group only. The exclusive form leaves rank 0's `result` alone.
void scan(schedule& plan, const own_data& input, const buffer& result);
void exclusive_scan(schedule& plan, const own_data& input, const buffer& result);

} // namespace herald::actors::collective
