#pragma once

#include <vector>

#include "actors/operations/communicator.hpp"
#include "memory/shared/shared_heap.hpp"

namespace herald::mpi::windows {

/// The memory of a shared window: one block in the first rank's heap, which all have mapped.
class shared_block {
public:
  /// Collective over `core_comm`, and fails everywhere if it fails anywhere. Parts follow each
  /// other with no gap, unless all ranks want them `apart`; then each starts on a page.
  shared_block(const actors::communicator& core_comm, std::size_t bytes, bool apart);

  std::byte* part(int rank) const {
    const std::optional<std::size_t> start = starts_[static_cast<unsigned>(rank)];
    return start ? pages_->data() + *start : nullptr;
  }

private:
  std::vector<std::optional<std::size_t>> starts_; ///< An empty part that lies apart has none.
  std::optional<memory::shared_heap::span> pages_;
};

} // namespace herald::mpi::windows
