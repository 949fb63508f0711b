#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "actors/operations/operation.hpp"

namespace herald::actors {

/// Walking this many nodes of a plain queue costs about as much as one look-up.
inline constexpr int shallow_depth = 8;

/// Queues of nodes, each found by an envelope in constant time.
template <class Node>
class envelope_map {
public:
  bool empty() const { return queues_.empty(); }

  Node* front(const envelope& key) const {
    const auto found = queues_.find(key);
    return found == queues_.end() ? nullptr : found->second.front();
  }

  void push_back(const envelope& key, Node& node, std::size_t slot = 0) {
    queues_[key].push_back(node, slot);
  }

  void erase(const envelope& key, Node& node, std::size_t slot = 0) {
    const auto found = queues_.find(key);
    found->second.erase(node, slot);
    if (found->second.empty()) queues_.erase(found);
  }

  template <class Visitor>
  void for_each(Visitor visit) const {
    for (const auto& [key, queue] : queues_) {
      for (Node* node = queue.front(); node != nullptr; node = queue.after(*node)) visit(*node);
    }
  }

private:
  /// Only spreads the fields apart; the table mixes the result.
  struct hash {
    std::size_t operator()(const envelope& key) const {
      return key.context * 0x9e3779b97f4a7c15 + key.bits +
             static_cast<std::uint32_t>(key.source) * 0xc2b2ae3d27d4eb4f;
    }
  };

  boost::unordered_flat_map<envelope, chain<Node>, hash> queues_;
};

/// A kind of pattern: which parts of an envelope it disregards.
struct wildcards {
  std::uint64_t ignore;
  bool any_source;

  static wildcards of(const pattern& match) {
    return {match.ignore, match.wanted.source == actors::any_source};
  }

  /// The key that all envelopes share which one pattern of this kind accepts.
  envelope key(const envelope& label) const {
    return {label.context, label.bits & ~ignore, any_source ? actors::any_source : label.source};
  }

  friend bool operator==(const wildcards&, const wildcards&) = default;
};

} // namespace herald::actors
