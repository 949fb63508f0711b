// The server's side of request handlers.

#include <map>

#include <herald/server.hpp>

#include "api/cpp/call_protocol.hpp"
#include "api/cpp/queue_state.hpp"

namespace herald {
namespace detail {
namespace {

using actors::channel;
using calls::verdict;

/// A request that has been taken. It is answered exactly once, however its task ends.
class incoming_call {
public:
  incoming_call(std::shared_ptr<communicator_state> callers, message request)
      : callers_(std::move(callers)),
        rank_(request.source()),
        call_(calls::call_in(request.tag())),
        arguments_(std::move(request)) {
    const std::size_t name_bytes =
        std::min<std::size_t>(arguments_.tag() & calls::low_byte, arguments_.size());
    name_ = arguments_.text().substr(arguments_.size() - name_bytes);
    if ((arguments_.tag() & calls::bulk_flag) != 0) {
      bulk = calls::receive(callers_, rank_, call_ | calls::bulk_flag, 0, channel::call_data);
      access::state(*bulk)->detaches = true; // Its sender waits until it is taken.
    }
    access::relabel(arguments_, arguments_.size() - name_bytes);
  }
  incoming_call(const incoming_call&) = delete;
  incoming_call& operator=(const incoming_call&) = delete;

  ~incoming_call() {
    if (callers_) fail("its server has ended");
  }

  /// Valid until the arguments are taken.
  std::string_view name() const { return name_; }
  message take_arguments() { return std::move(arguments_); }

  void reply(verdict answer, payload data = {}) {
    // It goes on by itself. The caller's limit on its calls bounds how many do.
    static_cast<void>(calls::send(std::exchange(callers_, nullptr), std::move(data), rank_,
                                  call_ | static_cast<std::uint8_t>(answer), channel::call_data));
  }

  void fail(std::string cause) { reply(verdict::failed, payload(std::move(cause))); }

  std::optional<operation<message>> bulk;

private:
  std::shared_ptr<communicator_state> callers_;
  int rank_;
  std::uint64_t call_;
  message arguments_;
  std::string_view name_;
};

} // namespace

class server_state : waiter {
public:
  server_state(std::shared_ptr<communicator_state> callers, queue_state* queue,
               const server_options& options)
      : waiter{[](waiter& self) { static_cast<server_state&>(self).on_request(); }},
        callers_(std::move(callers)),
        queue_(queue),
        room_(std::max<std::size_t>(options.max_running, 1)),
        tasks_(queue) {
    await_request();
  }
  server_state(const server_state&) = delete;
  server_state& operator=(const server_state&) = delete;

  ~server_state() {
    unsubscribe(*this);
    tasks_.clear();
    next_.cancel();
    if (result<message> request = next_.wait()) incoming_call(callers_, std::move(*request));
  }

  const runtime_state& runtime() const { return *callers_->runtime; }

  std::map<std::string, std::shared_ptr<handler>, std::less<>> handlers;

private:
  /// One receive at a time, and none while the server is full. So requests wait where the core's
  /// credit bounds them, and where a caller who gives up can still withdraw them.
  void await_request() {
    next_ = calls::receive(callers_, any_source, 0, any_tag, channel::calls);
    subscribe(queue_, access::state(next_), *this);
  }

  void on_request() {
    for (;;) {
      result<message> request = take_message(access::state(next_));
      if (!request) return give_up(request.error());
      --room_;
      taking_ = true;
      tasks_.start(serve(std::move(*request)));
      taking_ = false;
      if (room_ == 0) return;
      next_ = calls::receive(callers_, any_source, 0, any_tag, channel::calls);
      if (!access::state(next_)->work.settled() || !queue_->may_skip_wait()) break;
    }
    subscribe(queue_, access::state(next_), *this);
  }

  void give_up(const error& cause) {
    ended_ = true;
    if (cause.code() != errc::stopped && cause.code() != errc::cancelled)
      runtime().log("a server takes no more calls: " + cause.message());
  }

  task<> serve(message request) {
    incoming_call call(callers_, std::move(request));
    try {
      co_await answer(call);
    } catch (...) {
      call.fail(describe_exception());
    }
    if (room_++ == 0 && !taking_ && !ended_) await_request();
  }

  task<> answer(incoming_call& call) {
    const auto found = handlers.find(call.name());
    if (found == handlers.end()) co_return call.reply(verdict::no_such_handler);
    const std::shared_ptr<handler> chosen = found->second; // It may be replaced while it runs.
    message arguments = call.take_arguments();
    if (call.bulk) {
      arguments = (co_await *call.bulk).value();
      access::relabel(arguments, arguments.size());
    }
    result<payload> outcome = co_await chosen->answer(std::move(arguments));
    if (!outcome) co_return call.fail(outcome.error().message());
    call.reply(verdict::answered, std::move(*outcome));
  }

  std::shared_ptr<communicator_state> callers_;
  queue_state* queue_;
  std::size_t room_;    ///< How many more calls may run.
  bool taking_ = false; ///< `on_request` is running, and will see to the next request itself.
  bool ended_ = false;
  operation<message> next_;
  task_set tasks_;
};

} // namespace detail

server::server(const communicator& callers, completion_queue& queue, const server_options& options)
    : state_(std::make_unique<detail::server_state>(detail::access::state(callers),
                                                    detail::access::state(queue), options)) {}

server::server(server&& other) noexcept = default;

server& server::operator=(server other) noexcept {
  state_.swap(other.state_);
  return *this;
}

server::~server() {
  if (state_ && state_->runtime().inherited()) static_cast<void>(state_.release());
}

void server::add(std::string name, std::shared_ptr<detail::handler> handler) {
  if (name.size() > detail::calls::max_name_bytes) throw bad_result(detail::calls::long_name(name));
  state_->handlers.insert_or_assign(std::move(name), std::move(handler));
}

} // namespace herald
