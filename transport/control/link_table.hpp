#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "transport/control/control_links.hpp"
#include "transport/peer_map.hpp"

namespace herald::transport {

/// A fabric's links, each of which lasts as long as its control link. It passes them their news,
/// and advances only those that have something to do.
///
/// A `Link` is made from a pointer to its transport's `Context` and its peer. Its `advance` returns
/// true while it has to be called after each poll, as it must while it is leaving.
template <class Link, class Context>
class link_table {
public:
  link_table(Context& context, control_links& control) : context_(context), control_(control) {}

  Link* find(peer_id peer) const { return links_.find(peer); }
  bool empty() const { return count_ == 0; }
  std::span<Link* const> advancing() const { return advancing_; }

  template <class Visitor>
  void for_each(Visitor visit) const {
    links_.for_each(visit);
  }

  void connect(peer_id peer, std::string_view address) {
    find(peer) == nullptr ? control_.dial(peer, address) : control_.remember(peer, address);
    obtain(peer).await();
  }

  void disconnect(peer_id peer) {
    if (Link* with = find(peer)) part_from(*with, false);
  }

  /// Has all links leave, and any that comes later.
  void close(bool is_owed) {
    if (!std::exchange(is_closing_, true)) for_each([&](Link& each) { part_from(each, is_owed); });
  }

  bool owes_frames() const { return std::ranges::any_of(advancing_, &Link::owes_frames); }

  /// Has the next `advance` see to that link.
  void attend_to(Link& with) {
    if (!std::exchange(with.is_advancing, true)) advancing_.push_back(&with);
  }

  void attend_to(peer_id peer) {
    if (Link* const with = find(peer)) attend_to(*with);
  }

  void serve_control_links() {
    control_.poll();
    while (std::optional<control_links::event> next = control_.next_event()) {
      const bool is_new = find(next->peer) == nullptr;
      if (is_new && !std::holds_alternative<control_links::opened>(next->what)) continue;
      Link& with = obtain(next->peer);
      if (is_new && is_closing_) with.leave(false);
      with.note(std::move(next->what));
      attend_to(with);
    }
  }

  /// Returns true if any has ended. The host may be waiting for that, and is asked to poll.
  bool advance() {
    const std::size_t before = count_;
    std::erase_if(advancing_, [&](Link* each) {
      each->is_advancing = each->advance();
      if (!each->has_ended()) return !each->is_advancing;
      links_.erase(each->peer());
      --count_;
      return true;
    });
    if (count_ != before) control_.owner().request_poll();
    return count_ != before;
  }

private:
  Link& obtain(peer_id peer) {
    if (find(peer) == nullptr) ++count_;
    return links_.obtain(peer, &context_, peer);
  }

  void part_from(Link& with, bool is_owed) {
    with.leave(is_owed);
    attend_to(with);
    control_.owner().request_poll();
  }

  Context& context_;
  control_links& control_;
  peer_map<Link> links_;
  std::size_t count_ = 0;
  std::vector<Link*> advancing_;
  bool is_closing_ = false;
};

} // namespace herald::transport
