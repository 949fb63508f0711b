#pragma once

#include <list>

#include "transport/tcp/handshake.hpp"
#include "transport/tcp/workshop.hpp"

namespace herald::transport::tcp {

/// The making of one link, to a peer that may be at any of several addresses.
///
/// An address can lead nowhere, or to somebody else, as a container bridge's does. So the next one
/// is tried as soon as the last has failed or has had a head start. The first to prove the key
/// wins.
class outgoing_call {
public:
  struct target {
    key secret;
    std::vector<address> addresses;
    claim ours;
    clock::time_point retry_until; ///< Until then, it starts over when all addresses have failed.

    /// Once the peer's kernel has taken the connection, its process may take as long as it likes.
    bool is_patient = false;
  };

  /// How it ended: with a connection, or with what was tried.
  struct outcome {
    memory::socket connection;
    std::string introduction;
    std::string failure;
    bool rejected = false; ///< The other side has another key or another protocol.
    bool peer_may_be_well = false;
  };

  outgoing_call(workshop& shop, target wanted) : shop_(shop), target_(std::move(wanted)) {}
  outgoing_call(const outgoing_call&) = delete;
  outgoing_call& operator=(const outgoing_call&) = delete;
  ~outgoing_call() { drop_attempts(); }

  bool owns(int fd) const;

  /// True while the peer may be accepting this call.
  bool has_claimed() const { return claimed_; }

  /// Does what is due, and what its sockets allow.
  std::optional<outcome> advance(clock::time_point now);

private:
  struct attempt {
    address where;
    handshake talk;
  };

  std::optional<outcome> talk_to(std::list<attempt>::iterator next);
  void start_attempts(clock::time_point now);
  std::optional<outcome> give_up_or_retry(clock::time_point now);
  void extend_deadline();
  void note_failure(const address& where, std::string_view cause);
  void drop(std::list<attempt>::iterator ended);
  void drop_attempts();

  workshop& shop_;
  target target_;
  std::list<attempt> attempts_;
  std::size_t started_ = 0; ///< How many of the addresses have been tried in this round.
  clock::time_point next_start_;
  clock::time_point deadline_;
  clock::duration backoff_ = std::chrono::milliseconds(10);
  std::string failures_;
  unsigned redials_ = 0;
  bool claimed_ = false;
  bool yielded_ = false; ///< The peer's own call is to be the link.
  bool rejected_ = false;
  bool peer_may_be_well_ = false; ///< It has answered, or this side could not ask.
};

} // namespace herald::transport::tcp
