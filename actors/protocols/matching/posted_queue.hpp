#pragma once

#include <functional>
#include <vector>

#include "actors/protocols/matching/envelope_map.hpp"

namespace herald::actors {

/// The receives that wait for a message.
///
/// Most messages are for one of the oldest few receives, so new receives only join a queue. When a
/// message has to look deeper, the queue moves into hash tables, one for each kind of wildcard in
/// use. A message then costs one look-up per kind, however many receives wait.
class posted_queue {
public:
  bool empty() const { return recent_.empty() && hashed_.empty(); }

  void add(operation& receive) {
    receive.number = next_number_++;
    recent_.push_back(receive);
  }

  void remove(operation& receive);

  const operation* oldest() const { return hashed_.empty() ? recent_.front() : hashed_.front(); }

  template <class Visitor>
  void visit_oldest(std::size_t limit, Visitor visit) const {
    for (const auto& [queue, slot] : {std::pair{&hashed_, age_slot}, {&recent_, 0}}) {
      for (const operation* each = queue->front(); each != nullptr && limit != 0;
           each = queue->after(*each, slot), --limit)
        visit(*each);
    }
  }

  /// Removes and returns the oldest receive that accepts `label`, if there is one.
  operation* take(const envelope& label) {
    operation* oldest = recent_.front();
    if (hashed_.empty() && (oldest == nullptr || oldest->match.accepts(label))) [[likely]] {
      return recent_.pop_front();
    }
    return search(label);
  }

  /// The oldest receive, from which the rest follow in order. Null if any are hashed.
  operation* first_in_line() const { return hashed_.empty() ? recent_.front() : nullptr; }

  /// Removes all from that one up to `next`, which may be null. Their own links stay as they are.
  void remove_before(operation* next) { recent_.drop_before(next); }

  /// Removes and returns the receives that `chosen` picks.
  std::vector<operation*> take_if(const std::function<bool(const operation&)>& chosen);

private:
  static constexpr std::size_t age_slot = 1;

  struct table {
    wildcards kind;
    envelope_map<operation> receives;
  };

  [[gnu::noinline]] operation* search(const envelope& label);
  operation* take_hashed(const envelope& label);
  void hash_recent();
  envelope_map<operation>& table_for(const wildcards& kind);

  chain<operation> recent_; ///< All younger than any hashed receive.
  std::vector<table> tables_;
  std::uint64_t next_number_ = 0;
  std::uint64_t first_recent_ = 0; ///< Receives with lower numbers are hashed.
  chain<operation> hashed_;        ///< In order of age, through `age_slot`.
};

} // namespace herald::actors
