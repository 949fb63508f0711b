#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <herald/result.hpp>

namespace herald {

namespace detail {
struct operation_state;
} // namespace detail

/// Describes a message that was sent, received or probed.
struct status {
  int source = 0; ///< The sender's rank.
  std::uint64_t tag = 0;
  std::size_t bytes = 0;

  /// How many whole elements of `T` the message holds.
  template <class T>
  std::size_t count() const {
    return bytes / sizeof(T);
  }
};

/// A send, a receive or a probe that is under way. It goes on in the background.
///
/// It borrows its buffer until it is done. Destroying it earlier cancels it, and waits until no
/// peer can touch that memory. One thread at a time may wait for it; any thread may cancel it.
class HERALD_API [[nodiscard]] operation {
public:
  using clock = std::chrono::steady_clock;

  /// An empty operation. It is done, and waiting for it gives `errc::invalid_argument`.
  operation() = default;
  operation(operation&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  operation& operator=(operation other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~operation();

  /// Makes a step of progress if need be, and says whether `wait` would return at once.
  bool done();

  /// Blocks until the operation is done. Later calls give the same result.
  result<status> wait() { return wait_until(clock::time_point::max()); }

  /// As `wait`, but gives `errc::timed_out` at the deadline. The operation then goes on.
  result<status> wait_until(clock::time_point deadline);

  result<status> wait_for(clock::duration timeout) {
    const clock::time_point now = clock::now();
    return wait_until(timeout < clock::time_point::max() - now ? now + timeout
                                                               : clock::time_point::max());
  }

  /// Asks for the operation to end early, and does not block. Either `wait` then gives
  /// `errc::cancelled` and no message has changed hands, or the operation completes as usual.
  void cancel();

private:
  friend class communicator;

  explicit operation(detail::operation_state* state) : state_(state) {}

  detail::operation_state* state_ = nullptr;
};

} // namespace herald
