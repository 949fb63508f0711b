#pragma once

// The memory that a rail registers once, and that all its peers share.

#include <span>
#include <vector>

#include "memory/os/mapping.hpp"
#include "transport/verbs/library.hpp"

namespace herald::transport::verbs {

/// How many buffers there are, and how large. A low `memlock` limit makes do with less.
struct buffer_plan {
  unsigned receives() const { return 4 * share; }
  unsigned sends() const { return 2 * share; }
  unsigned copies() const { return share; } ///< These serve datagrams too.
  std::size_t total_bytes() const { return (receives() + sends() + copies()) * bytes_each; }

  /// Halves the total, unless it is the least already.
  bool shrink();

  unsigned share = 64;
  std::size_t bytes_each = 8 << 10;
};

class slab {
public:
  /// Takes the largest plan within `allowance_bytes` that can be pinned, or else the smallest.
  /// Throws `std::system_error` if not even that can.
  slab(ibv_pd* domain, std::size_t allowance_bytes);

  const buffer_plan& plan() const { return plan_; }
  std::uint32_t key() const { return region_->lkey; }

  /// Hands out the next `count` buffers for good.
  std::vector<std::byte*> carve(unsigned count);

private:
  buffer_plan plan_;
  memory::mapping pages_;
  owned<ibv_mr> region_;
  std::size_t carved_ = 0;
};

/// Buffers that an adapter has for as long as one work request takes.
class buffer_pool {
public:
  explicit buffer_pool(std::vector<std::byte*> buffers)
      : free_(std::move(buffers)), size_(free_.size()) {}

  std::size_t size() const { return size_; }
  bool is_empty() const { return free_.empty(); }
  bool is_scarce() const { return free_.size() <= size_ / 4; }
  bool is_low() const { return free_.size() < size_ / 2; }

  std::byte* take() {
    std::byte* buffer = free_.back();
    free_.pop_back();
    return buffer;
  }

  void give_back(std::byte* buffer) { free_.push_back(buffer); }

private:
  std::vector<std::byte*> free_;
  std::size_t size_;
};

} // namespace herald::transport::verbs
