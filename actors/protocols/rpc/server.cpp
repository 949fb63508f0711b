#include "actors/protocols/rpc/server.hpp"

namespace herald::actors::rpc {

void server::add(incoming_call& call) {
  std::list<lane>& lanes = call.remote->lanes;
  const auto found = std::ranges::find(lanes, this, [](const lane& each) { return &each.home; });
  call.place = found != lanes.end() ? &*found : &lanes.emplace_back(lane{*this, *call.remote});
  call.home = this;
  call.now = incoming_call::stage::waiting;
  ++calls_;
}

void server::line_up(incoming_call& call) {
  if (!std::exchange(call.is_in_line, true)) call.place->waiting.push_back(call);
  review(*call.place);
}

void server::remove(incoming_call& call) {
  lane& callers = *std::exchange(call.place, nullptr);
  if (call.now == incoming_call::stage::running) {
    --callers.running;
    --running_;
  }
  if (std::exchange(call.is_in_line, false)) callers.waiting.erase(call);
  --calls_;
  review(callers);
}

bool server::is_ready(const lane& callers) const {
  return !callers.waiting.empty() && callers.waiting.front()->arguments.is_whole() &&
         callers.running < places_.for_each_caller;
}

void server::review(lane& callers) {
  if (callers.is_listed || !is_ready(callers)) return;
  callers.is_listed = true;
  listed_.push_back(callers);
}

incoming_call* server::take_next(byte_budget& replies) {
  while (running_ < places_.in_all && !listed_.empty()) {
    lane& callers = *listed_.pop_front();
    callers.is_listed = false;
    if (!is_ready(callers) || !replies.ask(callers.caller, 1)) continue;
    incoming_call& call = *callers.waiting.pop_front();
    call.is_in_line = false;
    call.now = incoming_call::stage::running;
    ++callers.running;
    ++running_;
    review(callers);
    return &call;
  }
  return nullptr;
}

void server::forget(lane& callers) {
  if (std::exchange(callers.is_listed, false)) listed_.erase(callers);
}

} // namespace herald::actors::rpc
