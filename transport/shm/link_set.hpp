#pragma once

#include <unordered_map>
#include <variant>
#include <vector>

#include "transport/shm/link.hpp"
#include "transport/shm/retry_timer.hpp"
#include "transport/shm/shm_transport.hpp"

namespace herald::transport::shm {

/// One runtime's links: how they are made, get their memory, are watched and end. It does not read
/// or write their rings.
class link_set {
public:
  link_set(peer_id self, const options& settings)
      : self_(self),
        connect_timeout_(settings.connect_timeout),
        wide_budget_bytes_(settings.wide_budget_bytes) {}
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
  // Making links, in link_setup.cpp.
  greeting greeting_for(peer_id peer, std::string_view address) const;
  void try_to_dial(link& to);
  void give_up_dialling(link& to, int shortage);
  void accept_pending();
  bool greet(link_socket socket, bool gives_up);
  link* link_for_caller(const greeting& hello);
  void adopt(link& from, std::span<const memory::descriptor> files, link_socket socket);
  void retry();

  void read_sockets(link& with);
  void watch(link& with, const link_socket& socket);
  void unwatch(const link& with);
  void end(link& with, std::string cause, bool peer_may_be_well = false);
  void note_end(link& with, std::string cause, bool peer_may_be_well);
  bool may_yet_call(const link& with) const;
  void remove(link& with);

  peer_map<link> links_;
  std::vector<link*> readers_;
  std::vector<link*> endings_;
  std::vector<link*> writers_;
  peer_id self_;
  const clock::duration connect_timeout_;
  host* host_ = nullptr;
  retry_timer retries_;
  std::vector<peer_id> dialling_; ///< To be tried again.
  listener listener_;
  std::vector<link_socket> pending_sockets_;            ///< Accepted, but not yet greeted.
  std::optional<clock::time_point> callers_wait_since_; ///< For a descriptor of this process.
  std::unordered_map<int, link*> watched_;
  peer_map<std::monostate> lost_;
  std::size_t wide_budget_bytes_;
  std::size_t wide_bytes_ = 0;
};

} // namespace herald::transport::shm
