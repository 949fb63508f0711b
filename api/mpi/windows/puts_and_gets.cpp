#include "api/mpi/windows/accesses.hpp"

namespace herald::mpi {
namespace windows {
namespace {

/// Where a small access can be done on the spot. One with a request is not worth that.
template <class Launch>
actors::region::mapped_bytes map_directly(const window& subject, verb what, int rank,
                                          const actors::area& where, const typed_data& origin) {
  if (!std::is_same_v<Launch, until_epoch_ends> || !origin.view.contiguous()) return {};
  return subject.memory.map_directly(what, rank, where);
}

template <class Launch>
void put(const typed_data& origin, const target_arguments& target, MPI_Win win, Launch launch) {
  window& subject = window_of(win);
  checked_target to(subject, target);
  if (!to.exists) return;
  require_room(origin.view.size, "origin", to.where.size, "target");
  to.where.size = origin.view.size;
  if (const auto there = map_directly<Launch>(subject, verb::put, target.rank, to.where, origin))
    return memory::copy_bytes(there.data, origin.view.base, to.where.size);
  launch(subject, {.what = verb::put,
                   .rank = target.rank,
                   .where = to.where,
                   .source = origin.view.simplified()});
}

template <class Launch>
void get(const typed_data& origin, const target_arguments& target, MPI_Win win, Launch launch) {
  window& subject = window_of(win);
  const checked_target from(subject, target);
  if (!from.exists) return;
  require_room(from.where.size, "target", origin.view.size, "origin");
  if (const auto there = map_directly<Launch>(subject, verb::get, target.rank, from.where, origin))
    return memory::copy_bytes(origin.view.base, there.data, from.where.size);
  launch(subject, {.what = verb::get,
                   .rank = target.rank,
                   .where = from.where,
                   .result = start_of(origin, from.where.size)});
}

} // namespace
} // namespace windows

using windows::origin_data;

[[gnu::flatten]] void Put(const void* origin_addr, MPI_Count origin_count,
                          MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp,
                          MPI_Count target_count, MPI_Datatype target_datatype, MPI_Win win) {
  windows::put(data_of(origin_addr, origin_count, origin_datatype, origin_data),
               {target_rank, target_disp, target_count, target_datatype}, win,
               windows::until_epoch_ends());
}

void Rput(const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
          int target_rank, MPI_Aint target_disp, MPI_Count target_count,
          MPI_Datatype target_datatype, MPI_Win win, MPI_Request* request) {
  windows::with_request(request, [&](auto launch) {
    windows::put(data_of(origin_addr, origin_count, origin_datatype, origin_data),
                 {target_rank, target_disp, target_count, target_datatype}, win, launch);
  });
}

[[gnu::flatten]] void Get(void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                          int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                          MPI_Datatype target_datatype, MPI_Win win) {
  windows::get(data_of(origin_addr, origin_count, origin_datatype, origin_data),
               {target_rank, target_disp, target_count, target_datatype}, win,
               windows::until_epoch_ends());
}

void Rget(void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, int target_rank,
          MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Win win,
          MPI_Request* request) {
  windows::with_request(request, [&](auto launch) {
    windows::get(data_of(origin_addr, origin_count, origin_datatype, origin_data),
                 {target_rank, target_disp, target_count, target_datatype}, win, launch);
  });
}

} // namespace herald::mpi
