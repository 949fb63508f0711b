#pragma once

#include <optional>

#include "memory/os/mapping.hpp"

namespace herald::memory {

/// Another process's shared heap, of which any part can be mapped without that process's help.
///
/// It holds no descriptor, since there is one for each peer. It keeps the file's first page mapped
/// instead, and `mremap` makes further mappings from that. Any thread may call it.
class peer_heap {
public:
  /// Gives nothing unless `file` is sealed against shrinking, and can be mapped for writing.
  static std::optional<peer_heap> of(const descriptor& file);

  /// What the owner's `heap_place`s call it.
  std::uint64_t id() const { return id_; }

  bool holds(std::uint64_t offset, std::size_t bytes) const {
    return offset <= bytes_ && bytes <= bytes_ - offset;
  }

  /// `offset` is a multiple of the page size. The result is empty if the system refuses.
  mapping map(std::uint64_t offset, std::size_t bytes, int protection) const;

private:
  peer_heap(mapping first_page, std::uint64_t id, std::uint64_t bytes)
      : first_page_(std::move(first_page)), id_(id), bytes_(bytes) {}

  mapping first_page_;
  std::uint64_t id_;
  std::uint64_t bytes_;
};

} // namespace herald::memory
