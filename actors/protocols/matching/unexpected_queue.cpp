#include "actors/protocols/matching/unexpected_queue.hpp"

namespace herald::actors {
namespace {

constexpr std::uint64_t all_bits = ~std::uint64_t{0};
constexpr std::array<wildcards, 4> index_kinds{
    {{0, false}, {0, true}, {all_bits, false}, {all_bits, true}}};

envelope key_for(std::size_t index, envelope label) {
  label.bits &= ~unmatched_bits(label.context);
  return index_kinds[index].key(label);
}

std::size_t index_for(const pattern& match) {
  const bool has_mask = (match.ignore & ~unmatched_bits(match.wanted.context)) != 0;
  return (has_mask ? 2U : 0U) + (match.wanted.source == any_source ? 1U : 0U);
}

using messages = chain<held_message>;

} // namespace

void unexpected_queue::add(held_message& message) {
  arrivals_.push_back(message);
  for (std::size_t i = 0; built_ >> i != 0; ++i) {
    if ((built_ >> i & 1) != 0) indexes_[i].push_back(key_for(i, message.label), message, i + 1);
  }
}

void unexpected_queue::remove(held_message& message) {
  arrivals_.erase(message);
  for (std::size_t i = 0; built_ >> i != 0; ++i) {
    if ((built_ >> i & 1) != 0) indexes_[i].erase(key_for(i, message.label), message, i + 1);
  }
  if (arrivals_.empty()) built_ = 0;
}

held_message* unexpected_queue::find(const pattern& match) {
  held_message* message = arrivals_.front();
  for (int depth = 0; depth < shallow_depth; ++depth, message = messages::after(*message)) {
    if (message == nullptr || match.accepts(message->label)) return message;
  }
  std::size_t slot = 0;
  message = first_candidate(match, slot);
  while (message != nullptr && !match.accepts(message->label))
    message = messages::after(*message, slot);
  return message;
}

held_message* unexpected_queue::find(const envelope& label, std::uint64_t number) {
  std::size_t slot = 0;
  held_message* message = first_candidate({label, 0}, slot);
  while (message != nullptr && (message->number != number || message->label != label))
    message = messages::after(*message, slot);
  return message;
}

std::vector<held_message*> unexpected_queue::all_on(std::uint64_t context) {
  std::vector<held_message*> found;
  std::size_t slot = 0;
  for (held_message* each = first_candidate({{context, 0, any_source}, all_bits}, slot);
       each != nullptr; each = messages::after(*each, slot))
    found.push_back(each);
  return found;
}

/// Returns the start of the chain that holds every message which `match` might accept.
held_message* unexpected_queue::first_candidate(const pattern& match, std::size_t& slot) {
  if (arrivals_.empty()) return nullptr;
  const std::size_t i = index_for(match);
  slot = i + 1;
  if ((built_ >> i & 1) == 0) {
    built_ |= 1U << i;
    for (held_message* each = arrivals_.front(); each != nullptr; each = messages::after(*each)) {
      indexes_[i].push_back(key_for(i, each->label), *each, slot);
    }
  }
  return indexes_[i].front(key_for(i, match.wanted));
}

} // namespace herald::actors
