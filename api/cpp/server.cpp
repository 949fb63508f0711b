// The server's side of request handlers.

#include <deque>
#include <map>

#include <herald/server.hpp>

#include "api/cpp/call_protocol.hpp"
#include "api/cpp/queue_state.hpp"

namespace herald {
namespace detail {
namespace {

using actors::subcontext;
using calls::verdict;

/// A request that has been taken. It is answered exactly once, however its task ends.
class incoming_call {
public:
  /// `claim` has succeeded. The request's payload may be slow to follow, like bulk arguments.
  incoming_call(std::shared_ptr<communicator_state> callers, const actors::operation& claim)
      : name_bytes(claim.bits & calls::low_byte),
        callers_(std::move(callers)),
        rank_(claim.source),
        call_(calls::call_in(claim.bits)) {
    auto* rest = new operation_state(callers_);
    request = own<message>(rest);
    rest->detaches = rest->work.fits_message = true;
    rest->work.kind = actors::action::receive_claimed;
    rest->work.claimed = claim.claimed;
    rest->core().start(rest->work);
    if ((claim.bits & calls::bulk_flag) != 0) {
      bulk = calls::receive(callers_, rank_, call_ | calls::bulk_flag, 0, subcontext::call_data);
      access::state(*bulk)->detaches = true; // Its sender waits until it is taken.
    }
  }
  incoming_call(const incoming_call&) = delete;
  incoming_call& operator=(const incoming_call&) = delete;

  ~incoming_call() {
    if (callers_) fail("its server has ended");
  }

  void reply(verdict answer, payload data = {}) {
    reply_sent = calls::send(std::exchange(callers_, nullptr), std::move(data), rank_,
                             call_ | static_cast<std::uint8_t>(answer), subcontext::call_data);
  }

  void fail(std::string cause) { reply(verdict::failed, payload(std::move(cause))); }

  operation<> reply_sent; ///< If it is dropped, it goes on by itself.
  operation<message> request;
  std::optional<operation<message>> bulk;
  const std::size_t name_bytes;

private:
  std::shared_ptr<communicator_state> callers_;
  int rank_;
  std::uint64_t call_;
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
    // First, since a caller that hears of the end may call again at once, for the next server.
    const bool has_taken_one = take_without_waiting();
    tasks_.clear();
    if (has_taken_one) last_requests_.push_back(std::move(next_));
    for (const operation<>& claim : last_requests_)
      incoming_call(callers_, access::state(claim)->work);
  }

  const runtime_state& runtime() const { return *callers_->runtime; }

  /// No handler runs while this collects what has come, so the callers' limits bound it.
  task<> drain() {
    if (!std::exchange(draining_, true)) {
      for (bool fresh = false;; fresh = true) {
        if (take_without_waiting()) {
          last_requests_.push_back(std::move(next_));
        } else if (fresh) {
          break;
        }
        next_ = claim_request();
      }
      drained_ = start_sleep(callers_, time_point::max());
      note_progress();
    }
    static_cast<void>(co_await drained_);
  }

  std::map<std::string, std::shared_ptr<handler>, std::less<>> handlers;

private:
  /// A claim needs only the envelope, so no caller can keep the server waiting here.
  operation<> claim_request() const {
    auto* claim = new operation_state(callers_);
    claim->work.kind = actors::action::claim;
    const bool is_client = callers_->service && callers_->service->is_client();
    callers_->core_comm.expect(claim->work, is_client ? 0 : any_source, 0, any_tag,
                               subcontext::calls);
    claim->start();
    return own(claim);
  }

  bool take_without_waiting() {
    next_.cancel();
    return static_cast<bool>(next_.wait());
  }

  void resume_taking() {
    if (!std::exchange(taking_, true)) tasks_.start(take_requests());
  }

  /// One claim at a time, and none while the server is full. So requests wait where the core's
  /// credit bounds them, and where a caller who gives up can still withdraw them.
  task<> take_requests() {
    if (!draining_) next_ = claim_request();
    static_cast<void>(co_await wakeup(queue_, nullptr)); // Its owner may still be adding handlers.
    while (room_ != 0 && !(draining_ && last_requests_.empty())) {
      if (draining_) {
        tasks_.start(serve(std::move(last_requests_.front())));
        last_requests_.pop_front();
      } else if (const result<status> claimed = co_await next_) {
        tasks_.start(serve(std::move(next_)));
        if (room_ != 0 && !draining_) next_ = claim_request();
      } else if (!draining_) {
        if (claimed == errc::invalid_argument)
          runtime().log("a server takes no calls: " + claimed.error().message());
        co_return; // For good.
      }
    }
    taking_ = false;
  }

  task<> serve(operation<> claim) {
    incoming_call call(callers_, access::state(claim)->work);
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
    message arguments = (co_await call.request).value();
    const std::size_t inline_bytes = arguments.size() - std::min(call.name_bytes, arguments.size());
    const auto found = handlers.find(arguments.text().substr(inline_bytes));
    if (found == handlers.end()) co_return call.reply(verdict::no_such_handler);
    const std::shared_ptr<handler> chosen = found->second; // It may be replaced while it runs.
    access::relabel(arguments, inline_bytes);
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
  operation<> next_;
  std::deque<operation<>> last_requests_; ///< Those that had come when the drain began.
  operation<void> drained_;               ///< Is cancelled when the drain is over.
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
