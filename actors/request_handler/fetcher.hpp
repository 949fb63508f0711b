#pragma once

#include <span>

#include "actors/request_handler/options.hpp"
#include "actors/request_handler/outlet.hpp"
#include "actors/request_handler/sender.hpp"

namespace herald::actors {

/// Copies the next part of a message into its receive, dropping what does not fit.
void fill(operation& receive, std::span<const std::byte> part);

/// Gets the payloads of matched offers from their senders.
///
/// A stream is the fastest way, because both sides copy. But it needs them to take turns, and on a
/// crowded host each turn is a thread switch. So when every rank there is sending large messages,
/// and most rings are narrow, a pull is better: one side finishes alone.
/// From the sender's shared heap a pull is one plain copy, and always chosen.
class fetcher {
public:
  fetcher(outlet& out, const sender& sends, large_path path, peer_id self, bool crowded)
      : out_(out), sends_(sends), path_(path), self_(self), crowded_(crowded) {}

  /// `receive` already names its message's peer, number and size.
  void start(operation& receive, std::uint64_t address);

  [[gnu::noinline]] void on_data(peer_id from, std::span<const std::byte> part);
  void on_pulled(outgoing& frame);
  void on_peer_lost(peer_id peer, const peer_failure& failure);

  /// The receive that a peer's next data is for.
  const operation* filling(peer_id from) const {
    const source* found = sources_.find(from);
    return found != nullptr ? found->streaming.front() : nullptr;
  }

  std::size_t streams() const { return streams_; }
  std::size_t pulls() const { return pulls_; }

private:
  struct source {
    chain<operation> streaming; ///< In the order of their `clear` frames, as their data will be.
    std::array<bool, 2> pull_refused{}; ///< From its private memory, and from its heap.
  };

  bool should_pull(const operation& receive, std::uint64_t address) const;
  void stream(operation& receive);
  void finish(operation& receive);

  outlet& out_;
  const sender& sends_;
  large_path path_;
  peer_id self_;
  bool crowded_;
  transport::peer_table<source> sources_;
  std::size_t streams_ = 0;
  std::size_t pulls_ = 0;
};

} // namespace herald::actors
