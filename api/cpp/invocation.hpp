#pragma once

#include <condition_variable>

#include <herald/server.hpp>

#include "api/cpp/call_operations.hpp"

namespace herald::detail {

/// The part of a server that its calls need, and that may outlive it.
class server_core : public std::enable_shared_from_this<server_core> {
public:
  explicit server_core(std::shared_ptr<communicator_state> members) : callers(std::move(members)) {}

  /// For a handler on another thread. Returns false once the server has ended.
  bool enter();
  void leave();

  /// Lets no more in, and waits for those that are.
  void close();

  /// Logs what a handler has thrown, but no more than a few lines a second.
  void log_exception(std::string_view handler, std::string_view text);

  const std::shared_ptr<communicator_state> callers;
  std::function<void(invocation&, task<>)> spawn; ///< Only for the server's thread.

private:
  std::mutex mutex_;
  std::condition_variable has_emptied_;
  unsigned inside_ = 0;
  bool is_closed_ = false;
  time_point log_period_start_;
  unsigned lines_logged_ = 0;
  unsigned lines_left_out_ = 0;
};

/// A call that a server has accepted. It is answered exactly once, whatever its handler does.
///
/// One that ends with its handler's `run` lies on the stack, and keeps nothing alive.
class invocation : public std::enable_shared_from_this<invocation> {
public:
  invocation(server_core& home, rpc::incoming_call& record) : home_(home), record_(record) {}
  invocation(const invocation&) = delete;
  invocation& operator=(const invocation&) = delete;
  ~invocation() { drop(); }

  [[gnu::noinline]] static std::shared_ptr<invocation> shared(server_core& home,
                                                              rpc::incoming_call& record,
                                                              std::shared_ptr<handler> chosen);

  server_core& home() const { return home_; }
  const std::shared_ptr<communicator_state>& owner() const { return home_.callers; }
  rpc::incoming_call& record() const { return record_; }

  /// `failure` is what interceptors see, and the other two are what the caller gets.
  void answer(rpc::status code, payload&& data, const error* failure);

  /// Fails it, unless it has been answered.
  void drop() noexcept {
    if (!is_answered_.load(std::memory_order_relaxed)) fail_as_dropped();
  }

  void on_finish(std::function<void(const result<>&)> callback);

private:
  [[gnu::noinline]] void fail_as_dropped() noexcept;
  [[gnu::noinline]] void tell_callbacks(const error* failure);

  server_core& home_;
  rpc::incoming_call& record_;
  std::atomic<bool> is_answered_{false};

  // Only a shared one has these.
  std::shared_ptr<server_core> kept_home_;
  rpc::call_ptr<rpc::incoming_call> kept_record_;
  std::shared_ptr<handler> kept_handler_; ///< It may be replaced while it runs.
  memory::spin_lock lock_;
  std::vector<std::function<void(const result<>&)>> on_finish_;
  std::optional<result<>> end_;
};

} // namespace herald::detail
