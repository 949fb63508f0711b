#include "memory/fork/fork_handlers.hpp"

#include <pthread.h>

#include <atomic>

#include "memory/fork/fork_copy.hpp"
#include "memory/os/descriptor.hpp"
#include "memory/os/fork_lock.hpp"

namespace herald::memory {
namespace {

constinit std::atomic<bool> isolates_children{false};

/// What `isolates_children` was when the fork began. Both mutexes guard it.
constinit bool isolates_this_child = false;

void before_fork() {
  fork_lock::lock(fork_lock::over::memory);
  isolates_this_child = isolates_children;
  if (isolates_this_child) fork_copy::make_all();
  fork_lock::lock(fork_lock::over::descriptors);
}

void after_fork_in_parent() {
  fork_lock::unlock(fork_lock::over::descriptors);
  fork_copy::drop_all();
  fork_lock::unlock(fork_lock::over::memory);
}

void after_fork_in_child() {
  fork_lock::reset_in_child();
  if (!isolates_this_child) return;
  fork_copy::install_all();
  descriptor::close_inherited();
  ++fork_depth;
}

/// Handlers that are registered early run closest to the fork. So the program's own may call Herald
/// before it, and write to Herald's memory after it.
[[gnu::constructor]] void register_fork_handlers() {
  ::pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

} // namespace

void isolate_forked_children() noexcept {
  isolates_children = true;
}

} // namespace herald::memory
