#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "actors/chain.hpp"
#include "memory/descriptor.hpp"

namespace herald::actors {

class schedule;

/// The background schedules whose next step is the user's code. No actor may run that, so it falls
/// to a caller that waits or polls, for whatever reason. Any thread may call this.
class chore_list {
public:
  /// At start-up, names the bell that event loops hear.
  void ring_for_each(const memory::descriptor& bell) { bell_ = &bell; }

  /// Whoever has run actors then looks at the sleepers, who wake if `posted` has changed.
  void post(schedule& plan);
  std::uint64_t posted() const { return posted_; }

  bool has_one_for_this_thread() { return waiting_ != 0 && find(false) != nullptr; }

  /// Returns the oldest that this thread may run, or null.
  schedule* take() { return waiting_ != 0 ? find(true) : nullptr; }

private:
  [[gnu::noinline]] schedule* find(bool and_take);

  std::atomic<unsigned> waiting_{0};
  std::atomic<std::uint64_t> posted_{0};
  std::mutex mutex_;
  chain<schedule> plans_;
  const memory::descriptor* bell_ = nullptr;
};

} // namespace herald::actors
