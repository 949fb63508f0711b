#pragma once

#include <array>
#include <vector>

#include "actors/protocols/matching/envelope_map.hpp"
#include "actors/protocols/matching/held_message.hpp"

namespace herald::actors {

/// The messages that wait for a receive, in order of arrival.
///
/// Most receives want one of the oldest few, and cost no hashing. When one has to look deeper, an
/// index for its kind of wildcard is built, and kept up until the table is empty again. A partial
/// ignore mask walks the messages of its context and source.
class unexpected_queue {
public:
  bool empty() const { return arrivals_.empty(); }
  held_message* oldest() const { return arrivals_.front(); }

  /// Visits up to `limit` of the oldest messages, and then as many of the newest, in order.
  template <class Visitor>
  void visit_ends(std::size_t limit, Visitor visit) const {
    const held_message* middle = arrivals_.front();
    for (std::size_t i = 0; middle != nullptr && i < limit; ++i, middle = arrivals_.after(*middle))
      visit(*middle);
    if (middle == nullptr) return;
    const held_message* each = arrivals_.back();
    for (std::size_t i = 1; each != middle && i < limit; ++i) each = each->links[0].previous;
    for (; each != nullptr; each = arrivals_.after(*each)) visit(*each);
  }

  void add(held_message& message);
  void remove(held_message& message);

  /// The oldest message that `match` accepts, if there is one.
  held_message* find(const pattern& match);

  /// The message with this envelope and number, if it is still here.
  held_message* find(const envelope& label, std::uint64_t number);

  std::vector<held_message*> all_on(std::uint64_t context);

private:
  static constexpr std::size_t index_count = 4;

  held_message* first_candidate(const pattern& match, std::size_t& slot);

  chain<held_message> arrivals_;
  std::array<envelope_map<held_message>, index_count> indexes_;
  unsigned built_ = 0; ///< A bit for each index in use.
};

} // namespace herald::actors
