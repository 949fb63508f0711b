#pragma once

#include <array>
#include <bit>
#include <memory>
#include <utility>

#include <boost/unordered/unordered_flat_map.hpp>

#include "transport/peer.hpp"

namespace herald::transport {

/// One owner's state for each peer in use. Other peers cost nothing. Entries keep their addresses,
/// and one replaces any of the same index. Even `find` is for one thread at a time.
template <class State>
class peer_map {
public:
  State* find(peer_id peer) const {
    const cached& guess = cache_[peer.index % cache_size];
    if (guess.is_for(peer)) [[likely]]
      return guess.state;
    return look_up(peer);
  }

  /// The same for a fast path, which has `find` to fall back on. It calls nothing.
  State* find_if_recent(peer_id peer) const {
    const cached& guess = cache_[peer.index % cache_size];
    return guess.is_for(peer) ? guess.state : nullptr;
  }

  /// Returns the peer's entry, made from `arguments` if it is new.
  template <class... Arguments>
  State& obtain(peer_id peer, Arguments... arguments) {
    if (State* state = find(peer)) [[likely]]
      return *state;
    return insert(peer, std::move(arguments)...);
  }

  void erase(peer_id peer) {
    if (find(peer) == nullptr) return;
    cache_[peer.index % cache_size].state = nullptr;
    entries_.erase(peer.index);
    if (entries_.size() < entries_.bucket_count() / 8) entries_.rehash(0);
  }

  /// `visit` must not add or erase an entry.
  template <class Visitor>
  void for_each(Visitor visit) const {
    for (const auto& [index, each] : entries_) visit(*each.state);
  }

private:
  struct entry {
    std::uint32_t generation;
    std::unique_ptr<State> state;
  };

  /// The latest answer for some of the indices. Each message does several look-ups, and this
  /// spares them the hashing.
  struct cached {
    bool is_for(peer_id other) const {
      return std::bit_cast<std::uint64_t>(peer) == std::bit_cast<std::uint64_t>(other);
    }

    peer_id peer;
    State* state = nullptr;
  };
  static constexpr std::size_t cache_size = 16;

  [[gnu::noinline]] State* look_up(peer_id peer) const {
    const auto found = entries_.find(peer.index);
    const bool is_here = found != entries_.end() && found->second.generation == peer.generation;
    State* const state = is_here ? found->second.state.get() : nullptr;
    cache_[peer.index % cache_size] = {peer, state};
    return state;
  }

  template <class... Arguments>
  [[gnu::cold, gnu::noinline]] State& insert(peer_id peer, Arguments... arguments) {
    entries_[peer.index] = {peer.generation, std::make_unique<State>(std::move(arguments)...)};
    return *look_up(peer);
  }

  mutable std::array<cached, cache_size> cache_{};
  boost::unordered_flat_map<std::uint32_t, entry> entries_;
};

} // namespace herald::transport
