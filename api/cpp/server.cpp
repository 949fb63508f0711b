// The server's side of request handlers.

#include <deque>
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
    reply_sent = calls::send(std::exchange(callers_, nullptr), std::move(data), rank_,
                             call_ | static_cast<std::uint8_t>(answer), channel::call_data);
  }

  void fail(std::string cause) { reply(verdict::failed, payload(std::move(cause))); }

  operation<> reply_sent; ///< If it is dropped, it goes on by itself.
  std::optional<operation<message>> bulk;

private:
  std::shared_ptr<communicator_state> callers_;
  int rank_;
  std::uint64_t call_;
  message arguments_;
  std::string_view name_;
};

} // namespace

class server_state {
public:
  server_state(std::shared_ptr<communicator_state> callers, queue_state* queue,
               const server_options& options)
      : callers_(std::move(callers)),
        queue_(queue),
        room_(std::max<std::size_t>(options.max_running, 1)),
        tasks_(queue_) {
    resume_taking();
  }
  server_state(const server_state&) = delete;
  server_state& operator=(const server_state&) = delete;

  ~server_state() {
    tasks_.clear();
    if (result<message> request = take_without_waiting())
      last_requests_.push_back(std::move(*request));
    for (message& request : last_requests_) incoming_call(callers_, std::move(request));
  }

  const runtime_state& runtime() const { return *callers_->runtime; }

  /// No handler runs while this collects what has come, so the callers' limits bound it.
  task<> drain() {
    if (!std::exchange(draining_, true)) {
      for (bool fresh = false;; fresh = true) {
        result<message> request = take_without_waiting();
        if (request) {
          last_requests_.push_back(std::move(*request));
        } else if (fresh && !is_one_callers_fault(request.error())) {
          break;
        }
        next_ = receive_request();
      }
      drained_ = start_sleep(callers_, time_point::max());
      note_progress();
    }
    static_cast<void>(co_await drained_);
  }

  std::map<std::string, std::shared_ptr<handler>, std::less<>> handlers;

private:
  operation<message> receive_request() const {
    return calls::receive(callers_, any_source, 0, any_tag, channel::calls);
  }

  result<message> take_without_waiting() {
    next_.cancel();
    return next_.wait();
  }

  void resume_taking() {
    if (!std::exchange(taking_, true)) tasks_.start(take_requests());
  }

  /// One receive at a time, and none while the server is full. So requests wait where the core's
  /// credit bounds them, and where a caller who gives up can still withdraw them.
  task<> take_requests() {
    if (!draining_) next_ = receive_request();
    static_cast<void>(
        co_await wakeup(queue_, nullptr)); // The server's owner may still be adding handlers.
    while (room_ != 0 && !(draining_ && last_requests_.empty())) {
      result<message> request = message();
      if (draining_) {
        request = std::move(last_requests_.front());
        last_requests_.pop_front();
      } else {
        request = co_await next_;
      }
      if (request) {
        tasks_.start(serve(std::move(*request)));
      } else if (!draining_ && !is_one_callers_fault(request.error())) {
        co_return; // For good.
      }
      if (room_ != 0 && !draining_) next_ = receive_request();
    }
    taking_ = false;
  }

  bool is_one_callers_fault(const error& cause) const {
    if (cause.code() == errc::invalid_argument)
      runtime().log("a server takes no calls: " + cause.message());
    const bool is_client = callers_->service && callers_->service->is_client();
    return !is_client && cause.code() != errc::stopped && cause.code() != errc::cancelled &&
           cause.code() != errc::invalid_argument;
  }

  task<> serve(message request) {
    incoming_call call(callers_, std::move(request));
    --room_;
    ++unanswered_;
    try {
      co_await answer(call);
    } catch (...) {
      call.fail(describe_exception());
    }
    // A slow caller must not keep others out. Its own limit bounds the replies that wait for it.
    ++room_;
    resume_taking();
    if (!access::state(call.reply_sent)->work.settled())
      static_cast<void>(co_await call.reply_sent);
    --unanswered_;
    note_progress();
  }

  void note_progress() {
    if (draining_ && unanswered_ == 0 && last_requests_.empty()) drained_.cancel();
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
  std::size_t room_; ///< How many more calls may run.
  std::size_t unanswered_ = 0;
  bool taking_ = false;
  bool draining_ = false;
  operation<message> next_;
  std::deque<message> last_requests_; ///< Those that had come when the drain began.
  operation<void> drained_;           ///< Is cancelled when the drain is over.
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

task<> server::drain() {
  return state_->drain();
}

void server::add(std::string_view name, std::shared_ptr<detail::handler> handler) {
  if (name.size() > detail::calls::max_name_bytes) throw bad_result(detail::calls::long_name(name));
  state_->handlers.insert_or_assign(std::string(name), std::move(handler));
}

} // namespace herald
