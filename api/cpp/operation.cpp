// An operation's life: starting, waiting, taking its result, and letting go.

#include <fmt/core.h>

#include "api/cpp/operation_state.hpp"
#include "api/start.hpp"

namespace herald::detail {
namespace {

using actors::outcome;

void conclude(operation_state& state) {
  if (!state.extra || state.runtime().inherited()) return;
  if (std::optional<error> failure = std::exchange(state.extra, nullptr)->conclude(state))
    state.failure = std::make_unique<error>(std::move(*failure));
}

/// Keeps an operation that its owner has dropped until it ends.
class orphan final : public actors::completion, public recycled {
public:
  explicit orphan(operation_state* state) : state_(state) {
    if (state_->is_delivery()) ++state_->owner->detached_sends;
  }

  void run() override {
    if (state_->work.kind == actors::action::call) conclude(*state_);
    state_->buffer.reset();
    if (state_->is_delivery()) --state_->owner->detached_sends;
    release(state_);
    delete this;
  }

private:
  operation_state* state_;
};

void cancel_and_wait(operation_state& state) {
  state.core().cancel_if_pending(state.work);
  state.core().wait_for("cancel", state.work);
}

[[gnu::noinline]] void wind_up(operation_state* state) {
  runtime_state& runtime = state->runtime();
  if (runtime.inherited()) return;
  if (!state->over()) {
    if (state->detaches) {
      const std::shared_ptr<communicator_state> keep = state->owner;
      (state->is_delivery() ? runtime.detached_sends : runtime.detached_others)
          .watch(state->work, *new orphan(state));
      return runtime.tidy();
    }
    cancel_and_wait(*state);
  }
  conclude(*state);
  state->buffer.reset(); // A canceller may keep the rest for long.
  release(state);
}

/// Says why there is no result to be had, if that is so.
[[gnu::noinline]] std::optional<error> obstacle_to_taking(operation_state* state) {
  if (state == nullptr) return error(errc::invalid_argument, "the operation is empty");
  conclude(*state);
  if (state->failure) return *state->failure;
  if (state->taken)
    return error(errc::invalid_argument, "the operation's message has been taken already");
  return std::nullopt;
}

} // namespace

void operation_state::refuse(const error& reason) {
  failure = std::make_unique<error>(reason);
  work.result = outcome::cancelled;
  work.progress = actors::operation::stage::idle;
}

void operation_state::abort(errc code, std::string_view reason) {
  cancel_and_wait(*this);
  if (work.result == outcome::cancelled)
    failure = std::make_unique<error>(code, std::string(reason));
}

void retain(operation_state* state) noexcept {
  if (state != nullptr) state->references.fetch_add(1, std::memory_order_relaxed);
}

[[gnu::flatten]] void release(operation_state* state) noexcept {
  if (state == nullptr || state->runtime().inherited()) return;
  if (state->references.load(std::memory_order_acquire) != 1 && --state->references != 0) return;
  // A late cancellation may still be on its way to the request handler.
  if (!state->work.settled()) [[unlikely]]
    state->core().wait_for("cancel", state->work);
  delete state;
}

[[gnu::flatten]] void drop(operation_state* state) noexcept {
  state->mark_seen();
  if (!state->work.settled() || state->extra || state->buffer) [[unlikely]]
    return wind_up(state);
  release(state);
}

bool test(operation_state* state) {
  if (state == nullptr) return true;
  if (!state->over()) state->core().poll({"test", state->work});
  if (!state->over()) return false;
  state->mark_seen();
  return true;
}

result<> wait(operation_state* state, time_point deadline) {
  if (state == nullptr || state->runtime().inherited()) return {};
  const bool settled = state->core().wait_for("wait", state->work, deadline);
  state->runtime().tidy();
  if (settled || state->core().halted()) return {};
  return error(errc::timed_out, "the operation is not done yet");
}

void cancel(operation_state* state) {
  if (state != nullptr && !state->runtime().inherited())
    state->core().cancel_if_pending(state->work);
}

void expire(operation_state* state, time_point deadline) {
  if (state == nullptr || state->over()) return;
  state->core().expire_at(state->work,
                          state->extra ? state->extra->deadline_for(deadline) : deadline);
}

result<status> take_status(operation_state* state, std::unique_ptr<owned_bytes>* buffer) {
  if (state != nullptr) state->mark_seen();
  if (state == nullptr || state->extra || state->failure || state->taken) [[unlikely]] {
    if (std::optional<error> obstacle = obstacle_to_taking(state)) return std::move(*obstacle);
  }
  if (buffer != nullptr && state->work.done && state->work.result == outcome::success) {
    *buffer = std::move(state->buffer);
    state->taken = true;
  }
  return result_of(state->work, *state->owner);
}

bool gives_message(const operation_state* work) noexcept {
  return work != nullptr && work->work.fits_message;
}

result<message> take_message(operation_state* state) {
  const result<status> found = take_status(state);
  if (!found) return found.error();
  std::unique_ptr<std::byte[]> data(std::exchange(state->work.data.base, nullptr));
  state->taken = true;
  return access::make_message(*found, std::move(data));
}

error error_for(outcome result, std::string text) {
  const auto code = [&] {
    switch (result) {
      case outcome::truncated:
      case outcome::other_size: return errc::truncated;
      case outcome::no_memory: return errc::no_resources;
      case outcome::too_many_envelopes: return errc::too_many_envelopes;
      case outcome::peer_closed: return errc::peer_closed;
      case outcome::peer_failed: return errc::peer_failed;
      case outcome::unreachable: return errc::unreachable;
      case outcome::rejected: return errc::rejected;
      case outcome::revoked: return errc::revoked;
      case outcome::out_of_bounds: return errc::out_of_bounds;
      case outcome::released: return errc::released;
      case outcome::too_large: return errc::too_large;
      case outcome::other_call:
      case outcome::bad_request: return errc::invalid_argument;
      default: return errc::cancelled;
    }
  };
  return {code(), std::move(text)};
}

error error_of(const actors::operation& work, const communicator_state& state) {
  if (!work.done) return stopped_error(*state.runtime);
  if (work.result == outcome::cancelled && work.expired)
    return {errc::timed_out, "the operation has expired"};
  if (state.service && state.service->closed && work.kind < actors::action::accept_call)
    return stopped_error(state);
  if (work.result == outcome::call_failed)
    return {static_cast<errc>(work.bits),
            {reinterpret_cast<const char*>(work.data.base), work.size}};
  if (state.service_address.empty()) {
    state.core().note_error(work.result, work.failure);
    return error_for(work.result, explain(work));
  }
  if (work.result == outcome::too_large) {
    return {errc::too_large,
            fmt::format("the message has {} bytes, but the service takes at most {}",
                        work.data.size, state.service->max_message_bytes.load())};
  }
  if (work.failure == nullptr) return error_for(work.result, explain(work));
  if (state.service && !state.service->is_client()) {
    return error_for(work.result,
                     fmt::format("client {} is out of reach: {}",
                                 state.core().peers().rank_of(work.peer), work.failure->cause));
  }
  const auto lost = [&](outcome how, std::string_view cause) {
    return error_for(
        how, fmt::format("the service at {} is out of reach: {}", state.service_address, cause));
  };
  // The peer table has forgotten how a connection has ended.
  if (!state.service || !state.service->has_ended) return lost(work.result, work.failure->cause);
  const transport::departure& end = state.service->ending;
  return lost(end.orderly ? outcome::peer_closed : outcome::peer_failed, end.cause);
}

error bad_rank(const communicator_state& state, const char* name, int rank) {
  return {errc::invalid_argument, fmt::format("`{}` is {}, but the ranks are 0 to {}", name, rank,
                                              state.core_comm.members.size() - 1)};
}

} // namespace herald::detail
