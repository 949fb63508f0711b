#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>

#include "memory/os/descriptor.hpp"
#include "memory/os/mapping.hpp"

namespace herald::memory {

/// Mapped memory with no name in any file system, shared by passing its descriptor.
///
/// Its size is sealed, so no process can shrink it under another. Pages cost nothing until they
/// are reserved, and a reserved page never raises SIGBUS.
class segment {
public:
  enum class access { read, read_write };

  /// Makes a zeroed segment and reserves its first `reserved_bytes`. `label` shows in /proc.
  static segment create(const char* label, std::size_t bytes, std::size_t reserved_bytes);

  /// Maps a segment that another process made. Throws unless it is sealed against shrinking.
  static segment attach(const descriptor& file, access mode);

  /// The same for writing, but gives nothing if that fails or the size is none of these.
  static std::optional<segment> try_attaching(const descriptor& file,
                                              std::initializer_list<std::size_t> sizes);

  /// Backs a page-aligned range with memory. Returns false if the system has none to give.
  bool reserve(std::size_t offset, std::size_t bytes) const;

  /// Maps a reserved range in one call, which is far cheaper than a fault per page.
  void populate(std::size_t offset, std::size_t bytes) const;

  std::byte* data() const { return mapping_.data(); }
  std::size_t size() const { return mapping_.size(); }

  /// The descriptor of a segment made here. An attached segment keeps none.
  const descriptor& file() const { return file_; }

  /// Nothing more can be reserved after this.
  descriptor take_file() { return std::move(file_); }

private:
  segment(const descriptor& file, std::size_t bytes, access mode);

  mapping mapping_;
  descriptor file_;
};

} // namespace herald::memory
