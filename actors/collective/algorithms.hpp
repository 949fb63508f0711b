#pragma once

// Each function adds one rank's steps for a collective operation to a schedule.

#include <optional>

#include "actors/collective/schedule.hpp"

namespace herald::actors::collective {

using memory::buffer;

/// An array with one equal part for each rank.
struct parts {
  buffer first;
  std::ptrdiff_t stride;

  buffer operator[](int rank) const {
    return {first.base + rank * stride, first.size, first.shape};
  }
};

/// A rank's own input or output, or nothing if that lies in place in the other buffer.
using own_data = std::optional<buffer>;

void barrier(schedule& plan);
void broadcast(schedule& plan, const buffer& data, int root);

/// `all` matters at the root only.
void gather(schedule& plan, const own_data& mine, const parts& all, int root);
void scatter(schedule& plan, const parts& all, const own_data& mine, int root);

void allgather(schedule& plan, const own_data& mine, const parts& all);
void alltoall(schedule& plan, const std::optional<parts>& outgoing, const parts& incoming);

/// The reductions keep rank order for an operator that is not commutative. They give the same bits
/// on every rank and in every run. `result` matters at the root only.
void reduce(schedule& plan, const own_data& input, const buffer& result, int root);
void allreduce(schedule& plan, const own_data& input, const buffer& result);

} // namespace herald::actors::collective
