#pragma once

#include "actors/client/shm_collective/shm_exchange.hpp"
#include "actors/protocols/collective/algorithms.hpp"

namespace herald::actors {

/// One communicator's blocking collectives in which all ranks wait for all, done on shm exchanges
/// and with no messages. They give the same bits as their schedules.
///
/// Each takes a plan that has been begun, and has no steps. It returns true if it has done the
/// collective, and the plan then holds the result. Otherwise the caller builds the plan as usual.
/// All ranks decide alike.
class shm_collectives {
public:
  [[gnu::noinline, gnu::flatten]] bool barrier(core& runtime, const char* call, schedule& plan);
  [[gnu::noinline, gnu::flatten]] bool allreduce(core& runtime, const char* call, schedule& plan,
                                                 const memory::buffer& input,
                                                 const memory::buffer& result);

  // These are for equal parts. An `own` part may be smaller than the room for it.
  [[gnu::noinline, gnu::flatten]] bool allgather(core& runtime, const char* call, schedule& plan,
                                                 const memory::buffer& own,
                                                 const collective::parts& all);
  [[gnu::noinline, gnu::flatten]] bool alltoall(core& runtime, const char* call, schedule& plan,
                                                const collective::parts& outgoing,
                                                const collective::parts& incoming);

  bool has_small_exchange() const { return small_.shared.has_value(); }

private:
  /// An `shm_exchange` costs as much as some dozens of collectives, so it waits for a sign that
  /// more are to come.
  struct on_demand {
    shm_exchange* get(shm_exchange::participant& by, std::size_t staging_bytes);
    [[gnu::noinline]] void share(shm_exchange::participant& by, std::size_t staging_bytes);

    unsigned calls_to_go;
    std::optional<shm_exchange> shared{};
  };

  bool exchange_parts(shm_exchange::participant by, const collective::parts& outgoing, int count,
                      const collective::parts& incoming);
  [[gnu::noinline]] bool allreduce_in_slices(shm_exchange::participant& by,
                                             const memory::buffer& input,
                                             const memory::buffer& result);
  void add_up_slices(shm_exchange::participant& by, const memory::buffer& input,
                     const memory::buffer& result);

  on_demand small_{8};
  on_demand for_parts_{8}; ///< Apart, so that calls whose rooms differ cannot upset the others.
  on_demand large_{3};
  bool on_second_half_ = false; ///< Of the large one's staging area.
};

} // namespace herald::actors
