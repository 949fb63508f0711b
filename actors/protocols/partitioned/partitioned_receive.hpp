#pragma once

#include "actors/protocols/partitioned/partitioned_transfer.hpp"

namespace herald::actors {

/// It claims each piece to learn where that belongs, and then receives it in place. Its partitions
/// need not be the sender's.
class partitioned_receive final : public partitioned_transfer {
public:
  explicit partitioned_receive(description what);

  /// Any thread may ask during a round. The last partitions to come are left to the receipt, so
  /// that a program which has seen them all finds the round over.
  bool has_arrived(std::size_t partition) const {
    return filled_[partition].load(std::memory_order_acquire) == partition_bytes_ &&
           partition_bytes_ != 0;
  }

private:
  void reset() override;
  void greet(std::uint32_t number) override;
  operation* next() override;
  void on_done(operation& done) override;
  bool round_is_over() const override;

  bool expects_more() const;
  std::size_t offset_of(const operation& piece) const;
  void aim_at_buffer(operation& claim) const;
  void count_arrival(std::size_t offset, std::size_t bytes);

  std::vector<std::atomic<std::size_t>> filled_; ///< Each partition's bytes so far.
  bool greeted_ = false;
  bool claiming_ = false;
  operation* claimed_ = nullptr; ///< Ready to be started as a receive.
  std::size_t claimed_bytes_ = 0;
  bool claimed_any_ = false; ///< Even an empty message has a piece.
};

} // namespace herald::actors
