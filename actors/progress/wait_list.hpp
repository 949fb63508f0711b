#pragma once

#include <unistd.h>

#include <mutex>

#include "actors/kernel/chain.hpp"
#include "actors/kernel/clock.hpp"
#include "actors/operations/purpose.hpp"
#include "actors/operations/wait_snapshot.hpp"
#include "memory/counters/counter_page.hpp"

namespace herald::actors {

/// The callers whose waits have lasted, with their purposes. Any thread may call it.
class wait_list {
public:
  /// A caller's place in the list, for as long as it lives.
  struct entry {
    /// `how` has the traits of a `waiter_entry`.
    entry(wait_list& all, const purpose& reason, time_point start, std::uint64_t how)
        : list(all), why(reason), since(start), traits(how) {
      const std::scoped_lock lock(list.mutex_);
      list.entries_.push_back(*this);
      if (!is_poll()) list.blocked_.add();
    }
    entry(const entry&) = delete;
    entry& operator=(const entry&) = delete;
    ~entry() {
      const std::scoped_lock lock(list.mutex_);
      list.entries_.erase(*this);
      if (!is_poll()) list.blocked_.subtract();
    }

    bool is_poll() const { return (traits & waiter_entry::polling) != 0; }

    wait_list& list;
    const purpose& why;
    const time_point since;
    const std::uint64_t traits;
    const pid_t thread = ::gettid();
    std::atomic<bool> is_shown{false};
    std::array<chain_link<entry>, 1> links;
  };

  explicit wait_list(memory::counter_page& page)
      : blocked_(page.add({"blocked_threads",
                           "Threads that sleep in a call, or have spun in one for long.",
                           memory::metric_kind::level})) {}

  bool has_blocked() const { return blocked_.get() != 0; }

  /// The `activity` of the latest wait snapshot.
  std::atomic<std::uint64_t> shown_activity{0};

  /// Gives `visit` the first entry. No caller leaves meanwhile, so what they wait for stays put.
  template <class Visitor>
  void hold_still(Visitor visit) {
    const std::scoped_lock lock(mutex_);
    visit(entries_.front());
  }

private:
  std::mutex mutex_;
  chain<entry> entries_;
  memory::counter blocked_;
};

} // namespace herald::actors
