#pragma once

#include <unordered_map>
#include <variant>
#include <vector>

#include "transport/shm/link.hpp"

namespace herald::transport::shm {

/// One runtime's links: how they are made, get their memory, are watched and end. What travels in
/// their rings is not its business.
class link_set {
public:
  link_set(peer_id self, std::size_t wide_budget_bytes)
      : self_(self), wide_budget_bytes_(wide_budget_bytes) {}
  link_set(const link_set&) = delete;
  link_set& operator=(const link_set&) = delete;
  ~link_set();

  const std::string& address() const { return listener_.address(); }

  // These do what the transport's operations of the same names promise.
  void open(host& owner);
  void connect(peer_id peer, std::string_view address);
  void disconnect(peer_id peer);
  void on_readable(int fd);

  /// Returns null unless the peer has an outbound ring, and has not gone.
  link* to(peer_id peer) const {
    link* found = links_.find(peer);
    return found != nullptr && found->out && !found->ending ? found : nullptr;
  }

  /// The links with an inbound ring: all that a poll looks at.
  const std::vector<link*>& readers() const { return readers_; }
  const std::vector<link*>& writers() const { return writers_; }

  /// Gives a ring its wide arena, if the budget allows.
  [[gnu::noinline]] void widen(ring_end<ring_writer>& out);

  bool has_endings() const { return !endings_.empty(); }

  /// Reports the peers that have gone, once their last frames are read. Returns how many.
  [[gnu::cold]] std::size_t report_endings();

private:
  greeting greeting_for(peer_id peer, std::string_view address) const;
  void welcome_newcomers();
  void greet(link_socket socket);
  void adopt(peer_id peer, const memory::descriptor& file, link_socket socket);
  void attend_to(link& with);
  void watch(link& with, const link_socket& socket);
  void unwatch(const link& with);
  void end(link& with, std::string cause, bool peer_may_be_well = false);
  void note_end(link& with, std::string cause, bool peer_may_be_well);
  void remove(link& with);

  peer_table<link> links_;
  std::vector<link*> readers_;
  std::vector<link*> endings_;
  std::vector<link*> writers_;
  peer_id self_;
  host* host_ = nullptr;
  listener listener_;
  std::vector<link_socket> newcomers_; ///< Accepted, but not yet greeted.
  std::unordered_map<int, link*> watched_;
  peer_table<std::monostate> lost_;
  std::size_t wide_budget_bytes_;
  std::size_t wide_bytes_ = 0;
};

} // namespace herald::transport::shm
