#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "actors/kernel/actor.hpp"
#include "actors/kernel/chain.hpp"
#include "memory/os/descriptor.hpp"

namespace herald::actors {

/// A call of the user's code that background work has come to, such as a reduction operator.
struct user_step {
  void (*run)(void* subject) noexcept;
  void* subject;

  /// Null if any thread may run it.
  bool (*may_run_here)(const void* context);
  const void* context;

  /// Afterwards, `owner` gets this mail.
  actor* owner;
  actor::mail sequel;

  std::array<chain_link<user_step>, 1> links;
};

/// The steps that wait for a thread. No actor may run the user's code, so each falls to a caller
/// that waits or polls, for whatever reason. Any thread may call this.
class user_steps {
public:
  /// Event loops hear `bell`.
  explicit user_steps(const memory::descriptor& bell) : bell_(bell) {}

  /// Whoever has run actors then looks at the sleepers, who wake if `posted` has changed.
  void post(user_step& step);
  std::uint64_t posted() const { return posted_; }

  bool has_one_for_this_thread() { return waiting_ != 0 && find(false) != nullptr; }

  /// Returns the oldest that this thread may run, or null.
  user_step* take() { return waiting_ != 0 ? find(true) : nullptr; }

private:
  [[gnu::noinline]] user_step* find(bool and_take);

  std::atomic<unsigned> waiting_{0};
  std::atomic<std::uint64_t> posted_{0};
  std::mutex mutex_;
  chain<user_step> steps_;
  const memory::descriptor& bell_;
};

} // namespace herald::actors
