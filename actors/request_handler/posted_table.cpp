#include "actors/request_handler/posted_table.hpp"

#include <algorithm>

namespace herald::actors {

void posted_table::remove(operation& receive) {
  if (receive.number >= first_recent_) return recent_.erase(receive);
  const wildcards kind = wildcards::of(receive.match);
  shelf_for(kind).erase(kind.key(receive.match.wanted), receive);
  hashed_.erase(receive, age_slot);
}

operation* posted_table::search(const envelope& label) {
  if (operation* hashed = take_hashed(label)) return hashed;
  operation* receive = recent_.front();
  for (int depth = 0; receive != nullptr; ++depth, receive = chain<operation>::after(*receive)) {
    if (depth == shallow_depth) {
      hash_recent();
      return take_hashed(label);
    }
    if (receive->match.accepts(label)) {
      recent_.erase(*receive);
      break;
    }
  }
  return receive;
}

operation* posted_table::take_hashed(const envelope& label) {
  operation* oldest = nullptr;
  for (const shelf& each : shelves_) {
    operation* candidate =
        each.receives.empty() ? nullptr : each.receives.front(each.kind.key(label));
    if (candidate != nullptr && (oldest == nullptr || candidate->number < oldest->number))
      oldest = candidate;
  }
  if (oldest != nullptr) remove(*oldest);
  return oldest;
}

void posted_table::hash_recent() {
  while (operation* receive = recent_.pop_front()) {
    hashed_.push_back(*receive, age_slot);
    const wildcards kind = wildcards::of(receive->match);
    shelf_for(kind).push_back(kind.key(receive->match.wanted), *receive);
  }
  first_recent_ = next_number_;
}

std::vector<operation*> posted_table::take_if(const std::function<bool(const operation&)>& chosen) {
  hash_recent();
  std::vector<operation*> found;
  for (const shelf& each : shelves_) {
    each.receives.for_each([&](operation& receive) {
      if (chosen(receive)) found.push_back(&receive);
    });
  }
  for (operation* receive : found) remove(*receive);
  return found;
}

/// An emptied shelf serves the next new kind, so their number follows the kinds in use at once.
envelope_map<operation>& posted_table::shelf_for(const wildcards& kind) {
  auto found = std::ranges::find(shelves_, kind, &shelf::kind);
  if (found == shelves_.end()) {
    found = std::ranges::find_if(shelves_, [](const shelf& each) { return each.receives.empty(); });
    if (found == shelves_.end()) found = shelves_.emplace(found);
    found->kind = kind;
  }
  return found->receives;
}

} // namespace herald::actors
