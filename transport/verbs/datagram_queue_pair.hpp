#pragma once

#include <deque>

#include <boost/unordered/unordered_flat_map.hpp>

#include "transport/verbs/datagram_stream.hpp"
#include "transport/verbs/queue_pair.hpp"

namespace herald::transport::verbs {

class datagram_endpoint;

/// The one queue pair with which a rail sends and receives the datagrams of all peers. It takes its
/// receive buffers from the same queue as the connections do. When that is empty, the adapter drops
/// what comes.
class datagram_queue_pair final : public queue_pair {
public:
  /// Each receive begins with room for a global routing header, whether or not there was one.
  static constexpr std::size_t routing_header_bytes = sizeof(ibv_grh);

  explicit datagram_queue_pair(rail& home);
  datagram_queue_pair(const datagram_queue_pair&) = delete;
  datagram_queue_pair& operator=(const datagram_queue_pair&) = delete;
  ~datagram_queue_pair() override;

  /// Returns the numbers by which a peer's datagrams find that endpoint.
  pair_numbers add(datagram_endpoint& user);

  /// The path is kept until the adapter has sent all that may name it.
  void remove(const pair_numbers& user, owned<ibv_ah> path);

  /// Returns false if there is no room now. A completion then makes some.
  bool send(ibv_ah* path, const pair_numbers& to, const datagram_stream::outgoing& datagram);

  /// One that wakes its peer asks for a completion.
  std::uint64_t last_request() const { return last_request_; }

  std::size_t kept_bytes = 0; ///< Of all its endpoints' frames.

private:
  struct loan {
    std::uint64_t request;
    std::byte* buffer;
    owned<ibv_ah> path;
  };

  bool receive(const ibv_wc& done, std::span<const std::byte> contents) override;
  void on_success(std::uint64_t last) override;
  void ask_for_attention() override;

  const std::uint32_t key_;
  boost::unordered_flat_map<std::uint32_t, datagram_endpoint*> endpoints_;
  std::deque<loan> loans_; ///< What the adapter has until a request completes.
  std::uint64_t last_request_ = 0;
};

} // namespace herald::transport::verbs
