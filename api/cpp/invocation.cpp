// Answering a call, and what its handler may ask of it meanwhile.

#include "api/cpp/invocation.hpp"

#include <fmt/format.h>

#include "actors/protocols/rpc/peer.hpp"
#include "memory/encoding/record_bytes.hpp"
#include "memory/encoding/text.hpp"

namespace herald {
namespace detail {
namespace {

constexpr unsigned max_log_lines_a_second = 10;

constexpr bool agree(rpc::status ours, errc theirs) {
  return static_cast<int>(ours) == static_cast<int>(theirs);
}
static_assert(agree(rpc::status::invalid_argument, errc::invalid_argument) &&
              agree(rpc::status::cancelled, errc::cancelled) &&
              agree(rpc::status::timed_out, errc::timed_out) &&
              agree(rpc::status::peer_closed, errc::peer_closed) &&
              agree(rpc::status::no_resources, errc::no_resources) &&
              agree(rpc::status::no_such_handler, errc::no_such_handler) &&
              agree(rpc::status::handler_failed, errc::handler_failed) &&
              agree(rpc::status::overloaded, errc::overloaded) &&
              agree(rpc::status::rejected, errc::rejected) &&
              agree(rpc::status::out_of_bounds, errc::out_of_bounds) &&
              agree(rpc::status::unavailable, errc::unavailable) &&
              agree(rpc::status::too_large, errc::too_large) &&
              agree(rpc::status::end_of_stream, errc::end_of_stream) &&
              agree(rpc::status::first_of_handlers, errc::bad_request) &&
              agree(rpc::reply_statuses.back().code, errc::data_loss));

void fail(invocation& call, rpc::status code, std::string_view text, const error& seen) {
  call.answer(code, payload(text), &seen);
}

/// Makes the call that reads or writes a part of the caller's region.
operation_state* start_region_access(const invocation& call, rpc::wire::options::right right,
                                     std::size_t offset, std::size_t bytes, payload&& data) {
  const rpc::incoming_call& record = call.record();
  const std::uint64_t size = record.extras.region_bytes;
  call_builder access(call.owner(), record.other_rank, nullptr,
                      right == rpc::wire::options::may_read ? "(pull)" : "(push)", std::move(data));
  if ((record.extras.region_rights & right) == 0) {
    access.refuse(invalid("the call has no region that allows a {}",
                          right == rpc::wire::options::may_read ? "pull" : "push"));
  } else if (offset > size || bytes > size - offset) {
    access.refuse(
        {errc::out_of_bounds,
         fmt::format("{} bytes at {} lie outside a region of {} bytes", bytes, offset, size)});
  }
  access.call().flags = rpc::wire::region_access;
  access.call().extras = {0, bytes, right, offset, record.id};
  access.call().parent = &call.record();
  return access.start();
}

} // namespace

bool server_core::enter() {
  const std::scoped_lock lock(mutex_);
  if (!is_closed_) ++inside_;
  return !is_closed_;
}

void server_core::leave() {
  const std::scoped_lock lock(mutex_);
  if (--inside_ == 0) has_emptied_.notify_all();
}

void server_core::close() {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  has_emptied_.wait(lock, [&] { return inside_ == 0; });
}

void server_core::log_exception(std::string_view handler, std::string_view text) {
  std::unique_lock lock(mutex_);
  if (const time_point now = time_point::clock::now();
      now - log_period_start_ >= std::chrono::seconds(1)) {
    log_period_start_ = now;
    lines_logged_ = 0;
  }
  if (++lines_logged_ > max_log_lines_a_second) return void(++lines_left_out_);
  const unsigned left_out = std::exchange(lines_left_out_, 0);
  lock.unlock();
  callers->runtime->log(
      fmt::format("handler {:?} threw: {}{}", handler, memory::printable(text),
                  left_out != 0 ? fmt::format(" ({} more were not logged)", left_out) : ""));
}

std::shared_ptr<invocation> invocation::shared(server_core& home, rpc::incoming_call& record,
                                               std::shared_ptr<handler> chosen) {
  auto made = std::make_shared<invocation>(home, record);
  made->kept_home_ = home.shared_from_this();
  made->kept_record_ = &record;
  made->kept_handler_ = std::move(chosen);
  return made;
}

void invocation::answer(rpc::status code, payload&& data, const error* failure) {
  runtime_state& runtime = *owner()->runtime;
  if (is_answered_.load(std::memory_order_relaxed) || runtime.inherited()) return;
  rpc::owned_data reply = own_data(runtime, std::move(data)); // First, since it may throw.
  if (!kept_home_) {
    is_answered_.store(true, std::memory_order_relaxed);
  } else if (is_answered_.exchange(true)) {
    return;
  } else {
    tell_callbacks(failure);
  }
  record_.answer = code;
  record_.reply = std::move(reply);
  if (!runtime.core->halted()) runtime.core->finish(record_);
}

void invocation::tell_callbacks(const error* failure) {
  std::unique_lock lock(lock_);
  end_ = failure != nullptr ? result<>(*failure) : result<>();
  const auto callbacks = std::exchange(on_finish_, {});
  lock.unlock();
  for (const auto& each : callbacks | std::views::reverse) {
    try {
      each(*end_);
    } catch (...) {
      owner()->runtime->warn_of_exception("an interceptor threw at a call's end");
    }
  }
}

void invocation::on_finish(std::function<void(const result<>&)> callback) {
  std::unique_lock lock(lock_);
  if (!end_) return on_finish_.push_back(std::move(callback));
  lock.unlock();
  callback(*end_);
}

void invocation::fail_as_dropped() noexcept {
  const error cause(errc::handler_failed, "it has dropped the call without an answer");
  fail(*this, rpc::status::handler_failed, cause.message(), cause);
}

void answer(invocation& call, payload&& reply) {
  call.answer(rpc::status::ok, std::move(reply), nullptr);
}

/// Any other code tells of this side's own troubles, and the caller would take it for its own.
void answer(invocation& call, const error& failure) {
  const bool is_status = failure.code() >= errc::bad_request && failure.code() <= errc::data_loss;
  fail(call, is_status ? static_cast<rpc::status>(failure.code()) : rpc::status::handler_failed,
       failure.message(), failure);
}

[[gnu::noinline]] void answer_with_current_exception(invocation& call) {
  const error thrown(errc::handler_failed, describe_exception());
  const rpc::incoming_call& record = call.record();
  const bool is_unheard = record.has(rpc::wire::one_way);
  if (!record.remote->is_outsider() && !is_unheard)
    return fail(call, rpc::status::handler_failed, thrown.message(), thrown);
  if (record.cancellation == rpc::status::ok)
    call.home().log_exception(record.name, thrown.message());
  fail(call, rpc::status::handler_failed, "it threw an exception, which its server has logged",
       thrown);
}

void refuse(invocation& call) {
  const error cause(errc::unavailable, "its handler has refused it");
  fail(call, rpc::status::unavailable, cause.message(), cause);
}

std::shared_ptr<invocation> share(invocation& call) {
  return call.shared_from_this();
}

std::shared_ptr<invocation> share_queued(invocation& call) {
  call.record().is_queued = true;
  return call.shared_from_this();
}

std::shared_ptr<invocation> share_answering(invocation& call) {
  return {&call, [kept = call.shared_from_this()](invocation* last) { last->drop(); }};
}

void spawn(invocation& call, task<> work) {
  call.home().spawn(call, std::move(work));
}

void run_elsewhere(invocation& call, handler& chosen, message arguments) {
  call.record().is_queued = false;
  if (call.record().cancellation != rpc::status::ok || !call.home().enter())
    return answer(call, error(errc::cancelled, "the call has been cancelled"));
  try {
    chosen.run(call, std::move(arguments));
  } catch (...) {
    answer_with_current_exception(call);
  }
  call.home().leave();
}

} // namespace detail

std::string_view call_context::name() const noexcept {
  return state_->record().name;
}

int call_context::source() const noexcept {
  return state_->record().other_rank;
}

std::string_view call_context::peer_name() const noexcept {
  const auto& identity = state_->record().remote->identity;
  return identity ? std::string_view(identity->name) : "";
}

std::string_view call_context::peer_address() const noexcept {
  const auto& identity = state_->record().remote->identity;
  return identity ? std::string_view(identity->address) : "";
}

std::optional<std::string_view> call_context::metadata(std::string_view key) const try {
  for (memory::record_reader pairs(state_->record().metadata); !pairs.at_end();) {
    const std::string_view found = pairs.take_text();
    const std::string_view value = pairs.take_text();
    if (found == key) return value;
  }
  return std::nullopt;
} catch (const std::runtime_error&) {
  return std::nullopt; // The rest is malformed.
}

call_context::clock::time_point call_context::deadline() const noexcept {
  return state_->record().deadline;
}

bool call_context::cancelled() const {
  const detail::runtime_state& runtime = *state_->owner()->runtime;
  if (runtime.inherited() || runtime.core->halted()) return true;
  runtime.core->poll();
  return state_->record().cancellation != actors::rpc::status::ok || clock::now() >= deadline();
}

operation<void> call_context::async_cancelled() const {
  return detail::own<void>(
      start_on_call(state_->owner(), actors::action::await_cancellation, state_->record()));
}

void call_context::on_finish(std::function<void(const result<>&)> callback) const {
  state_->on_finish(std::move(callback));
}

detail::operation_state* call_context::start_read() const {
  return start_on_call(state_->owner(), actors::action::read_item, state_->record());
}

operation<void> call_context::start_write(detail::payload&& item) const {
  return detail::start_write(state_->owner(), state_->record(), std::move(item));
}

std::size_t call_context::region_size() const noexcept {
  return state_->record().extras.region_bytes;
}

operation<message> call_context::async_pull(std::size_t offset, std::size_t bytes) const {
  return detail::own<message>(detail::start_region_access(
      *state_, actors::rpc::wire::options::may_read, offset, bytes, {}));
}

operation<void> call_context::start_push(std::size_t offset, detail::payload&& data) const {
  const std::size_t bytes = data.bytes.size();
  return detail::own<void>(detail::start_region_access(
      *state_, actors::rpc::wire::options::may_write, offset, bytes, std::move(data)));
}

} // namespace herald
