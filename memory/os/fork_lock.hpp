#pragma once

// What the owners of descriptors and mappings need to stay consistent across a `fork`.

namespace herald::memory {

/// How many forks lie between the original process and this one, counting those that came after
/// `isolate_forked_children`. Only a child's fork handler writes it, while the child has one
/// thread.
extern unsigned fork_depth;

/// Makes other threads' forks wait while it lives, so that no child sees a change half done. It is
/// a recursive mutex too. A thread that needs both kinds takes the one for memory first.
class fork_lock {
public:
  enum class over : bool {
    memory,     ///< May be held for long, so never under a turn.
    descriptors ///< Covers only calls that do not block.
  };

  explicit fork_lock(over what);
  fork_lock(const fork_lock&) = delete;
  fork_lock& operator=(const fork_lock&) = delete;
  ~fork_lock();

  // For the fork handlers, whose locking begins in one call and ends in another.
  static void lock(over what);
  static void unlock(over what);
  static void reset_in_child();

private:
  over what_;
};

} // namespace herald::memory
