#pragma once

// Waiting for several operations or tasks at once.

#include <array>
#include <tuple>
#include <variant>
#include <vector>

#include <herald/task.hpp>

namespace herald {
namespace detail {

/// The outcome of `Work`, with something that a tuple or a vector can hold in place of `void`.
template <class Work, class Outcome = decltype(outcome_of(std::declval<Work&>()))>
using element = std::conditional_t<std::is_void_v<Outcome>, std::monostate, Outcome>;

template <class Work>
element<Work> element_of(Work& finished) {
  if constexpr (std::is_void_v<decltype(outcome_of(finished))>) {
    outcome_of(finished);
    return std::monostate();
  } else {
    return outcome_of(finished);
  }
}

template <class Range>
std::vector<contender> contenders_in(Range& all) {
  std::vector<contender> field;
  field.reserve(static_cast<std::size_t>(std::ranges::distance(all)));
  for (auto& each : all) field.emplace_back(access::state(each));
  return field;
}

inline task<> finish_all(std::span<contender> field) {
  queue_state* queue = co_await current_queue();
  for (const contender& each : field) start(each.task, queue);
  for (contender& each : field) co_await race({&each, 1});
}

} // namespace detail

/// Runs all of them side by side, and gives a tuple of their outcomes. A `task<void>` gives
/// `std::monostate`. If tasks throw, the first one's exception comes out once all are done.
template <awaitable... Works>
task<std::tuple<detail::element<Works>...>> when_all(Works... all) {
  std::array<detail::contender, sizeof...(all)> field{
      detail::contender(detail::access::state(all))...};
  co_await detail::finish_all(field);
  co_return std::tuple<detail::element<Works>...>{detail::element_of(all)...};
}

template <awaitable Work>
task<std::vector<detail::element<Work>>> when_all(std::vector<Work> all) {
  std::vector<detail::contender> field = detail::contenders_in(all);
  co_await detail::finish_all(field);
  std::vector<detail::element<Work>> outcomes;
  outcomes.reserve(all.size());
  for (Work& each : all) outcomes.push_back(detail::element_of(each));
  co_return outcomes;
}

/// Gives the index of one that is done: the lowest, if several are already.
///
/// It takes no result and cancels nothing, so no message can be lost to it. All stay with the
/// caller, who awaits the winner, and may await, race or cancel the others. That is why temporaries
/// are not accepted.
template <awaitable First, awaitable... Others>
task<std::size_t> when_any(First& first, Others&... others) {
  std::array field{detail::contender(detail::access::state(first)),
                   detail::contender(detail::access::state(others))...};
  co_return co_await detail::race(field);
}

template <std::ranges::forward_range Range>
  requires awaitable<std::ranges::range_value_t<Range>>
task<std::size_t> when_any(Range& all) {
  std::vector<detail::contender> field = detail::contenders_in(all);
  if (field.empty()) throw bad_result({errc::invalid_argument, "when_any has nothing to wait for"});
  co_return co_await detail::race(field);
}

} // namespace herald
