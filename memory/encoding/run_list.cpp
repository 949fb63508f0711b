#include "memory/encoding/run_list.hpp"

namespace herald::memory {

run_list::run_list(std::span<const int> numbers) : size_(static_cast<int>(numbers.size())) {
  const auto at = [&](int place) { return numbers[static_cast<std::size_t>(place)]; };
  for (int place = 0; place < size_;) {
    run next{place, at(place), 0, 0};
    for (; place < size_ && at(place) == next.first; ++place) ++next.repeats;
    if (place < size_) next.step = at(place) - next.first;
    while (place < size_ && at(place) == next.at(place)) ++place;
    runs_.push_back(next);
  }
  runs_.shrink_to_fit();
}

int run_list::find(int number) const {
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    const run& each = runs_[i];
    const int end = i + 1 < runs_.size() ? runs_[i + 1].start : size_;
    const std::int64_t steps = each.step != 0 ? (std::int64_t{number} - each.first) / each.step : 0;
    const std::int64_t place = each.start + steps * each.repeats;
    if (steps >= 0 && place < end && each.at(static_cast<int>(place)) == number)
      return static_cast<int>(place);
  }
  return -1;
}

} // namespace herald::memory
