#pragma once

#include <string_view>
#include <vector>

#include <herald/completion_queue.hpp>

namespace herald {
namespace detail {

class server_state;

struct handler {
  handler() = default;
  handler(const handler&) = delete;
  handler& operator=(const handler&) = delete;
  virtual ~handler() = default;

  /// The reply owns its bytes, if it has any.
  virtual task<result<payload>> answer(message arguments) = 0;
};

template <readable_buffer Range>
result<payload> reply_with(Range&& data) {
  if constexpr (owned_buffer<Range>) {
    return payload(std::forward<Range>(data));
  } else {
    const auto bytes = std::as_bytes(view(data));
    return payload(std::vector(bytes.begin(), bytes.end()));
  }
}

template <class T>
result<payload> reply_with(result<T>&& outcome) {
  if (!outcome) return outcome.error();
  if constexpr (std::is_void_v<T>) {
    return payload();
  } else {
    return reply_with(std::move(*outcome));
  }
}

template <class Function>
struct handler_for final : handler {
  explicit handler_for(Function given) : function(std::move(given)) {}

  task<result<payload>> answer(message arguments) override {
    using returned = std::invoke_result_t<Function&, message>;
    if constexpr (std::is_void_v<returned>) {
      function(std::move(arguments));
      co_return payload();
    } else if constexpr (std::is_same_v<returned, task<>>) {
      co_await function(std::move(arguments));
      co_return payload();
    } else if constexpr (awaitable<returned>) {
      co_return reply_with(co_await function(std::move(arguments)));
    } else {
      co_return reply_with(function(std::move(arguments)));
    }
  }

  Function function;
};

} // namespace detail

struct server_options {
  /// How many calls may be in their handlers at once. The rest wait, and their bulk arguments stay
  /// with their callers. 0 counts as 1.
  std::size_t max_running = 64;
};

/// Answers the calls that a communicator's ranks make to this one with `async_call`.
///
/// Handlers run on the queue's thread, and only that thread may use or destroy the server, though
/// not from one of its handlers. Calls start in the order in which each caller made them.
class HERALD_API server {
public:
  /// Takes calls from the queue's next poll on. Those that came earlier have waited for it.
  server(const communicator& callers, completion_queue& queue, const server_options& options = {});
  server(server&& other) noexcept;
  server& operator=(server other) noexcept;

  /// Ends the handlers that are running, and fails their calls.
  ~server();

  /// Makes `function(message arguments)` the handler called `name`, in place of any other.
  ///
  /// It returns the reply: nothing, a buffer, or a `result` of either. Or it returns a task or an
  /// operation that gives one of those. An error or an exception fails that call alone.
  /// Throws `bad_result` if the name is too long to be called.
  template <std::invocable<message> Function>
  void handle(std::string_view name, Function function) {
    add(name, std::make_shared<detail::handler_for<Function>>(std::move(function)));
  }

  /// Takes no more calls than have come by now, and ends when those have all been answered. Run it
  /// on the server's queue, and do not destroy the server meanwhile.
  task<> drain();

private:
  void add(std::string_view name, std::shared_ptr<detail::handler> handler);

  std::unique_ptr<detail::server_state> state_;
};

} // namespace herald
