#pragma once

// Calls as their maker sees them.

#include <vector>

#include <herald/call.hpp>
#include <herald/communicator.hpp>

namespace herald {
namespace detail {
struct channel_state;
struct stream_state;
} // namespace detail

/// Memory that goes with a call, for its handler to pull from or push to when it is ready. Copies
/// share it, and it lasts until the last of them and of the calls have gone.
///
/// Leave it alone while the call is under way. Nothing lands in it once that has ended.
class call_region {
public:
  enum class rights { pull = 1, push = 2, both = 3 };

  call_region() = default;

  /// Takes the container.
  template <owned_buffer Container>
    requires writable_buffer<Container&>
  call_region(Container&& memory, rights allowed)
      : state_(std::make_shared<detail::owned<Container>>(std::forward<Container>(memory))),
        allowed_(allowed) {}

  explicit operator bool() const noexcept { return state_ != nullptr; }
  rights allowed() const noexcept { return allowed_; }

  /// The whole elements of `T` that it holds.
  template <detail::plain T = std::byte>
  std::span<T> as() const noexcept {
    if (!state_) return {};
    return {reinterpret_cast<T*>(const_cast<std::byte*>(state_->bytes.data())),
            state_->bytes.size() / sizeof(T)};
  }

private:
  friend detail::access;

  std::shared_ptr<detail::owned_bytes> state_;
  rights allowed_ = rights::pull;
};

struct call_options {
  /// The handler sees this deadline from its start. One from `expires_after` reaches it just later.
  std::optional<std::chrono::steady_clock::duration> timeout{};

  /// The call that this one is made for. It inherits that deadline, and is cancelled with it.
  std::optional<call_context> parent{};

  /// Keys and values for the handler and for interceptors. They may take 8 KiB, with 16 bytes more
  /// for each pair.
  std::vector<std::pair<std::string, std::string>> metadata{};

  call_region region{};
};

/// A call that is about to be made, as interceptors see it.
struct outgoing_call {
  std::string_view name;
  std::span<const std::byte> arguments;
  call_options options;

  /// Each of these sees the call's result, on the thread that takes or drops that.
  std::vector<std::function<void(const result<>&)>> on_finish{};
};

/// An error takes the call's place.
using client_interceptor = std::function<result<>(outgoing_call&)>;

/// The caller's end of a call whose two sides send each other items before its reply. Copies share
/// it, and any thread may use it. The call is cancelled when the last of them is destroyed, unless
/// `async_reply` has been taken.
class HERALD_API stream {
public:
  /// An empty stream, which may only be assigned to or destroyed.
  stream() = default;

  /// The next item. After the last it gives `errc::end_of_stream`, or the call's error.
  template <class Item = message>
  operation<Item> async_read() const {
    return detail::access::make<operation<Item>>(start_read());
  }

  /// Sends a buffer, or a value that has a codec. It succeeds once the item is on its way, and so
  /// waits while the reader is 256 KiB behind. One that is dropped goes on.
  template <class Item>
  operation<void> async_write(Item&& item) const {
    return detail::with_encoded<message>(std::forward<Item>(item), [&](detail::payload&& bytes) {
      return start_write(std::move(bytes));
    });
  }

  /// Tells the handler that no items follow those that have been written.
  void close_writing() const;

  /// The call itself. It is given out once.
  template <class Reply = message>
  operation<Reply> async_reply() const {
    return detail::access::make<operation<Reply>>(take_reply());
  }

  void cancel() const;

private:
  friend detail::access;

  explicit stream(std::shared_ptr<detail::stream_state> state) : state_(std::move(state)) {}

  detail::operation_state* start_read() const;
  operation<void> start_write(detail::payload&& item) const;
  detail::operation_state* take_reply() const;

  std::shared_ptr<detail::stream_state> state_;
};

/// The way to one rank's handlers, or to a service's. Copies share it, and any thread may use it.
///
/// Each call takes a name and any buffer, or a `method` and its request. The arguments are copied,
/// unless they are an `owned_buffer`.
class HERALD_API channel {
public:
  /// `runtime::open_channel` gives one that reconnects by itself.
  explicit channel(const communicator& peers, int rank = 0);

  // There is no move, so that no channel is ever empty.
  channel(const channel&) = default;
  channel& operator=(const channel&) = default;
  ~channel() = default;

  /// A channel on the same connection whose calls `interceptor` sees too, after any others.
  channel with(client_interceptor interceptor) const;

  /// Has the handler run, and gives its reply. A call that is cancelled or expires ends at once,
  /// but its handler may still have run.
  template <readable_buffer Range = std::string_view>
  operation<message> async_call(std::string_view name, Range&& arguments = {},
                                const call_options& options = {}) const {
    return async_call(method<message, message>{name}, std::forward<Range>(arguments), options);
  }

  template <class Request, class Reply, class Value = Request>
  operation<Reply> async_call(method<Request, Reply> typed, Value&& request = {},
                              const call_options& options = {}) const {
    return detail::with_encoded<Request>(std::forward<Value>(request),
                                         [&](detail::payload&& bytes) {
                                           return detail::access::make<operation<Reply>>(
                                               start(typed.name, std::move(bytes), options, false));
                                         });
  }

  /// A one-way call. It succeeds once it has left, and nothing tells whether the handler has run.
  /// One that is dropped goes on.
  template <readable_buffer Range = std::string_view>
  operation<void> async_notify(std::string_view name, Range&& arguments = {},
                               const call_options& options = {}) const {
    return async_notify(method<message, message>{name}, std::forward<Range>(arguments), options);
  }

  template <class Request, class Reply, class Value = Request>
  operation<void> async_notify(method<Request, Reply> typed, Value&& request = {},
                               const call_options& options = {}) const {
    return detail::with_encoded<Request>(std::forward<Value>(request),
                                         [&](detail::payload&& bytes) {
                                           return detail::access::make<operation<void>>(
                                               start(typed.name, std::move(bytes), options, true));
                                         });
  }

  template <readable_buffer Range = std::string_view>
  stream open_stream(std::string_view name, Range&& arguments = {},
                     const call_options& options = {}) const {
    return open_stream(method<message, message>{name}, std::forward<Range>(arguments), options);
  }

  template <class Request, class Reply, class Value = Request>
  stream open_stream(method<Request, Reply> typed, Value&& request = {},
                     const call_options& options = {}) const {
    return detail::with_encoded<Request>(
        std::forward<Value>(request), [&](detail::payload&& bytes) {
          return start_stream(typed.name, std::move(bytes), options);
        });
  }

private:
  friend detail::access;

  explicit channel(std::shared_ptr<const detail::channel_state> state) : state_(std::move(state)) {}

  detail::operation_state* start(std::string_view name, detail::payload&& arguments,
                                 const call_options& options, bool is_one_way) const;
  stream start_stream(std::string_view name, detail::payload&& arguments,
                      const call_options& options) const;

  std::shared_ptr<const detail::channel_state> state_;
};

} // namespace herald
