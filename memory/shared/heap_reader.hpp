#pragma once

#include <map>
#include <span>

#include "memory/shared/peer_heap.hpp"

namespace herald::memory {

/// Copies from one other process's shared heap with plain loads. It maps the heap in wide views and
/// keeps the latest few, which hold no memory of their own.
class heap_reader {
public:
  explicit heap_reader(peer_heap heap) : heap_(std::move(heap)) {}

  /// Reads a part of a message of `whole_bytes`. Returns false if the system will not let this
  /// process map those bytes.
  bool read(std::uint64_t token, std::span<std::byte> into, std::size_t whole_bytes);

private:
  const mapping& view_at(std::uint64_t offset);

  peer_heap heap_;
  std::map<std::uint64_t, mapping> views_;
};

} // namespace herald::memory
