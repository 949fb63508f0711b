#pragma once

#include <memory>
#include <optional>

#include "actors/protocols/collective/schedule.hpp"
#include "memory/cpu/processor.hpp"
#include "memory/shared/segment.hpp"

namespace herald::actors {

class core;

/// Memory that all ranks of a communicator on one host map, and where they meet in rounds.
///
/// In each round every rank writes its own slot, and waits until all have. Rounds use two sets of
/// slots in turn: nobody gets two rounds ahead, so a slot stays as it is until its readers have
/// entered the next. A rank that tires of waiting marks the slot that it lacks, and exchanges empty
/// messages with its writer. So it sleeps, hears of failures and is explained like any other
/// waiter.
class shm_exchange {
public:
  /// Each rank reads every slot. Past the first limit that takes longer than a tree of messages,
  /// unless each step of the tree has to wait for a processor. A rank that is late gets a link to
  /// every other, whose rings set the second limit.
  static constexpr int max_uncrowded_ranks = 32;
  static constexpr int max_ranks = 128;

  static constexpr std::size_t note_bytes = 240;

  /// The blocking collective on whose behalf a rank comes. Its plan has been enrolled, and serves
  /// for the messages.
  struct participant {
    core& runtime;
    const char* call;
    schedule& plan;
    schedule::fault fault{}; ///< The first.

    bool went_well() const;

    /// Runs the plan's steps, and then empties it.
    void run_steps();
  };

  /// Collective. All ranks get one, with `staging_bytes` besides the slots, or else none does.
  static std::optional<shm_exchange> share(participant& by, std::size_t staging_bytes);

  /// Posts a note, and waits for all the others. Whatever a rank wrote before is then visible.
  /// `total_bytes` is the size of the whole collective, on which the ranks must agree.
  void exchange_notes(participant& by, const memory::buffer& note, std::size_t total_bytes);

  /// Of the latest round.
  const std::byte* note_of(int rank) const { return slot_of(rank).note.data(); }

  std::byte* staging() const { return memory_.data() + slots_end(size_); }

private:
  /// The round, above a bit for each of the mark's readers that wants a message when the next
  /// comes. The writer exchanges it last (release), and readers load it first (acquire).
  using mark = std::atomic<std::uint64_t>;
  static constexpr int readers_per_mark = 32;

  /// The start of a note shares its cache line with the first mark.
  struct alignas(memory::writer_distance_bytes) slot {
    mark& mark_for(int reader) {
      const auto place = static_cast<std::size_t>(reader) / readers_per_mark;
      return place == 0 ? first_mark : later_marks[place - 1];
    }

    mark first_mark;
    std::uint64_t total_bytes : 56;
    std::uint64_t cuts : 8; ///< The writer's `cut_count`.
    std::array<std::byte, note_bytes> note;
    std::array<mark, max_ranks / readers_per_mark - 1> later_marks;
  };
  static_assert(sizeof(slot) == 384);

  /// The first place holds the word in which ranks agree on whether to use the shm exchange.
  static constexpr std::size_t slots_end(int ranks) {
    return (1 + 2 * static_cast<std::size_t>(ranks)) * sizeof(slot);
  }

  shm_exchange(memory::segment memory, int size, std::shared_ptr<const void> permit)
      : memory_(std::move(memory)), size_(size), permit_(std::move(permit)) {}

  slot& slot_of(int rank) const {
    return reinterpret_cast<slot*>(memory_.data())[1 + 2 * rank + static_cast<int>(round_ % 2)];
  }

  bool is_current(std::uint64_t value) const { return value >> readers_per_mark == round_; }
  [[gnu::noinline]] void sleep_until_posted(participant& by, int rank);

  memory::segment memory_;
  int size_;
  std::uint32_t round_ = 0;
  std::shared_ptr<const void> permit_;
};

} // namespace herald::actors
