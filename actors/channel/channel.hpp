#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "actors/channel/link.hpp"
#include "actors/network/connection_manager/peer_table.hpp"
#include "actors/operations/notifier.hpp"
#include "transport/peer_map.hpp"

namespace herald::actors {

/// One protocol's way to its counterparts at all peers. It is a library that runs under that
/// protocol's turn. Its frames to one peer arrive in order, and keep no order with other
/// protocols'.
class channel {
public:
  using urgency = transport::urgency;

  struct setup {
    budget funds{0, 1};                     ///< Only for a protocol that uses `flow_control`.
    std::optional<protocol_id> remote_id{}; ///< Whom its frames go to, if not to its own kind.
    bool serves_clients = false;
    bool keeps_links = false;   ///< A link that it has used is never closed for being idle.
    bool tallies_sizes = false; ///< Counts small messages more cheaply, in more memory.
  };

  channel(actor& owner, kernel& shared, const network& net, const peer_table& peers,
          notifier& completions, protocol_id id, const setup& how);

  link* find(peer_id peer) const { return links_.find(peer); }

  /// A client that has left gets a link that has failed, and that nothing is kept on.
  link& to(peer_id peer) {
    link* const known = links_.find(peer);
    return known != nullptr ? *known : open(peer);
  }

  /// Null unless the peer is a client that is still known.
  link* find_client(peer_id peer) const { return peers_.is_client(peer) ? find(peer) : nullptr; }

  template <class Visitor>
  void for_each_link(Visitor visit) const {
    links_.for_each(visit);
  }

  /// Null while this protocol has no reason to think that the peer has gone.
  const peer_failure* failure_of(peer_id peer) const {
    if (!may_have_lost(peer)) [[likely]]
      return nullptr;
    const link* known = links_.find(peer);
    return known != nullptr ? known->failure : peers_.failure_of(peer);
  }
  bool may_have_lost(peer_id peer) const { return has_lost_any_ || peers_.is_client(peer); }
  bool knows_of_failed_ranks() const { return peers_.failed().size() != 0; }
  bool listens_to(peer_id peer) const;

  // Sending. What goes to a lost peer is dropped, and its owner fails.

  /// Sends a message of up to 32 bytes if the transport takes it at once, and says whether it has.
  bool try_send(const link& to, const frame::header& header, const memory::buffer& data) {
    if (!attempt(to, addressed(header), data, urgency::relaxed).done) return false;
    traffic_.count_sent(to.traffic, traffic_counters::style::eager, data.size);
    return true;
  }

  /// Sends a message. With an owner, that takes over one of its holds until the data has gone.
  /// Without one, what cannot go at once is copied.
  void send(link& to, const frame::header& header, const memory::buffer& data, urgency level,
            operation* owner = nullptr) {
    traffic_.count_sent(to.traffic, traffic_counters::style::eager, data.size);
    transmit(to, addressed(header), data, lane::ordered, level, owner);
  }

  [[gnu::noinline]] void send_control(link& to, const frame::header& header, urgency level,
                                      frame::bytes fields = {});

  /// Has the frames that wait in a transport do without an operation's memory, and gives back their
  /// holds. A message is copied. A stream is broken off, and the operation is then cancelled.
  /// Returns false if this has to be tried again.
  bool reclaim(link& to, operation& owner);

  /// Tells a sink that the stream which it has asked for will not come.
  void break_off(link& to);

  // For `bulk_transfer`. Each takes over one of the operation's holds.
  void stream(link& to, operation& source, std::size_t bytes);

  /// Only data that is one block has a `part` which starts after 0. `far` is where that part lies.
  /// The `request` comes back with the frame.
  void copy(link& with, operation& owner, copy_kind purpose,
            std::pair<std::size_t, std::size_t> part, const memory::remote_address& far,
            const frame::header& request = {});

  /// Of the network adapters that lead to a peer, if there are any.
  memory::registrar* registrar_for(const link& with) const;

  /// Completes `waiter`, which may be a receipt, once no frame is out.
  void flush(operation& waiter);
  std::size_t copies_out() const { return copies_out_; }

  /// Has a peer's link ended, and its frames ignored meanwhile.
  void hang_up_on(const peer_failure& reason);

  // Receiving.

  /// Takes the first part of a message. Returns true if that is all of it. Otherwise the channel
  /// takes the rest, and then `protocol::on_message_complete` runs.
  static bool receive(link& from, const memory::buffer& into, std::size_t size, frame::bytes part,
                      bool may_read_in_place = true) {
    if (part.size() != size || size > into.size) [[unlikely]]
      return receive_part(from, into, size, part, may_read_in_place);
    into.write(0, part.data(), size);
    return true;
  }

  // For `protocol`.

  traffic_counters& traffic() { return traffic_; }
  void set_route(const route_found& found);

  /// Takes back a frame that a transport actor has finished with.
  void recycle(outgoing& frame);

  /// Fails the frames that have come back from a peer. Returns its link, if it has one.
  link* lose(const peer_lost& news);

  /// Forgets the peers outside the job that have left and have no frames out any more.
  void release_departed();
  void note_departure(peer_id client) { departed_.push_back(client); }

private:
  frame::header addressed(const frame::header& header) const {
    return {header[0] | remote_id_, header[1], header[2]};
  }

  /// Most payloads leave whole in this, and never need an `outgoing`.
  transport::post_result attempt(const link& to, const frame::header& header,
                                 const memory::buffer& payload, urgency level) {
    transport::post_result posted;
    if (!to.has_route()) [[unlikely]]
      return posted;
    if (!owner_.try_lend(to.attempt, {to.peer, &header, &payload, level, &posted}) &&
        to.frames_out == 0)
      handle_within_delivery(to.attempt.target(),
                             try_frame{to.peer, &header, &payload, level, &posted});
    return posted;
  }

  void transmit(link& to, const frame::header& header, const memory::buffer& data, lane way,
                urgency level, operation* owner) {
    const transport::post_result posted = attempt(to, header, data, level);
    if (!posted.done || posted.bytes != data.size) [[unlikely]]
      return send_rest(to, header, data, posted.bytes, way, level, owner);
    if (owner != nullptr) completions_.release(*owner);
  }

  [[gnu::noinline]] static bool receive_part(link& from, const memory::buffer& into,
                                             std::size_t size, frame::bytes part,
                                             bool may_read_in_place);
  [[gnu::noinline]] link& open(peer_id peer);
  [[gnu::noinline]] void send_rest(link& to, const frame::header& header,
                                   const memory::buffer& data, std::size_t offset, lane way,
                                   urgency level, operation* owner);
  outgoing& new_frame(link& to, lane way, urgency level, operation* owner);
  void post(link& to, outgoing& frame);
  void retire(outgoing& frame);
  void finish_flush(operation& waiter);

  actor& owner_;
  const network& net_;
  const peer_table& peers_;
  notifier& completions_;
  transport::peer_map<link> links_;
  const protocol_id id_;
  const protocol_id remote_id_;
  const setup setup_;
  bool has_lost_any_ = false;
  traffic_counters traffic_;
  std::unique_ptr<link> nowhere_;
  std::deque<outgoing> frames_;
  std::vector<outgoing*> spares_;
  std::size_t frames_out_ = 0;
  std::size_t copies_out_ = 0;
  chain<operation> flushers_;
  std::vector<peer_id> departed_;
};

} // namespace herald::actors
