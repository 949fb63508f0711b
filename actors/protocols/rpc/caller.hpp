#pragma once

#include "actors/protocols/rpc/dialer.hpp"
#include "actors/protocols/rpc/peer_set.hpp"
#include "actors/protocols/rpc/streams.hpp"

namespace herald::actors::rpc {

/// The half of the rpc actor that makes calls.
///
/// A call that has been sent keeps its place until its reply comes, even if it has been given up.
/// So a server that has stalled cannot make them pile up. A call with a dialer is made again on a
/// new connection if it is known not to have run.
class caller {
public:
  /// Starts to connect to a service. Gives nothing if there are as many connections as can be.
  using opener = std::function<std::optional<peer_id>(const std::shared_ptr<transport::service>&)>;

  struct setup {
    transfers& messages;
    streams& items;
    peer_set& peers;
    notifier& completions;
    const clock& time;
    const std::uint8_t& cut;
    const peer_failure& not_connected;
    opener open;
    std::size_t max_calls;
  };

  explicit caller(setup parts) : parts_(std::move(parts)) {}

  void start(operation& work, outgoing_call& call);
  [[gnu::noinline]] void set_deadline(outgoing_call& call, time_point when);

  /// Ends the call for its owner, and tells the callee. `why` is `cancelled` or `timed_out`.
  [[gnu::noinline]] void give_up(outgoing_call& call, status why);

  /// Sends its request, if there is credit for that.
  [[gnu::noinline, gnu::flatten]] void transmit(outgoing_call& call);

  void on_reply(peer& from, const wire::label& label);
  [[gnu::noinline]] void on_peer_lost(peer& lost, const peer_failure& failure);

  /// Its connection ends once the calls on it have.
  void close(dialer& route);

  /// Ends the calls on an endpoint that has been closed here.
  [[gnu::noinline]] void on_closing(peer& other);

  /// Those to the job's ranks that have not ended.
  std::size_t calls_to_ranks() const;

private:
  [[gnu::noinline, gnu::flatten]] void place(outgoing_call& call);
  [[gnu::noinline]] peer* connection_of(dialer& route);
  void retire_connection(dialer& route);
  [[gnu::noinline]] bool try_again(outgoing_call& call, const peer& refuser);
  frame::bytes trailer_of(const outgoing_call& call, wire::label& label);
  [[gnu::noinline]] void on_request_gone(outgoing_call& call, const peer& to,
                                         const peer_failure* failure);

  void on_whole_reply(outgoing_call& call, status code, bool has_data);
  [[gnu::noinline]] void on_failure(outgoing_call& call, status code, bool has_data);
  [[gnu::noinline]] void end(outgoing_call& call, const ending& how, bool discards_items = false);
  [[gnu::noinline, gnu::flatten]] void unplace(outgoing_call& call);
  [[gnu::noinline]] std::string callee_of(const outgoing_call& call) const;

  const setup parts_;
  std::vector<std::byte> trailer_;
};

} // namespace herald::actors::rpc
