#pragma once

#include <span>

#include "memory/shared_heap.hpp"

namespace herald::memory {

/// Copies from one other process's shared heap with plain loads. It maps the heap in wide views and
/// keeps the latest few, which hold no memory of their own.
class heap_reader {
public:
  /// Reads a part of a message of `whole_bytes`. Returns false if the system will not let this
  /// process map those bytes.
  bool read(pid_t owner, std::uint64_t token, std::span<std::byte> into, std::size_t whole_bytes);

private:
  bool open(pid_t owner, int number, std::uint64_t end);
  const mapping& view_at(std::uint64_t offset);

  descriptor file_;
  std::uint64_t file_bytes_ = 0; ///< When last looked at. It never shrinks.
  std::map<std::uint64_t, mapping> views_;
};

} // namespace herald::memory
