// The caller's side of request handlers.

#include <fmt/format.h>

#include "api/cpp/call_protocol.hpp"

namespace herald {
namespace detail::calls {

using actors::outcome;
using actors::subcontext;

error long_name(std::string_view name) {
  return {errc::invalid_argument,
          fmt::format("the handler's name has {} bytes, but may have at most {}", name.size(),
                      max_name_bytes)};
}

operation<> send(const std::shared_ptr<communicator_state>& state, payload data, int to,
                 std::uint64_t tag, subcontext way) {
  auto* started = new operation_state(state);
  started->detaches = true;
  started->buffer = std::move(data.owner);
  started->work.data = memory::buffer::of(data.bytes.data(), data.bytes.size());
  state->core_comm.aim(started->work, to, tag, way);
  started->start();
  return own(started);
}

namespace {

actors::operation& work_of(auto& handle) {
  return access::state(handle)->work;
}

/// One call's place among the `HERALD_MAX_CALLS` to its rank, and the messages that it has sent.
struct ticket {
  ticket(std::shared_ptr<communicator_state> by, int to)
      : caller(std::move(by)), rank(to), call(++caller->calls_made << 16) {}
  ticket(const ticket&) = delete;
  ticket& operator=(const ticket&) = delete;
  ~ticket() { caller->calls_out.remove(rank); }

  operation<message> receive_reply() const {
    return receive(caller, rank, call, low_byte, subcontext::call_data);
  }

  std::shared_ptr<communicator_state> caller;
  int rank;
  std::uint64_t call;
  operation<> request;
  operation<> bulk;
};

/// Winds up a call that its caller has given up. If the server has not taken the request, it is
/// withdrawn and never runs. Otherwise a reply will come, and must not be left lying. The call
/// keeps its place until then, so a server that has stalled cannot make these pile up.
class abandoned_call final : public actors::completion {
public:
  explicit abandoned_call(std::unique_ptr<ticket> sent) : sent_(std::move(sent)) {}

  void start() {
    const std::shared_ptr<runtime_state> runtime = sent_->caller->runtime;
    runtime->core->cancel(work_of(sent_->request));
    runtime->detached_others.watch(work_of(sent_->request), *this);
    runtime->tidy(); // If the runtime has stopped, nobody else will.
  }

  actors::operation* next_subject() const override {
    actors::operation& reply = work_of(late_reply_);
    return was_taken() && !reply.settled() ? &reply : nullptr;
  }

  void run() override {
    if (!was_taken() && access::state(sent_->bulk) != nullptr)
      sent_->caller->core().cancel(work_of(sent_->bulk));
    delete this;
  }

private:
  bool was_taken() const { return work_of(sent_->request).result == outcome::success; }

  std::unique_ptr<ticket> sent_;
  operation<message> late_reply_ = sent_->receive_reply();
};

/// Makes the receive of a reply stand for the whole call.
class pending_call final : public attachment {
public:
  pending_call(std::unique_ptr<ticket> sent, std::string_view name)
      : sent_(std::move(sent)), name_(name) {}

  std::optional<error> conclude(operation_state& reply) override {
    actors::operation& work = reply.work;
    if (!work.done) return std::nullopt;
    const int rank = sent_->rank;
    if (work.result == outcome::cancelled) {
      (new abandoned_call(std::move(sent_)))->start();
      if (!work.expired) return std::nullopt;
      return error(errc::timed_out,
                   fmt::format("rank {} did not answer the call to {:?} in time", rank, name_));
    }
    if (work.result != outcome::success) return std::nullopt;
    const auto answer = static_cast<verdict>(std::exchange(work.bits, 0) & low_byte);
    if (answer == verdict::answered) return std::nullopt;
    if (answer == verdict::no_such_handler)
      return error(errc::no_such_handler,
                   fmt::format("rank {} has no handler called {:?}", rank, name_));
    const std::string_view cause(reinterpret_cast<const char*>(work.data.base), work.size);
    return error(errc::handler_failed,
                 fmt::format("handler {:?} at rank {} failed: {}", name_, rank, cause));
  }

private:
  std::unique_ptr<ticket> sent_;
  std::string name_;
};

/// Takes a place for a call, or says why it cannot be made.
std::optional<error> admit(communicator_state& caller, int rank, std::string_view name) {
  if (std::optional<error> refusal = check_rank(caller, "rank", rank)) return refusal;
  if (name.size() > max_name_bytes) return long_name(name);
  runtime_state& runtime = *caller.runtime;
  if (!caller.usable() || runtime.core->halted()) return stopped_error(caller);
  runtime.tidy();
  if (caller.calls_out.try_add(rank, runtime.max_calls)) return std::nullopt;
  // Calls that were given up may have been wound up by now.
  runtime.core->poll();
  while (runtime.detached_others.run_ready() != 0) {
  }
  if (caller.calls_out.try_add(rank, runtime.max_calls)) return std::nullopt;
  return error(
      errc::overloaded,
      fmt::format("{} calls to rank {} are under way, which is all that HERALD_MAX_CALLS allows",
                  runtime.max_calls, rank));
}

} // namespace
} // namespace detail::calls

operation<message> communicator::start_call(int rank, std::string_view name,
                                            detail::payload&& arguments) const {
  using namespace detail::calls;
  if (std::optional<error> refusal = admit(*state_, rank, name))
    return detail::refused<message>(state_, *refusal);
  auto sent = std::make_unique<ticket>(state_, rank);
  const bool is_bulk = arguments.bytes.size() > max_inline_bytes;
  operation<message> reply = sent->receive_reply();
  sent->request = detail::calls::send(
      state_, copy_of(arguments.bytes.first(is_bulk ? 0 : arguments.bytes.size()), name), rank,
      sent->call | (is_bulk ? bulk_flag : 0) | name.size(), subcontext::calls);
  if (is_bulk) {
    sent->bulk = detail::calls::send(
        state_, arguments.owner ? std::move(arguments) : copy_of(arguments.bytes), rank,
        sent->call | bulk_flag, subcontext::call_data);
  }
  detail::access::state(reply)->extra = std::make_unique<pending_call>(std::move(sent), name);
  return reply;
}

} // namespace herald
