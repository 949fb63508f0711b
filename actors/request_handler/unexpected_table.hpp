#pragma once

#include <array>

#include "actors/request_handler/envelope_map.hpp"
#include "actors/request_handler/held_message.hpp"

namespace herald::actors {

/// The messages that wait for a receive, in order of arrival.
///
/// Most receives want one of the oldest few, and cost no hashing. When one has to look deeper, an
/// index for its kind of wildcard is built, and kept up until the table is empty again. A partial
/// ignore mask walks the messages of its context and source.
class unexpected_table {
public:
  bool empty() const { return arrivals_.empty(); }
  held_message* oldest() const { return arrivals_.front(); }

  void add(held_message& message);
  void remove(held_message& message);

  /// The oldest message that `match` accepts, if there is one.
  held_message* find(const pattern& match);

  /// The message with this envelope and number, if it is still here.
  held_message* find(const envelope& label, std::uint64_t number);

private:
  static constexpr std::size_t index_count = 4;

  held_message* first_candidate(const pattern& match, std::size_t& slot);

  chain<held_message> arrivals_;
  std::array<envelope_map<held_message>, index_count> indexes_;
  unsigned built_ = 0; ///< A bit for each index in use.
};

} // namespace herald::actors
