#pragma once

#include <set>

#include "actors/operations/communicator_table.hpp"
#include "actors/protocols/rpc/caller.hpp"

namespace herald::actors::rpc {

/// The half of the rpc actor that takes calls, hands them to servers, and sends the replies.
///
/// A call takes a place among its server's running ones only when its arguments have come. One that
/// is cancelled is answered at once. If its handler has started, it keeps that place until the
/// handler is done, but nothing is waited for from its caller.
class callee {
public:
  struct setup {
    transfers& messages;
    streams& items;
    server_set& servers;
    peer_set& peers;
    caller& calls_out;
    notifier& completions;
    actor& owner;
    const clock& time;
    const communicator_table& communicators;
    const std::uint8_t& cut;
  };

  explicit callee(const setup& parts) : parts_(parts) {}

  // Calls, in callee.cpp.

  void on_request(peer& from, const wire::label& label);
  [[gnu::noinline]] void set_deadline(incoming_call& call, std::uint64_t nanoseconds_left);

  /// Ends a call before its handler has. `why` goes to the caller, and `cause` with it.
  [[gnu::noinline]] void abort(incoming_call& call, status why, std::string_view cause = {});

  void finish(incoming_call& call);
  void on_flushed(incoming_call& call);
  [[gnu::noinline]] void watch(incoming_call& call, operation& work);

  /// Aborts the calls whose deadlines have passed, and sets the alarm for the next.
  void expire_calls(time_point now);

  void on_peer_lost(peer& lost);

  /// For an endpoint that has been closed here. Only the calls that have run are answered.
  [[gnu::noinline]] void on_closing(peer& other);

  /// True if a call from a rank of the job has crossed a checkpoint's cut since the last look.
  bool take_crossing() { return std::exchange(has_crossed_cut_, false); }
  bool has_calls_from_before_cut() const;

  // Servers, in callee_servers.cpp.

  void accept(server& taker, operation& work);
  [[gnu::noinline]] void drain(server& leaver, operation& work);
  [[gnu::noinline]] void remove(server& leaver, operation& work);
  [[gnu::noinline]] void cancel(server& owner, operation& work);

  /// For a communicator that has gone, or an endpoint that has ended.
  [[gnu::noinline]] void forget(std::uint64_t context);

  /// Hands out calls, and ends drains. It follows all of the above.
  void settle() {
    while (server* each = parts_.servers.take_due()) settle(*each);
  }

private:
  void read_trailer(incoming_call& call, const wire::label& label, frame::bytes trailer);
  void route(incoming_call& call);
  [[gnu::noinline]] void on_arguments(incoming_call& call, bool has_data);
  [[gnu::noinline]] void serve_region(incoming_call& call);
  void mark_cancelled(incoming_call& call, status why);
  [[gnu::noinline, gnu::flatten]] void answer(incoming_call& call, status code, owned_data data);
  void withdraw(incoming_call& call);
  [[gnu::noinline, gnu::flatten]] void retire(incoming_call& call, status end);
  void forget_deadline(incoming_call& call);

  void start(server& taker);
  [[gnu::noinline]] void route_early_calls(std::uint64_t context);
  [[gnu::noinline, gnu::flatten]] void settle(server& changed);
  bool hand_over(server& taker, incoming_call& call);
  std::vector<call_ptr<incoming_call>> calls_at(const server& taker) const;

  const setup parts_;
  std::map<std::uint64_t, chain<incoming_call>> early_; ///< By context.
  std::set<std::pair<time_point, incoming_call*>> deadlines_;
  bool has_crossed_cut_ = false;
};

/// A peer's calls in the order of their making, for a loop that may end some.
std::vector<call_ptr<incoming_call>> calls_from(const peer& caller);

} // namespace herald::actors::rpc
