#pragma once

#include <mutex>

#include "actors/protocols/rpc/peer.hpp"

namespace herald::actors::rpc {

/// What it takes to connect to a service again and again. All its connections have one context.
class dialer {
public:
  dialer(std::string text, transport::credentials proof, std::vector<transport::ip_address> where,
         std::uint64_t context, duration patience)
      : address(std::move(text)),
        retry_for(patience),
        proof_(std::move(proof)),
        context_(context),
        addresses_(std::move(where)) {}

  const std::string address; ///< As the program has given it.
  const duration retry_for;

  // Any thread may use the following.

  /// Set when a connection could not be made, so that the name should be looked up again.
  std::atomic<bool> has_failed{false};

  void move_to(std::vector<transport::ip_address> where) {
    const std::scoped_lock lock(mutex_);
    addresses_ = std::move(where);
  }

  // The rest is the actor's.

  std::shared_ptr<transport::service> new_side(time_point now) const {
    auto side = std::make_shared<transport::service>();
    side->proof = proof_;
    side->context = context_;
    side->only_calls = true;
    side->not_before = now + pause;
    if (retry_for > duration::zero()) side->retry_until = later(side->not_before, retry_for);
    const std::scoped_lock lock(mutex_);
    side->addresses = addresses_;
    return side;
  }

  static time_point later(time_point start, duration delay) {
    return delay < never - start ? start + delay : never;
  }

  std::shared_ptr<peer> current;
  duration pause{}; ///< Before the next connection. It grows while servers refuse the calls.
  bool is_closed = false;

private:
  const transport::credentials proof_;
  const std::uint64_t context_;
  mutable std::mutex mutex_;
  std::vector<transport::ip_address> addresses_;
};

} // namespace herald::actors::rpc
