#pragma once

#include "actors/protocols/partitioned/partitioned_transfer.hpp"
#include "actors/protocols/partitioned/ready_set.hpp"

namespace herald::actors {

class partitioned_send final : public partitioned_transfer {
public:
  explicit partitioned_send(description what)
      : partitioned_transfer(std::move(what)), ready_(what_.partitions) {}

  /// Any thread may call it during a round. Returns how many of the partitions were not ready
  /// before, which `core::announce` must then be told.
  std::size_t mark_ready(ready_set::run partitions) { return ready_.mark(partitions); }

private:
  friend class core;

  /// Longer pieces would keep their first partitions from being reported as arrived.
  static constexpr std::size_t max_piece_bytes = std::size_t{1} << 20;

  static constexpr std::uint64_t wants_waking = std::uint64_t{1} << 63;

  /// Returns true if the caller must wake the actor. Otherwise the round may end at once, and the
  /// transfer with it.
  bool announce(std::size_t count) { return news_.fetch_add(count) == wants_waking; }

  void reset() override;
  void greet(std::uint32_t number) override;
  operation* next() override;
  void on_done(operation& done) override;
  void on_wake() override { asleep_ = false; }
  bool round_is_over() const override;

  bool find_work();
  operation* piece_of(std::size_t first, std::size_t count);

  ready_set ready_;

  /// How many partitions have been announced since the actor last looked. When it runs out of work
  /// it leaves `wants_waking` here, so a call costs a message only if the actor is waiting for it.
  std::atomic<std::uint64_t> news_{0};

  bool asleep_ = false;
  std::size_t announced_ = 0;
  std::size_t taken_ =
      0; ///< It may run ahead, since partitions are marked before they are announced.

  /// An empty message is one piece, so that it does not arrive before it is ready.
  bool owes_empty_piece_ = false;
};

} // namespace herald::actors
