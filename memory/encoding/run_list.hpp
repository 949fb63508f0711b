#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace herald::memory {

/// A list of numbers that takes constant memory if they are regular, as a job's ranks and their
/// hosts mostly are. It is kept as runs, in each of which a number repeats so many times and then
/// takes a step: `0 0 1 1 2 2` is one, and so is `7 5 3`.
class run_list {
public:
  run_list() = default;
  explicit run_list(std::span<const int> numbers);

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::size_t runs() const { return runs_.size(); }

  int operator[](int place) const {
    const run& found = *std::prev(std::ranges::upper_bound(runs_, place, {}, &run::start));
    return found.at(place);
  }

  /// The place of the first that equals `number`, or -1. It takes a step for each run.
  int find(int number) const;

private:
  struct run {
    int at(int place) const {
      return static_cast<int>(first + std::int64_t{step} * ((place - start) / repeats));
    }

    int start;
    int first;
    int step;
    int repeats;
  };

  std::vector<run> runs_;
  int size_ = 0;
};

} // namespace herald::memory
