#pragma once

#include <algorithm>
#include <vector>

#include "actors/request_handler/envelope_map.hpp"

namespace herald::actors {

/// The receives that wait for a message.
///
/// Each kind of wildcard in use has a hash table, so a message costs one look-up per kind however
/// many receives wait. Among the candidates, the one posted first wins.
class posted_table {
public:
  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }

  void add(operation& receive) {
    receive.number = next_number_++;
    const wildcards kind = wildcards::of(receive.match);
    shelf_for(kind).push_back(kind.key(receive.match.wanted), receive);
    ++size_;
  }

  void remove(operation& receive) {
    const wildcards kind = wildcards::of(receive.match);
    shelf_for(kind).erase(kind.key(receive.match.wanted), receive);
    --size_;
  }

  /// Removes and returns the oldest receive that accepts `label`, if there is one.
  operation* take(const envelope& label) {
    if (shelves_.size() == 1) [[likely]] { // One look-up, and not two.
      operation* only = shelves_[0].receives.pop_front(shelves_[0].kind.key(label));
      if (only != nullptr) --size_;
      return only;
    }
    operation* oldest = nullptr;
    for (const shelf& each : shelves_) {
      if (each.receives.empty()) continue;
      operation* candidate = each.receives.front(each.kind.key(label));
      if (candidate != nullptr && (oldest == nullptr || candidate->number < oldest->number)) {
        oldest = candidate;
      }
    }
    if (oldest != nullptr) remove(*oldest);
    return oldest;
  }

  /// Removes and returns the receives that only `peer` could satisfy.
  std::vector<operation*> take_from(peer_id peer) {
    std::vector<operation*> found;
    for (const shelf& each : shelves_) {
      if (each.kind.any_source) continue;
      each.receives.for_each([&](operation& receive) {
        if (receive.peer == peer) found.push_back(&receive);
      });
    }
    for (operation* receive : found) remove(*receive);
    return found;
  }

private:
  struct shelf {
    wildcards kind;
    envelope_map<operation> receives;
  };

  /// An emptied shelf serves the next new kind, so their number follows the kinds in use at once.
  envelope_map<operation>& shelf_for(const wildcards& kind) {
    for (shelf& each : shelves_) {
      if (each.kind == kind) [[likely]]
        return each.receives;
    }
    auto spare =
        std::ranges::find_if(shelves_, [](const shelf& each) { return each.receives.empty(); });
    if (spare == shelves_.end()) spare = shelves_.emplace(spare);
    spare->kind = kind;
    return spare->receives;
  }

  std::vector<shelf> shelves_;
  std::uint64_t next_number_ = 0;
  std::size_t size_ = 0;
};

} // namespace herald::actors
