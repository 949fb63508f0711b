#include "actors/protocols/matching/posted_queue.hpp"

#include <algorithm>

namespace herald::actors {

void posted_queue::remove(operation& receive) {
  if (receive.number >= first_recent_) return recent_.erase(receive);
  const wildcards kind = wildcards::of(receive.match);
  table_for(kind).erase(kind.key(receive.match.wanted), receive);
  hashed_.erase(receive, age_slot);
}

operation* posted_queue::search(const envelope& label) {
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

operation* posted_queue::take_hashed(const envelope& label) {
  operation* oldest = nullptr;
  for (const table& each : tables_) {
    operation* candidate =
        each.receives.empty() ? nullptr : each.receives.front(each.kind.key(label));
    if (candidate != nullptr && (oldest == nullptr || candidate->number < oldest->number))
      oldest = candidate;
  }
  if (oldest != nullptr) remove(*oldest);
  return oldest;
}

void posted_queue::hash_recent() {
  while (operation* receive = recent_.pop_front()) {
    hashed_.push_back(*receive, age_slot);
    const wildcards kind = wildcards::of(receive->match);
    table_for(kind).push_back(kind.key(receive->match.wanted), *receive);
  }
  first_recent_ = next_number_;
}

std::vector<operation*> posted_queue::take_if(const std::function<bool(const operation&)>& chosen) {
  hash_recent();
  std::vector<operation*> found;
  for (const table& each : tables_) {
    each.receives.for_each([&](operation& receive) {
      if (chosen(receive)) found.push_back(&receive);
    });
  }
  for (operation* receive : found) remove(*receive);
  return found;
}

/// An emptied table serves the next new kind, so their number follows the kinds in use at once.
envelope_map<operation>& posted_queue::table_for(const wildcards& kind) {
  auto found = std::ranges::find(tables_, kind, &table::kind);
  if (found == tables_.end()) {
    found = std::ranges::find_if(tables_, [](const table& each) { return each.receives.empty(); });
    if (found == tables_.end()) found = tables_.emplace(found);
    found->kind = kind;
  }
  return found->receives;
}

} // namespace herald::actors
