#pragma once

// A call as its handler sees it.

#include <functional>
#include <optional>
#include <string_view>

#include <herald/operation.hpp>

namespace herald {

class call_context;

template <class Reply>
class responder_of;

namespace detail {

class invocation;

// Only the first answer to a call counts.
HERALD_API void answer(invocation& call, payload&& reply);
HERALD_API void answer(invocation& call, const error& failure);
HERALD_API void answer_with_current_exception(invocation& call);
HERALD_API void refuse(invocation& call);

HERALD_API std::shared_ptr<invocation> share(invocation& call);

/// For a call that is about to be given to an executor.
HERALD_API std::shared_ptr<invocation> share_queued(invocation& call);

/// The call fails if the last copy of this goes before it has been answered.
HERALD_API std::shared_ptr<invocation> share_answering(invocation& call);

template <class Reply, class Value>
void answer_with(invocation& call, Value&& value) {
  if constexpr (std::is_same_v<std::remove_cvref_t<Value>, error>) {
    answer(call, value);
  } else if constexpr (requires { value.error(), value == errc::cancelled; }) {
    if (!value) return answer(call, value.error());
    if constexpr (std::is_void_v<decltype(value.value())>) {
      static_assert(std::is_void_v<Reply> || std::is_same_v<Reply, message>,
                    "herald: this method's handler must give a reply");
      answer(call, payload());
    } else if constexpr (std::is_lvalue_reference_v<Value>) {
      answer_with<Reply>(call, *value);
    } else {
      answer_with<Reply>(call, std::move(*value));
    }
  } else {
    static_assert(!std::is_void_v<Reply>, "herald: this method has no reply");
    with_encoded<std::conditional_t<std::is_void_v<Reply>, message, Reply>>(
        std::forward<Value>(value), [&](payload&& bytes) { answer(call, std::move(bytes)); });
  }
}

template <class Reply>
void answer_with(invocation& call) {
  answer_with<Reply>(call, result<>());
}

} // namespace detail

/// What a handler can know of its call, and do with it. Copies share it, and any thread may use it.
class HERALD_API call_context {
public:
  using clock = std::chrono::steady_clock;

  /// The handler's name.
  std::string_view name() const noexcept;

  /// The caller's rank.
  int source() const noexcept;

  /// The name in a client's certificate, which has been verified. With a key it is empty.
  std::string_view peer_name() const noexcept;

  /// Where a client has connected from. It is empty for any other caller.
  std::string_view peer_address() const noexcept;

  /// The first value that the caller has sent under this key.
  std::optional<std::string_view> metadata(std::string_view key) const;

  /// The greatest `time_point` if there is none.
  clock::time_point deadline() const noexcept;

  /// True once nobody waits for the reply: the deadline has passed, the caller has given up or
  /// gone, or the server has ended. It makes a step of progress, so a busy handler may poll it.
  bool cancelled() const;

  /// Succeeds at that moment. It gives `errc::cancelled` if the call is answered first.
  operation<void> async_cancelled() const;

  /// Has `callback` see the answer before it goes, on the thread that gives it.
  void on_finish(std::function<void(const result<>&)> callback) const;

  // For a call that was opened as a stream. These work as those of `stream` do.

  template <class Item = message>
  operation<Item> async_read() const {
    return detail::access::make<operation<Item>>(start_read());
  }

  template <class Item>
  operation<void> async_write(Item&& item) const {
    return detail::with_encoded<message>(std::forward<Item>(item), [&](detail::payload&& bytes) {
      return start_write(std::move(bytes));
    });
  }

  // For a call that has come with a `call_region`.

  /// It is 0 if there is none.
  std::size_t region_size() const noexcept;

  operation<message> async_pull(std::size_t offset, std::size_t bytes) const;

  /// Succeeds once the data is in place. It is copied, unless it is an `owned_buffer`.
  template <readable_buffer Range>
  operation<void> async_push(std::size_t offset, Range&& data) const {
    return start_push(offset, detail::payload(std::forward<Range>(data)));
  }

private:
  friend detail::access;

  explicit call_context(std::shared_ptr<detail::invocation> state) : state_(std::move(state)) {}

  detail::operation_state* start_read() const;
  operation<void> start_write(detail::payload&& item) const;
  operation<void> start_push(std::size_t offset, detail::payload&& data) const;

  std::shared_ptr<detail::invocation> state_;
};

/// Answers a call later, from any thread. Copies share it, and only the first answer counts. The
/// call fails if the last copy is destroyed before that.
template <class Reply>
class responder_of {
public:
  /// An empty one, which may only be assigned to or destroyed.
  responder_of() = default;

  call_context context() const {
    return detail::access::make<call_context>(detail::share(*state_));
  }

  /// Takes nothing, a reply, an `error`, or a `result` of a reply.
  template <class... Value>
  void operator()(Value&&... value) const {
    detail::answer_with<Reply>(*state_, std::forward<Value>(value)...);
  }

  /// Says that the call has had no effect. The caller gets `errc::unavailable`, and a channel that
  /// reconnects makes the call again.
  void refuse() const { detail::refuse(*state_); }

  /// In a `catch` block: does what is done when a handler throws.
  void fail_with_current_exception() const { detail::answer_with_current_exception(*state_); }

private:
  friend detail::access;

  explicit responder_of(std::shared_ptr<detail::invocation> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::invocation> state_;
};

/// That of a handler which is not typed. Its reply is any buffer.
using responder = responder_of<message>;

} // namespace herald
