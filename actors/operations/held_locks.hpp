#pragma once

#include <memory>

#include "memory/counters/counter_page.hpp"

namespace herald::actors {

/// One of a region's fair locks, and the way in which it is held or wanted.
struct lock_claim {
  /// Never 0.
  std::uint64_t encode() const {
    return (std::uint64_t{peer} + 1) << 32 | std::uint64_t{index} << 1 | (is_shared ? 1 : 0);
  }

  static lock_claim decode(std::uint64_t word) {
    return {static_cast<std::uint32_t>((word >> 32) - 1), static_cast<std::uint32_t>(word) >> 1,
            (word & 1) != 0};
  }

  std::uint32_t peer; ///< Whose part it belongs to, as a rank of the job.
  std::uint32_t index;
  bool is_shared;
};

/// Shows `herald why` which of a region's locks this rank holds, even while it computes. A lock
/// that is shown is held. One may be missing, since its cell also serves others.
/// Any thread may call it.
class held_locks {
public:
  static constexpr memory::metric table{"held_locks", "", memory::metric_kind::table, 64};

  void open(memory::counter_page& page, std::uint64_t context) {
    memory::row_shape shape = page.add_shape("communicator", {&table, 1});
    shape.max_rows = 1024;
    row_ = page.add_row(shape, std::to_string(context));
  }

  /// After it has been taken, and before it is given back.
  void add(const lock_claim& held) const { cell_for(held).set(held.encode()); }
  void remove(const lock_claim& held) const {
    if (const memory::counter cell = cell_for(held); cell.get() == held.encode()) cell.set(0);
  }

private:
  memory::counter cell_for(const lock_claim& held) const {
    return (*row_)[(held.peer + 17 * held.index) % table.cells];
  }

  std::unique_ptr<memory::counter_row> row_;
};

} // namespace herald::actors
