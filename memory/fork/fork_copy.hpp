#pragma once

#include <set>
#include <span>

#include "memory/os/mapping.hpp"

namespace herald::memory {

/// Has a forked child get private memory in place of some shared pages, for as long as it lives.
///
/// A private mapping of the same file would show the child its parent's later writes and frees. So
/// the parent copies the pages that have been touched just before the fork, and the child moves the
/// copy into place. If the host has no memory for a copy, the child gets that private mapping after
/// all, or where this process lacks the file may only read the pages.
class fork_copy {
public:
  /// For pages that lie at `offset` in `file`, which must outlast this.
  fork_copy(const mapping& pages, const descriptor& file, std::uint64_t offset);

  /// For pages of another process. The child gets zeros, unless `keep_content` has been called.
  explicit fork_copy(const mapping& pages);

  fork_copy(const fork_copy&) = delete;
  fork_copy& operator=(const fork_copy&) = delete;
  ~fork_copy();

  void keep_content();

  // For the fork handlers: before the fork, then in the parent, and in the child.
  static void make_all() noexcept;
  static void drop_all() noexcept;
  static void install_all() noexcept;

private:
  class allowance;
  struct extent;
  struct in_file_order {
    bool operator()(const fork_copy* one, const fork_copy* other) const;
  };
  using list = std::set<fork_copy*, in_file_order>;

  /// The fork lock guards it.
  static list& all();

  mapping make(allowance& memory, extent& latest) const;
  bool read_file(const mapping& copy, allowance& memory, extent& latest) const;
  bool read_pages(const mapping& copy, allowance& memory) const;

  std::span<std::byte> pages_;
  const descriptor* file_ = nullptr;
  std::uint64_t offset_ = 0;
  bool keeps_content_ = false;
  mapping copy_; ///< Only during a fork.
};

} // namespace herald::memory
