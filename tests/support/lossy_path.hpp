#pragma once

#include <map>

#include "tests/support/data.hpp"
#include "transport/verbs/datagram_stream.hpp"

namespace herald::test {

/// Both ends of a datagram stream, and a wire between them that loses, doubles and reorders.
class lossy_path {
public:
  using stream = transport::verbs::datagram_stream;
  using time_point = stream::time_point;

  /// One datagram in `odds` is lost, another doubled, and another finds no room to leave.
  lossy_path(dice& luck, std::size_t odds, std::chrono::nanoseconds longest_delay,
             std::uint32_t first_number = 0)
      : ends{stream(first_number), stream(first_number)},
        luck_(luck),
        odds_(odds),
        longest_delay_(longest_delay) {}

  /// Does all that is due. `deliver` gets the receiving end's index and a frame, and may refuse it.
  template <class Deliver>
  void advance(time_point now, Deliver deliver) {
    for (; !in_flight_.empty() && in_flight_.begin()->first <= now;
         in_flight_.erase(in_flight_.begin())) {
      const datagram& next = in_flight_.begin()->second;
      if (!ends.at(next.to).receive(next.header, next.contents, now,
                                    [&](stream::frame each) { return deliver(next.to, each); }))
        break;
    }
    for (const std::size_t from : {0U, 1U}) {
      ends.at(from).on_time(now);
      ends.at(from).transmit([&](const stream::outgoing& next) { return send(from, next, now); });
    }
  }

  /// When something is next due, if that is ever.
  time_point next_event(time_point now) const {
    if (ends[0].has_datagrams_due() || ends[1].has_datagrams_due()) return now;
    return std::min({ends[0].deadline(), ends[1].deadline(),
                     in_flight_.empty() ? stream::never : in_flight_.begin()->first});
  }

  std::array<stream, 2> ends;
  std::size_t datagrams = 0;
  std::size_t resent = 0;

private:
  struct datagram {
    std::size_t to;
    transport::verbs::datagram_header header;
    bytes contents;
  };

  bool is_unlucky() { return odds_ != 0 && luck_.one_in(odds_); }

  bool send(std::size_t from, const stream::outgoing& next, time_point now) {
    if (is_unlucky()) return false;
    ++datagrams;
    resent += next.is_resent ? 1 : 0;
    for (int copies = is_unlucky() ? 0 : is_unlucky() ? 2 : 1; copies != 0; --copies) {
      const auto longest = static_cast<std::size_t>(longest_delay_.count()) >> luck_.below(8);
      in_flight_.emplace(
          now + std::chrono::nanoseconds(luck_.below(longest + 1)),
          datagram{1 - from, next.header, {next.contents.begin(), next.contents.end()}});
    }
    return true;
  }

  dice& luck_;
  const std::size_t odds_;
  const std::chrono::nanoseconds longest_delay_;
  std::multimap<time_point, datagram> in_flight_;
};

} // namespace herald::test
