#pragma once

#include <map>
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
///
/// Between network adapters no processor need copy. The receiver pulls if the sender has granted
/// that, and otherwise grants a push. Whatever fails, a stream is left.
class fetcher {
public:
  fetcher(outlet& out, const sender& sends, large_path path, peer_id self, bool crowded)
      : out_(out), sends_(sends), path_(path), self_(self), crowded_(crowded) {}

  /// `receive` already names its message's peer, number and size.
  void start(operation& receive, const memory::far_place& place);

  [[gnu::noinline]] void on_data(peer_id from, std::span<const std::byte> part);
  void on_written(peer_id from, std::uint64_t number, bool completed);
  void on_pulled(outgoing& frame);
  void on_peer_lost(peer_id peer, const peer_failure& failure);

  /// The receive that a peer's next data is for.
  const operation* filling(peer_id from) const {
    const source* found = sources_.find(from);
    return found != nullptr ? found->streaming.front() : nullptr;
  }

  /// How many receives wait for their senders to move the payload.
  std::size_t awaited() const { return awaited_; }

private:
  struct landing {
    operation* receive;
    memory::grant access;
  };

  struct source {
    chain<operation> streaming; ///< In the order of their `clear` frames, as their data will be.
    std::map<std::uint64_t, landing> landings; ///< Pushes, by their messages' numbers.
    std::array<bool, 3> pull_refused{}; ///< From its private memory, its heap, and its grants.
  };

  bool should_pull(const operation& receive, const memory::far_place& place) const;
  bool try_push(operation& receive, const memory::far_place& place);
  void stream(operation& receive);
  void finish(operation& receive);

  outlet& out_;
  const sender& sends_;
  large_path path_;
  peer_id self_;
  bool crowded_;
  transport::peer_table<source> sources_;
  std::size_t awaited_ = 0;
};

} // namespace herald::actors
