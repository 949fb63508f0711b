#include "memory/os/fork_lock.hpp"

#include <array>
#include <mutex>

namespace herald::memory {
namespace {

/// A child cannot unlock a recursive mutex that its parent has locked, so it moves on to new ones.
using fork_mutexes = std::array<std::recursive_mutex, 2>;
constinit fork_mutexes first_fork_mutexes;
constinit fork_mutexes* current_fork_mutexes = &first_fork_mutexes;

std::recursive_mutex& mutex_over(fork_lock::over what) {
  return (*current_fork_mutexes)[static_cast<std::size_t>(what)];
}

} // namespace

constinit unsigned fork_depth = 0;

fork_lock::fork_lock(over what) : what_(what) {
  lock(what_);
}

fork_lock::~fork_lock() {
  unlock(what_);
}

void fork_lock::lock(over what) {
  mutex_over(what).lock();
}

void fork_lock::unlock(over what) {
  mutex_over(what).unlock();
}

void fork_lock::reset_in_child() {
  current_fork_mutexes = new fork_mutexes;
}

} // namespace herald::memory
