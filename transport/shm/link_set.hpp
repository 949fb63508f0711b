#pragma once

#include <functional>
#include <unordered_map>
#include <variant>
#include <vector>

#include "transport/peer_map.hpp"
#include "transport/shm/link.hpp"
#include "transport/shm/retry_timer.hpp"
#include "transport/shm/shm_transport.hpp"

namespace herald::transport::shm {

/// One runtime's links as sockets: how they are made, watched, read and ended. It knows nothing of
/// rings or of the inbox.
class link_set {
public:
  /// What has come on a socket. It is valid until the next is read.
  struct incoming {
    record head;
    std::span<const std::byte> bytes; ///< The head and the payload.
    memory::descriptor file;
  };

  /// `forget` sees each link before it goes.
  link_set(const options& settings, std::function<void(link&)> forget)
      : settings_(settings), forget_(std::move(forget)) {}
  link_set(const link_set&) = delete;
  link_set& operator=(const link_set&) = delete;
  ~link_set();

  const std::string& address() const { return listener_.address(); }

  // These do what the transport's operations of the same names promise.
  void open(host& owner);
  void connect(peer_id peer, std::string_view address);
  void disconnect(peer_id peer);

  /// Returns the link whose socket that is, if it is one's.
  link* on_readable(int fd);

  link* find(peer_id peer) const { return links_.find(peer); }
  link* find_if_recent(peer_id peer) const { return links_.find_if_recent(peer); }

  /// Ranks of any job are trusted, and a service's peers are not.
  bool is_trusted(const link& with) const {
    return with.peer.index < settings_.job_size || with.peer.is_external();
  }

  /// Sends a frame on the socket. If there is no room, a poll follows once there is.
  post_result send_frame(link& to, std::uint32_t number, const frame_header& header,
                         const memory::buffer& payload, std::size_t offset);

  /// Reads the next record of a link that `is_readable`. Gives nothing for one that it has dealt
  /// with itself, and when it finds that there is no more to read.
  std::optional<incoming> receive(link& from);

  /// The links that have more to do than a ring to poll. The receiver takes them off the list.
  std::vector<link*>& active() { return active_; }
  void activate(link& with);

  /// Ends a link whose peer has broken the protocol.
  void abandon(link& with, std::string cause);

  /// Reports and removes a link that has an `ending`, and whose frames have all been delivered.
  /// Returns false if it has to wait. It is then activated later.
  bool report_ending(link& with);

private:
  // Making links, in link_setup.cpp.
  greeting greeting_for(peer_id peer, std::string_view address) const;
  std::vector<int> heap_files_for(const link& with) const;
  void try_to_dial(link& to);
  void give_up_dialling(link& to, int shortage);
  void accept_pending();
  void greet(link_socket socket, bool is_from_reserve);
  link* link_for_caller(const greeting& hello);
  void adopt(link& from, link_socket socket, std::uint64_t precedence);
  void attach_heap(link& from, const memory::descriptor& file) const;
  void retry();

  // Watching, reading and ending them, in link_set.cpp.
  void watch(link& with, const link_socket& socket);
  void watch_process(link& with, pid_t process);
  void close(std::optional<link_socket>& socket);
  void mark_readable(link& with);
  bool take(link& from, const incoming& got);
  void on_hang_up(link& from);
  void end(link& with, std::string cause, bool peer_may_be_well = false);
  bool may_yet_call(const link& with) const;
  void remove(link& with);

  const options settings_;
  const std::function<void(link&)> forget_;
  peer_map<link> links_;
  std::vector<link*> active_;
  host* host_ = nullptr;
  retry_timer retries_;
  std::vector<peer_id> to_retry_; ///< Those that wait to be dialled, or to have their end reported.
  listener listener_;
  std::vector<link_socket> pending_sockets_;            ///< Accepted, but not yet greeted.
  std::optional<clock::time_point> callers_wait_since_; ///< For a descriptor of this process.
  std::unordered_map<int, link*> watched_;
  const link* watched_stranger_ = nullptr; ///< The one outside the job whose process is watched.
  peer_map<std::monostate> lost_;
  std::vector<std::byte> scratch_; ///< For one record, coming or going.
};

} // namespace herald::transport::shm
