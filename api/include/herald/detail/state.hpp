#pragma once

// How the templates in Herald's headers reach the library. Programs do not use this directly.

#include <chrono>
#include <coroutine>
#include <new>

#include <herald/codec.hpp>

namespace herald::detail {

struct communicator_state;
struct operation_state;
class queue_state;
class subscription;

using time_point = std::chrono::steady_clock::time_point;

/// The time `delay` from now, which does not overflow.
inline time_point after(time_point::duration delay) {
  const time_point now = time_point::clock::now();
  return delay < time_point::max() - now ? now + delay : time_point::max();
}

/// Something that a queue wakes once, on its thread. It stays in place until then.
struct waiter {
  void (*wake)(waiter& self) = nullptr;
  subscription* link = nullptr; ///< Set from `subscribe` until it is woken.
};

// A null operation is one that is done, and has failed.

HERALD_API void retain(operation_state* work) noexcept;
HERALD_API void release(operation_state* work) noexcept;

/// Releases the owner's reference, after detaching or cancelling an operation that is pending.
HERALD_API void drop(operation_state* work) noexcept;

HERALD_API bool test(operation_state* work);
HERALD_API result<> wait(operation_state* work, time_point deadline);
HERALD_API void cancel(operation_state* work);
HERALD_API void expire(operation_state* work, time_point deadline);

/// For an operation that is done. `buffer` gets the container that was moved into it.
HERALD_API result<status> take_status(operation_state* work,
                                      std::unique_ptr<owned_bytes>* buffer = nullptr);
HERALD_API result<message> take_message(operation_state* work);
HERALD_API bool gives_message(const operation_state* work) noexcept;

/// Wakes `listener` in a poll of the queue, once the operation is done.
HERALD_API void subscribe(queue_state* queue, operation_state* work, waiter& listener);

/// The same for a listener that owns the operation. Returns a new reference if that is pending.
HERALD_API operation_state* call_back(queue_state* queue, operation_state* work, waiter& listener);

/// As `subscribe`, on the runtime's callback thread.
HERALD_API void subscribe_in_background(operation_state* work, waiter& listener);

/// Sees that `listener` is not woken after all. Only for its queue's thread.
HERALD_API void unsubscribe(waiter& listener) noexcept;

/// Calls a function when it is woken, and then deletes itself.
template <class Function>
struct one_shot final : waiter, recycled {
  explicit one_shot(Function given) : waiter{run}, function(std::move(given)) {}

  static void run(waiter& self) {
    const std::unique_ptr<one_shot> owner(static_cast<one_shot*>(&self));
    owner->function();
  }

  Function function;
};

/// The one way into the handles' private parts.
struct access {
  template <class Handle>
  static auto& state(Handle& handle) {
    return handle.state_;
  }

  template <class Handle, class State>
  static Handle make(State state) {
    return Handle(std::move(state));
  }

  static message make_message(const status& about, std::unique_ptr<std::byte[]> data) {
    message made;
    made.source_ = about.source;
    made.tag_ = about.tag;
    made.size_ = about.bytes;
    made.data_ = std::move(data);
    return made;
  }
};

template <class T>
result<T> take_decoded(operation_state* work) {
  result<message> encoded = take_message(work);
  if (!encoded) return encoded.error();
  return decode<T>(std::move(*encoded));
}

template <class T>
result<T> take(operation_state* work) {
  if constexpr (std::is_same_v<T, status>) {
    return take_status(work);
  } else if constexpr (std::is_same_v<T, message>) {
    return take_message(work);
  } else if constexpr (std::is_void_v<T>) {
    const result<status> outcome = take_status(work);
    if (!outcome) return outcome.error();
    return {};
  } else if constexpr (requires { take_as(work, std::type_identity<T>()); }) {
    return take_as(work, std::type_identity<T>());
  } else if constexpr (!std::derived_from<T, status>) {
    return take_decoded<T>(work);
  } else {
    std::unique_ptr<owned_bytes> buffer;
    const result<status> outcome = take_status(work, &buffer);
    if (!outcome) return outcome.error();
    return T{*outcome, std::move(static_cast<owned<decltype(T::buffer)>&>(*buffer).container)};
  }
}

/// Resumes any kind of coroutine in a poll of a queue, once an operation is done.
template <class T = void>
class wakeup : waiter {
public:
  wakeup(queue_state* queue, operation_state* work)
      : waiter{[](waiter& self) { static_cast<wakeup&>(self).suspended_.resume(); }},
        queue_(queue),
        work_(work) {}
  wakeup(const wakeup&) = delete;
  wakeup& operator=(const wakeup&) = delete;
  ~wakeup() { unsubscribe(*this); }

  bool await_ready() const noexcept { return false; }
  void await_suspend(std::coroutine_handle<> coroutine) {
    suspended_ = coroutine;
    subscribe(queue_, work_, *this);
  }
  result<T> await_resume() const { return take<T>(work_); }

private:
  queue_state* queue_;
  operation_state* work_;
  std::coroutine_handle<> suspended_;
};

} // namespace herald::detail
