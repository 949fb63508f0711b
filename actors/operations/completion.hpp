#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <thread>

#include "actors/kernel/chain.hpp"
#include "memory/os/wakeups.hpp"

namespace herald::actors {

class inbox;
struct operation;

/// Something to do on a queue's thread, with no turn held: at once, or when an operation has
/// settled. It belongs to its queue from when it is added until `run`.
class completion {
public:
  completion() = default;
  completion(const completion&) = delete;
  completion& operator=(const completion&) = delete;

  /// Is called once, and must dispose of the object.
  virtual void run() = 0;

  /// False if nobody waits for it any more. It has then been recalled from its operation.
  virtual bool wanted() const { return true; }

  /// Another operation to wait for before it runs, if there is one.
  virtual operation* next_subject() const { return nullptr; }

  /// Hands it to its queue's thread, from any thread.
  void deliver();

  /// The same for `first` and those that follow it.
  static void deliver_all(completion* first) {
    while (first != nullptr) std::exchange(first, first->next)->deliver();
  }

  /// Takes `item` out of a list, and returns it if it was there.
  static completion* unlink(completion*& list, const completion* item) {
    completion** place = &list;
    while (*place != nullptr && *place != item) place = &(*place)->next;
    completion* const found = *place;
    if (found != nullptr) *place = std::exchange(found->next, nullptr);
    return found;
  }

  completion* next = nullptr; ///< Among an operation's listeners, in the inbox, or in a batch.

  std::array<chain_link<completion>, 1> links{}; ///< Among those that wait for operations.

protected:
  virtual ~completion() = default;

private:
  friend class completion_list;
  friend inbox;

  inbox* home_ = nullptr;
  operation* subject_ = nullptr; ///< Set while it waits for one.
};

/// Where completions go: a lock-free stack, from which one thread takes them all at once.
///
/// The lowest bit of the top says that the taker will look again without being told. Whoever sets
/// that bit by pushing rings the bell, so a burst costs one ring and none is lost.
class inbox {
public:
  /// With no bell, nobody is told.
  explicit inbox(memory::descriptor bell) : bell_(std::move(bell)) {}
  inbox(const inbox&) = delete;
  inbox& operator=(const inbox&) = delete;

  /// The taker can run a completion, and end the queue, before its pusher has rung.
  ~inbox() {
    while (ringers_ != 0) std::this_thread::yield();
  }

  const memory::descriptor& bell() const { return bell_; }
  bool empty() const { return top_.load() <= attended; }

  void push(completion& item) {
    std::uintptr_t top = top_.load(std::memory_order_relaxed);
    bool counted = false;
    do {
      if ((top & attended) == 0 && !std::exchange(counted, true)) ++ringers_;
      item.next = reinterpret_cast<completion*>(top & ~attended);
    } while (!top_.compare_exchange_weak(top, reinterpret_cast<std::uintptr_t>(&item) | attended));
    if ((top & attended) == 0) ring();
    if (counted) --ringers_;
  }

  /// Returns the oldest completion, which leads to the others.
  completion* take_all() {
    completion* oldest = nullptr;
    auto* item = reinterpret_cast<completion*>(top_.exchange(attended) & ~attended);
    while (item != nullptr) oldest = std::exchange(item, std::exchange(item->next, oldest));
    return oldest;
  }

  /// Spares pushers the ring. Returns true if none of them has rung since `leave`.
  bool attend() { return (top_.fetch_or(attended) & attended) == 0; }

  /// Has the next pusher ring. Returns false, and changes nothing, if there are completions.
  bool leave() {
    std::uintptr_t top = attended;
    return top_.compare_exchange_strong(top, 0) || top == 0;
  }

  [[gnu::noinline]] void ring() const {
    if (bell_) memory::ring(bell_);
  }

private:
  static constexpr std::uintptr_t attended = 1;

  std::atomic<std::uintptr_t> top_{0};
  std::atomic<unsigned> ringers_{0};
  memory::descriptor bell_;
};

inline void completion::deliver() {
  home_->push(*this);
}

} // namespace herald::actors
