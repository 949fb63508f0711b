#pragma once

// One side of a message that is sent in parts, again and again.
//
// It consists of ordinary messages on the communicator's `partitions` subcontext:
//
//   greeting  Sent once, with the user's tag as its bits. Greetings match in order, which pairs the
//             two sides. It says how the sender's data is divided, and gives the transfer a number.
//   piece     Neighbouring partitions that are ready. Its bits are a set top bit, the transfer's
//             number (31-62) and the first partition (0-30).
//
// Pieces are sent synchronously, and only a few at a time. So a receiver that is late holds little,
// and partitions that become ready meanwhile merge into longer pieces. A round ends at the receiver
// when all its bytes have come, and the next round's pieces cannot overtake.

#include <deque>
#include <memory>
#include <vector>

#include "actors/operations/communicator.hpp"

namespace herald::actors {

/// What the two sides share. The partition actor drives it, and its owner leaves it alone from the
/// start of a round until that round's receipt has settled, but for the calls that say otherwise.
class partitioned_transfer {
public:
  /// `data` is `partitions` equal parts, each of whole elements. `tag` has at most 31 bits.
  struct description {
    communicator comm;
    int rank;
    std::uint64_t tag;
    memory::buffer data;
    std::size_t partitions;
  };

  explicit partitioned_transfer(description what);
  partitioned_transfer(const partitioned_transfer&) = delete;
  partitioned_transfer& operator=(const partitioned_transfer&) = delete;
  virtual ~partitioned_transfer() = default;

  /// The latest round, as if it had been one operation.
  const operation& summary() const { return summary_; }

protected:
  struct greeting {
    std::uint64_t number;
    std::uint64_t partition_bytes;
    std::uint64_t total_bytes;
  };

  static constexpr std::uint64_t partition_mask = (std::uint64_t{1} << 31) - 1;

  /// Enough to keep a link busy while the answers to the first ones travel.
  static constexpr std::size_t window = 16;

  std::uint64_t bits_of_piece(std::size_t first_partition) const {
    return std::uint64_t{1} << 63 | greeting_.number << 31 | first_partition;
  }

  /// Packed bytes of the data. `offset` must be at the start of an element.
  memory::buffer slice(std::size_t offset, std::size_t bytes) const;

  bool has_room() const { return in_flight() < window; }
  std::size_t in_flight() const { return pieces_.size() - spare_.size(); }
  operation& take_piece();
  void give_back(operation& piece) { spare_.push_back(&piece); }

  /// The first failure sticks for the round.
  void note_result(const operation& done);

  const description what_;
  const std::size_t partition_bytes_;
  greeting greeting_{};
  operation hello_; ///< Carries the greeting.
  operation summary_;

private:
  friend class core;
  friend class partition_actor;

  /// Runs on the owner's thread, before each round.
  virtual void reset() = 0;

  // These run under the actor's turn.

  /// Prepares `hello_`. `number` is that of no other transfer of this runtime.
  virtual void greet(std::uint32_t number) = 0;

  /// Returns an operation to start, if any is due. It is called until none is.
  virtual operation* next() = 0;

  virtual void on_done(operation& done) = 0;
  virtual void on_wake() {}
  virtual bool round_is_over() const = 0;

  std::deque<operation> pieces_;
  std::vector<operation*> spare_;
  operation* receipt_ = nullptr;                     ///< Set during a round.
  std::shared_ptr<partitioned_transfer> on_its_way_; ///< Keeps it until the actor has opened it.
};

} // namespace herald::actors
