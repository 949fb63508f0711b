#pragma once

#include <chrono>

#include "transport/verbs/rail.hpp"

namespace herald::transport::verbs {

/// What it takes to connect a queue pair, besides the other's number.
struct route {
  const options& settings;
  std::chrono::nanoseconds timeout; ///< How long the peer's adapter may be silent.
  port_address to;
  std::uint32_t our_first_packet;
  std::uint32_t their_first_packet;
};

/// One end of a reliable connection. It keeps its send queue from overrunning.
///
/// Requests are numbered, and complete in order. So only some ask for a completion, which then
/// stands for all before it. The first failure sticks, and the owner finds it after the poll.
class queue_pair {
public:
  queue_pair(const queue_pair&) = delete;
  queue_pair& operator=(const queue_pair&) = delete;
  virtual ~queue_pair() { dismantle(); }

  bool receives() const { return resources_.handle->srq != nullptr; }

  /// Drops all that comes from now on. Returns how many frames it has taken, modulo 2^32.
  virtual std::uint32_t mute() { return 0; }

  rail& home() const { return home_; }
  std::uint32_t number() const { return resources_.handle->qp_num; }

  /// Throws `std::system_error` if the device refuses, as it does on RoCE when there is no route.
  void connect(const route& way, std::uint32_t their_number);

  /// Posts a request that completes if the peer's adapter answers, and does nothing else.
  void probe();

  /// Makes sure that a completion will come for all that has been posted.
  void ask_for_completion();
  bool is_idle() const { return completed_ == posted_; }

  /// How often the queue of its completions has been seen empty.
  std::uint64_t times_emptied() const { return resources_.reserved.where->times_emptied; }

  const std::string& fault() const { return fault_; }
  bool has_failed() const { return !fault_.empty(); }
  void fail(const std::string& cause);
  void fail(const ibv_wc& done);

  /// Stops it for good. What it has received is still delivered.
  void halt();

  // For the rail.
  void on_completion(const ibv_wc& done);
  virtual bool receive(const ibv_wc& /*done*/, std::span<const std::byte> /*contents*/) {
    return true;
  }

protected:
  /// Throws `std::runtime_error` if the rail is down, or has no room for it.
  queue_pair(rail& home, bool receives);

  void dismantle();

  /// The last two slots are kept for an empty send, and for `ask_for_completion`.
  bool has_room() const { return posted_ - completed_ < depth_ - 2 && !has_failed(); }
  bool has_room_for_empty_send() const {
    return posted_ - completed_ < depth_ - 1 && !has_failed();
  }

  /// Returns the request's number. It asks for a completion if one is due, or it is `awaited`.
  std::uint64_t post(ibv_send_wr& request, bool awaited);

  /// Reports that all requests up to this one have succeeded.
  virtual void on_success(std::uint64_t last) = 0;

private:
  void change(ibv_qp_attr& to, int fields, const char* attempt);

  rail& home_;
  const unsigned depth_;
  rail::pair_resources resources_;
  std::uint64_t posted_;
  std::uint64_t asked_; ///< The last request that asked for a completion.
  std::uint64_t completed_;
  std::string fault_;
};

} // namespace herald::transport::verbs
