// How servers get their calls from the callee, drain and go.

#include "actors/protocols/rpc/callee.hpp"

namespace herald::actors::rpc {
namespace {

constexpr std::string_view server_ended = "its server has ended";

ending no_more_calls() {
  return {status::cancelled, "no more calls can come"};
}

} // namespace

void callee::start(server& taker) {
  if (!std::exchange(taker.has_started, true)) route_early_calls(taker.context);
}

void callee::route_early_calls(std::uint64_t context) {
  const auto line = early_.extract(context);
  if (line.empty()) return;
  for (chain<incoming_call> calls = line.mapped(); incoming_call* each = calls.pop_front();) {
    each->is_in_line = false;
    route(*each);
  }
}

void callee::accept(server& taker, operation& work) {
  if (taker.is_removed || (taker.service && (taker.service->closed || taker.service->has_ended)))
      [[unlikely]]
    return conclude(parts_.completions, work, no_more_calls());
  taker.acceptor = &work;
  start(taker);
  settle(taker);
}

void callee::drain(server& leaver, operation& work) {
  start(leaver);
  leaver.is_draining = true;
  leaver.awaiting_idleness.push_back(work);
  parts_.servers.mark_due(leaver);
}

/// Calls that have not started wait for the next server.
void callee::remove(server& leaver, operation& work) {
  if (leaver.acceptor != nullptr)
    conclude(parts_.completions, *std::exchange(leaver.acceptor, nullptr), no_more_calls());
  parts_.servers.remove(leaver);
  for (const call_ptr<incoming_call>& each : calls_at(leaver)) {
    if (each->now == incoming_call::stage::running) {
      abort(*each, status::handler_failed, server_ended);
      withdraw(*each);
      each->now = incoming_call::stage::orphaned;
    } else if (each->now == incoming_call::stage::waiting) {
      withdraw(*each);
      each->now = incoming_call::stage::early;
      each->home = nullptr;
      leaver.is_draining ? abort(*each, status::unavailable, server_ended) : route(*each);
    }
  }
  for (const std::shared_ptr<peer>& each : parts_.peers.all()) {
    std::erase_if(each->lanes, [&](const lane& callers) { return &callers.home == &leaver; });
  }
  leaver.forget_lanes();
  route_early_calls(leaver.context);
  leaver.awaiting_idleness.push_back(work);
  parts_.servers.mark_due(leaver);
}

/// A drain that expires ends the calls that are left.
void callee::cancel(server& owner, operation& work) {
  if (work.kind == action::accept_call) {
    owner.acceptor = nullptr;
    return conclude(parts_.completions, work, no_more_calls());
  }
  owner.awaiting_idleness.erase(work);
  if (!work.expired)
    return conclude(parts_.completions, work, {status::cancelled, "the operation was cancelled"});
  owner.has_given_up = true;
  for (const call_ptr<incoming_call>& each : calls_at(owner)) {
    const bool has_run = each->now != incoming_call::stage::waiting;
    abort(*each, has_run ? status::handler_failed : status::unavailable, server_ended);
  }
  conclude(parts_.completions, work,
           {status::timed_out, "the drain has ended the calls that were left"});
  parts_.servers.mark_due(owner);
}

void callee::forget(std::uint64_t context) {
  for (server* each : parts_.servers.on(context)) {
    if (each->acceptor != nullptr)
      conclude(parts_.completions, *std::exchange(each->acceptor, nullptr), no_more_calls());
  }
  route_early_calls(context);
}

void callee::settle(server& changed) {
  while (changed.acceptor != nullptr) {
    incoming_call* const next = changed.take_next(parts_.servers.replies());
    if (next == nullptr || hand_over(changed, *next)) break;
  }
  if (!changed.is_draining && !changed.is_removed) [[likely]]
    return;
  while (!changed.awaiting_idleness.empty() && (changed.is_idle() || changed.has_given_up))
    conclude(parts_.completions, *changed.awaiting_idleness.pop_front(), {});
  parts_.servers.forget_if_done(changed);
}

std::vector<call_ptr<incoming_call>> callee::calls_at(const server& taker) const {
  std::vector<call_ptr<incoming_call>> found;
  for (const std::shared_ptr<peer>& caller : parts_.peers.all()) {
    for (call_ptr<incoming_call>& each : calls_from(*caller)) {
      if (each->home == &taker && each->now != incoming_call::stage::orphaned)
        found.push_back(std::move(each));
    }
  }
  return found;
}

} // namespace herald::actors::rpc
