#pragma once

#include <memory>
#include <optional>

#include "actors/client/shm_collective/combining_tree.hpp"
#include "actors/metrics/mapped_traffic.hpp"
#include "actors/protocols/collective/schedule.hpp"
#include "memory/shared/segment.hpp"

namespace herald::actors {

class core;

/// Memory that all ranks of a communicator on one host map, and where they meet in rounds.
///
/// In each round every rank posts a note in a `combining_tree`, and waits until all have. One that
/// tires of waiting marks what it lacks, and exchanges empty messages with the rank that owes it.
/// So it sleeps, hears of failures and is explained like any other waiter. The first 8 ranks wait
/// for those that are late. Each of the others waits for one lower rank to finish the round, so
/// that no rank has to wake more than 16.
///
/// A rank that leaves a round early could write over what others are reading. So after an error it
/// posts only that error, in every later round.
class shm_exchange {
public:
  /// The most that `mpiexec` starts on a host.
  static constexpr int max_ranks = 4096;

  /// The blocking collective on whose behalf a rank comes. Its plan has been enrolled, and serves
  /// for the messages.
  struct participant {
    core& runtime;
    const char* call;
    schedule& plan;
    schedule::fault fault{}; ///< The first.

    bool went_well() const;
    bool has_met_mismatch() const { return is_mismatch(fault.result); }

    /// Runs the plan's steps, and then empties it.
    [[gnu::noinline]] void run_steps();
  };

  /// Collective. All ranks get one, with `staging_bytes` besides the tree, or else none does.
  static std::optional<shm_exchange> share(participant& by, std::size_t staging_bytes);

  /// Counts a collective's data as sent to the next rank, where a ring would take it. A barrier and
  /// a reduction of single notes count themselves.
  void count(std::size_t bytes) const { traffic_->count_sent(bytes); }

  /// Posts a note, and waits for all the others. Whatever a rank wrote before is then visible, and
  /// `sum`, unless it is null, has the notes' reduction. That fails unless all ranks' plans have
  /// one signature.
  void exchange_notes(participant& by, const memory::buffer& note, std::byte* sum);

  /// A rank's note of the latest round. It stays until this rank enters the next.
  const std::byte* note_of(int rank) const { return combining_tree::note_of(at(), rank, round_); }

  bool is_sound() const { return lasting_fault_.result == outcome::success; }
  std::byte* staging() const { return memory_.data() + staging_offset(tree_, size_); }

private:
  /// Below its round are an `outcome`, and a bit for each waiter that wants a message when the next
  /// round comes. Its writer exchanges it.
  using mark = combining_tree::mark;
  static constexpr int waiters_per_mark = 8;

  struct mapped {
    std::byte* operator()(std::size_t offset, std::size_t /*bytes*/) const { return base + offset; }

    std::byte* base;
  };

  /// After the tree come two marks for each rank that others wait for, to say that it has finished.
  static std::size_t staging_offset(const combining_tree& tree, int size) {
    return tree.bytes() +
           static_cast<std::size_t>((size - 1) / waiters_per_mark) * memory::writer_distance_bytes;
  }

  shm_exchange(memory::segment memory, combining_tree tree, int size,
               std::shared_ptr<const void> permit, mapped_traffic::counts& traffic)
      : memory_(std::move(memory)),
        tree_(std::move(tree)),
        size_(size),
        permit_(std::move(permit)),
        traffic_(&traffic) {}

  mapped at() const { return {memory_.data()}; }
  mark& posted_by(int rank) const { return combining_tree::slot_of(at(), rank, round_).posted; }
  mark& finished_by(int rank) const;
  bool is_reached(std::uint64_t value) const {
    return static_cast<std::int32_t>(static_cast<std::uint32_t>(value >> 32) - round_) >= 0;
  }

  void post(participant& by, mark& own, int first_waiter) const;
  [[gnu::noinline]] static void wake(participant& by, std::uint8_t waiters, int first_waiter);
  bool await_all(participant& by, std::uint64_t call);
  [[gnu::noinline]] void report_mismatch(participant& by, std::uint64_t call) const;
  [[gnu::noinline]] void sleep(participant& by);
  void sleep_until_posted(participant& by, mark& awaited, int writer) const;

  memory::segment memory_;
  combining_tree tree_;
  int size_;
  std::uint32_t round_ = 0;
  schedule::fault lasting_fault_;
  std::shared_ptr<const void> permit_;
  mapped_traffic::counts* traffic_;
};

} // namespace herald::actors
