#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace herald::transport {

/// Names another runtime. An index may be used again; its generation tells the users apart.
///
/// An external peer, which is a rank of another job, keeps its index for good. Its generation
/// is a mark and its rank there.
struct peer_id {
  static constexpr std::uint32_t external_mark = 1U << 31;

  bool is_external() const { return (generation & external_mark) != 0; }
  std::uint32_t rank_in_its_job() const {
    return is_external() ? generation & ~external_mark : index;
  }

  std::uint32_t index = 0;
  std::uint32_t generation = 0;

  friend auto operator<=>(peer_id, peer_id) = default;
};

/// Names a runtime to those of every job, where an id means something only to its own.
struct global_name {
  std::uint64_t job = 0;
  std::uint64_t rank = 0;

  friend auto operator<=>(global_name, global_name) = default;
};

/// One owner's state for each peer in use. A peer that is not in use costs one empty slot.
/// Entries keep their addresses.
template <class State>
class peer_map {
public:
  State* find(peer_id peer) const {
    if (peer.index >= length_) return nullptr;
    const slot& found = slots_[peer.index];
    return found.generation == peer.generation ? found.state.get() : nullptr;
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
    slots_[peer.index].state.reset();
    while (!slots_.empty() && !slots_.back().state) slots_.pop_back();
    if (slots_.size() < slots_.capacity() / 4) slots_.shrink_to_fit();
    length_ = slots_.size();
  }

  template <class Visitor>
  void for_each(Visitor visit) const {
    for (const slot& each : slots_) {
      if (each.state) visit(*each.state);
    }
  }

private:
  struct slot {
    std::unique_ptr<State> state;
    std::uint32_t generation = 0;
  };

  template <class... Arguments>
  [[gnu::cold, gnu::noinline]] State& insert(peer_id peer, Arguments... arguments) {
    if (peer.index >= slots_.size()) slots_.resize(length_ = peer.index + std::size_t{1});
    slots_[peer.index] = {std::make_unique<State>(std::move(arguments)...), peer.generation};
    return *slots_[peer.index].state;
  }

  std::vector<slot> slots_;
  std::size_t length_ = 0; ///< Of `slots_`. Each message does several look-ups.
};

} // namespace herald::transport
