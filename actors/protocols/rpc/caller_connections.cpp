// How the caller keeps a dialer connected, and makes calls again that have not run.

#include "actors/protocols/rpc/caller.hpp"

namespace herald::actors::rpc {
namespace {

constexpr duration first_pause = std::chrono::milliseconds(10);
constexpr duration longest_pause = std::chrono::seconds(2);

/// A call that a server has held for so long, such as a watch, starts its tries afresh.
constexpr duration least_time_in_service = std::chrono::milliseconds(250);

} // namespace

peer* caller::connection_of(dialer& route) {
  while (!route.current || route.current->with == nullptr) {
    const std::optional<peer_id> id = parts_.open(route.new_side(parts_.time.now()));
    if (!id) return nullptr;
    peer* const made = parts_.peers.obtain(*id);
    if (made == nullptr) continue;
    route.current = made->shared_from_this();
    made->is_retired = route.is_closed;
  }
  return route.current.get();
}

/// A connection that has worked may be stale, so its calls get one more try in any case.
bool caller::try_again(outgoing_call& call, const peer& refuser) {
  if (!call.route || call.result == nullptr || (call.items && call.items->has_sent)) return false;
  dialer& route = *call.route;
  const call_ptr<outgoing_call> kept(&call);
  if (route.current.get() == &refuser) {
    route.pause = refuser.has_answered ? std::clamp(2 * route.pause, first_pause, longest_pause)
                                       : duration::zero(); // The connector has had its own.
    retire_connection(route);
  }
  if (call.is_sent && parts_.time.now() - call.sent_at >= least_time_in_service) {
    call.retry_until = dialer::later(parts_.time.now(), route.retry_for);
    call.has_been_retried = false;
  }
  const bool has_time = parts_.time.now() + route.pause < call.retry_until;
  if (!has_time && (call.has_been_retried || !refuser.has_answered)) return false;
  unplace(call);
  call.has_been_retried = true;
  call.is_sent = call.is_answered = false;
  call.reply = {};
  if (call.items) streams::open(call);
  place(call);
  return true;
}

void caller::close(dialer& route) {
  route.is_closed = true;
  if (!route.current) return;
  route.current->is_retired = true;
  parts_.messages.hang_up_if_unused(*route.current);
}

void caller::retire_connection(dialer& route) {
  const std::shared_ptr<peer> old = std::move(route.current);
  old->is_retired = true;
  parts_.messages.hang_up_if_unused(*old);
}

} // namespace herald::actors::rpc
