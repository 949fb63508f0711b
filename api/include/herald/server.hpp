#pragma once

#include <string_view>

#include <herald/completion_queue.hpp>
#include <herald/detail/handler.hpp>

namespace herald {
namespace detail {
class server_state;
} // namespace detail

struct server_options {
  /// How many calls may be in their handlers at once. The rest wait, and callers take turns at the
  /// places. 0 counts as 1. If it is not set, that is 64, and on an endpoint 64 for each client.
  std::optional<std::size_t> max_running{};
};

/// Sees each call before its handler, on the server's thread. An error takes the handler's place.
using server_interceptor = std::function<result<>(const call_context&, const message& arguments)>;

/// Answers the calls that a communicator's ranks make to this one. Calls start in the order in
/// which each caller made them.
///
/// A communicator may have several servers. A call goes to one that has its handler, and of those
/// to the least busy. No handler may destroy its own server.
class HERALD_API server {
public:
  /// Takes calls from the queue's next poll on. Those that came earlier have waited for it. Only
  /// the queue's thread may use or destroy this server.
  server(const communicator& callers, completion_queue& queue, const server_options& options = {});

  /// Has a thread of its own, which takes calls after `start`. One thread at a time may use it.
  /// Throws `bad_result` if there is no thread or descriptor to be had.
  explicit server(const communicator& callers, const server_options& options = {});

  server(server&& other) noexcept;
  server& operator=(server other) noexcept;

  /// Fails the calls that are running. It ends their tasks, and waits for the handlers that are on
  /// other threads.
  ~server();

  /// Makes `function` the handler called `name`, in place of any other. It runs on the server's
  /// thread. Throws `bad_result` if the name is too long to be called.
  ///
  /// It takes `(message arguments)`, or those and a `call_context`. It returns the reply: nothing,
  /// a buffer, or a `result` of either. Or it returns a task or an operation that gives one of
  /// those. Or else it takes the arguments and a `responder`, and answers through that. An error or
  /// an exception fails that call alone.
  template <class Function>
  void handle(std::string_view name, Function function) {
    add(name, detail::make_handler<message, message>(std::move(function)));
  }

  /// The same with the method's types in place of bytes. A request that cannot be decoded gives
  /// `errc::bad_request`.
  template <class Request, class Reply, class Function>
  void handle(method<Request, Reply> typed, Function function) {
    add(typed.name, detail::make_handler<Request, Reply>(std::move(function)));
  }

  // The same two, but the function runs on `target`: perhaps on several threads at once, and in any
  // order that it likes.

  template <executor Executor, class Function>
  void handle(std::string_view name, Executor target, Function function) {
    add(name, detail::make_handler<message, message>(std::move(function), std::move(target)));
  }

  template <class Request, class Reply, executor Executor, class Function>
  void handle(method<Request, Reply> typed, Executor target, Function function) {
    add(typed.name, detail::make_handler<Request, Reply>(std::move(function), std::move(target)));
  }

  /// Interceptors run in the order in which they were added.
  void intercept(server_interceptor interceptor);

  /// For a server with a thread of its own, once it has its handlers. Others need none.
  void start();

  /// From now on, new calls get `errc::unavailable` and do not run. It succeeds when those that
  /// have come have all been answered, and their replies have left. If it expires, it fails the
  /// rest.
  operation<void> async_drain();

  /// The same as a task, with no deadline. Do not destroy the server meanwhile.
  task<> drain();

private:
  void add(std::string_view name, std::shared_ptr<detail::handler> handler);

  std::unique_ptr<detail::server_state> state_;
};

} // namespace herald
