#pragma once

#include <cstddef>

namespace herald::actors {

template <class Node>
struct chain_link {
  Node* previous;
  Node* next;
};

/// A queue of nodes that it does not own, linked through their array `links`.
///
/// Unlike Boost's intrusive list it is two plain pointers, so it can travel in a message and move
/// within a flat hash table. A node is in several chains at once by using a `slot` for each.
template <class Node>
class chain {
public:
  bool empty() const { return first_ == nullptr; }
  Node* front() const { return first_; }
  Node* back() const { return last_; }
  static Node* after(const Node& node, std::size_t slot = 0) { return node.links[slot].next; }

  void push_back(Node& node, std::size_t slot = 0) {
    node.links[slot] = {last_, nullptr};
    (last_ != nullptr ? last_->links[slot].next : first_) = &node;
    last_ = &node;
  }

  void push_front(Node& node) {
    node.links[0] = {nullptr, first_};
    (first_ != nullptr ? first_->links[0].previous : last_) = &node;
    first_ = &node;
  }

  void erase(Node& node, std::size_t slot = 0) {
    const auto [previous, next] = node.links[slot];
    (previous != nullptr ? previous->links[slot].next : first_) = next;
    (next != nullptr ? next->links[slot].previous : last_) = previous;
  }

  /// Returns null if the chain is empty.
  Node* pop_front() {
    Node* node = first_;
    if (node == nullptr) return nullptr;
    drop_before(node->links[0].next);
    return node;
  }

  /// Makes `node` the first. Null empties the chain.
  void drop_before(Node* node) {
    first_ = node;
    (node != nullptr ? node->links[0].previous : last_) = nullptr;
  }

private:
  Node* first_ = nullptr;
  Node* last_ = nullptr;
};

} // namespace herald::actors
