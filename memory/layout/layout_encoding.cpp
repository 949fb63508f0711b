// A layout as words that another process can make it from again.
//
//   layout   extent, shape
//   shape    how many runs, how many places, the places, the runs
//   run      offset, stride, count, bytes in a plain block; or 0 and the shape of a block

#include <stdexcept>
#include <utility>

#include "memory/layout/layout.hpp"

namespace herald::memory {
namespace {

/// Keeps the recursion well within a thread's stack. No MPI datatype is as deep.
constexpr int max_described_depth = 5200;

class word_reader {
public:
  explicit word_reader(std::span<const std::ptrdiff_t> words) : rest_(words) {}

  std::span<const std::ptrdiff_t> take(std::size_t count) {
    if (count > rest_.size()) refuse();
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  std::ptrdiff_t next() { return take(1).front(); }

  std::size_t next_size() {
    const std::ptrdiff_t word = next();
    if (word < 0) refuse();
    return static_cast<std::size_t>(word);
  }

  /// Goes through the builder, so that the bounds are true whatever the words say.
  layout next_shape(int depth) {
    if (depth > max_described_depth) refuse();
    layout::builder all;
    const std::size_t runs = next_size();
    const std::span places = take(next_size());
    for (std::size_t i = 0; i < runs; ++i) {
      const std::ptrdiff_t offset = next();
      const std::ptrdiff_t stride = next();
      const std::size_t count = next_size();
      const std::size_t bytes = next_size();
      const layout block = bytes != 0 ? layout::plain(bytes) : next_shape(depth + 1);
      if (places.empty()) {
        all.add(offset, block, count, stride);
      } else {
        all.add(offset, layout::indexed(block, {places.begin(), places.end()}));
      }
    }
    return all.finish();
  }

private:
  [[noreturn]] static void refuse() { throw std::invalid_argument("these words are no layout"); }

  std::span<const std::ptrdiff_t> rest_;
};

} // namespace

void layout::describe(std::vector<std::ptrdiff_t>& words) const {
  words.push_back(extent());
  if (shape_) return shape_->describe(words);
  shape().describe(words);
}

void layout::shape::describe(std::vector<std::ptrdiff_t>& words) const {
  words.insert(words.end(), {std::ssize(runs), std::ssize(places)});
  words.insert(words.end(), places.begin(), places.end());
  for (const run& each : runs) {
    words.insert(words.end(), {each.offset, each.stride, static_cast<std::ptrdiff_t>(each.count),
                               each.block ? 0 : static_cast<std::ptrdiff_t>(each.block_bytes)});
    if (each.block) each.block->describe(words);
  }
}

layout layout::described_by(std::span<const std::ptrdiff_t> words) {
  word_reader reader(words);
  const std::ptrdiff_t extent = reader.next();
  return reader.next_shape(0).resized(0, extent);
}

} // namespace herald::memory
