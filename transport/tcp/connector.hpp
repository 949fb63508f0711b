#pragma once

#include <list>

#include "transport/tcp/handshake.hpp"
#include "transport/tcp/transport_context.hpp"

namespace herald::transport::tcp {

/// Makes one outgoing link, to a peer that may be at any of several addresses.
///
/// An address can lead nowhere, or to somebody else, as a container bridge's does. So the next one
/// is tried as soon as the last has failed or has had a head start. The first to prove the key
/// wins.
class connector {
public:
  struct target {
    credentials proof;
    std::vector<ip_address> addresses;
    connect_request ours;
    clock::time_point not_before{};

    /// If set, it starts over when all addresses have failed, and gives up at that time.
    clock::time_point retry_until{};

    /// Once the peer's kernel has taken the connection, its process may take as long as it likes.
    bool is_patient = false;

    /// The peer may be waiting for this side, and has to hear if a shortage keeps it away.
    bool is_rank = false;
  };

  /// How it ended: with a connection, or with what was tried.
  struct outcome {
    connection link;
    connect_reply reply{};
    departure failure{};
  };

  connector(transport_context& context, target wanted);
  connector(const connector&) = delete;
  connector& operator=(const connector&) = delete;
  ~connector() { drop_attempts(); }

  bool owns(int fd) const;

  /// True while the peer may be accepting this call.
  bool has_requested() const { return requested_; }

  /// Does what is due, and what its sockets allow.
  std::optional<outcome> advance(clock::time_point now);

private:
  struct attempt {
    ip_address where;
    handshake talk;
  };

  std::optional<outcome> talk_to(std::list<attempt>::iterator next);
  void start_attempts(clock::time_point now);
  bool waits_out(int shortage, const ip_address& where, clock::time_point now);
  std::optional<outcome> give_up_or_retry(clock::time_point now);
  void extend_deadline();
  void note_failure(const ip_address& where, std::string_view cause);
  void drop(std::list<attempt>::iterator ended);
  void drop_attempts();

  transport_context& context_;
  target target_;
  std::list<attempt> attempts_;
  std::size_t started_ = 0; ///< How many of the addresses have been tried in this round.
  clock::time_point next_start_;
  clock::time_point deadline_;
  clock::time_point last_deadline_;              ///< It is never put off beyond this.
  std::optional<clock::time_point> short_since_; ///< Of a descriptor to dial with.
  clock::duration backoff_ = std::chrono::milliseconds(10);
  std::string failures_;
  std::string earlier_failures_; ///< Of the round before.
  unsigned redials_ = 0;
  bool requested_ = false;
  bool yielded_ = false; ///< The peer has dialled too, and its connection is to be the link.
  bool rejected_ = false;
  bool is_full_ = false;
  /// The peer has answered, or this side lacked the resources to dial.
  bool peer_may_be_well_ = false;
};

} // namespace herald::transport::tcp
