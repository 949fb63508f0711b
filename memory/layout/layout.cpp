// Making layouts. layout_walker.cpp moves their bytes.

#include "memory/layout/layout.hpp"

#include <algorithm>
#include <cstdint>

#include "memory/layout/checked.hpp"

namespace herald::memory {
namespace {

/// A shape of so few runs is copied into the layout that uses it once, where its runs can merge
/// with their neighbours. A longer one is shared.
constexpr std::size_t few_runs = 8;

} // namespace

layout layout::plain(std::size_t bytes) {
  layout result;
  if (bytes == 0) return result;
  result.size_ = bytes;
  result.bounds_ = result.true_bounds_ = {0, checked_sum(0, bytes)};
  result.shape_ = std::make_shared<shape>(shape{{{0, 0, 1, bytes, nullptr}}, {}});
  result.classify();
  return result;
}

layout layout::record(const std::vector<piece>& pieces, std::ptrdiff_t extent) {
  builder all;
  for (const piece& each : pieces) all.add(each.offset, plain(each.bytes));
  layout result = all.finish();
  result.bounds_ = {0, extent};
  result.classify();
  return result;
}

layout layout::repeat(const layout& element, std::size_t count, std::ptrdiff_t stride) {
  return builder().add(0, element, count, stride).finish();
}

layout layout::indexed(const layout& element, std::vector<std::ptrdiff_t> offsets) {
  builder all;
  for (const std::ptrdiff_t offset : offsets) all.add(offset, element);
  layout result = all.finish();

  // Where the runs have come out short, the bare list is both smaller and faster.
  const std::size_t runs = result.shape_ ? result.shape_->runs.size() : 0;
  if (runs > few_runs && runs * sizeof(run) > offsets.size() * sizeof(std::ptrdiff_t)) {
    run blocks = builder::run_of(element, 1, 0);
    if (blocks.count != 1) blocks = {0, 0, 1, element.size_, element.shape_};
    blocks.count = offsets.size();
    result.shape_ = std::make_shared<shape>(shape{{std::move(blocks)}, std::move(offsets)});
  }
  return result;
}

layout layout::resized(std::ptrdiff_t lower_bound, std::ptrdiff_t extent) const {
  layout result = *this;
  result.bounds_ = {lower_bound, checked_sum(lower_bound, extent)};
  result.fixed_ = true;
  result.classify();
  return result;
}

layout layout::padded(std::size_t alignment) const {
  const std::size_t excess = fixed_ ? 0 : static_cast<std::size_t>(extent()) % alignment;
  layout result = *this;
  if (excess != 0) result.bounds_.high = checked_sum(bounds_.high, alignment - excess);
  result.classify();
  return result;
}

void layout::classify() {
  for (const span& each : {bounds_, true_bounds_})
    checked_sum(each.high, checked_product(each.low, -1));
  const run* only = shape_ ? shape_->only_run() : nullptr;
  if (only == nullptr || !only->one_plain_block()) {
    unbroken_bytes_ = 0;
  } else {
    unbroken_bytes_ = extent() == true_extent() ? SIZE_MAX : size_;
  }
}

std::size_t layout::entries() const {
  return shape_ ? shape_->entries() : 0;
}

std::size_t layout::shape::entries() const {
  std::size_t total = places.size();
  for (const run& each : runs) total += 1 + (each.block ? each.block->entries() : 0);
  return total;
}

layout::builder& layout::builder::add(std::ptrdiff_t offset, const layout& element,
                                      std::size_t count, std::ptrdiff_t stride) {
  if (count == 0 || (element.size_ == 0 && !element.fixed_)) return *this;
  const std::ptrdiff_t end_so_far = made_.size_ != 0 ? made_.true_bounds_.high : PTRDIFF_MIN;
  cover(offset, element, checked_product(count - 1, stride));
  if (element.size_ == 0) return *this;
  made_.ascending_ &= element.ascending_ && offset + element.true_bounds_.low >= end_so_far &&
                      (count == 1 || stride >= element.true_extent());
  made_.size_ =
      static_cast<std::size_t>(checked_sum(made_.size_, checked_product(element.size_, count)));

  const shape& inner = *element.shape_;
  const auto place = [&](run next) {
    next.offset = checked_sum(next.offset, offset);
    append(std::move(next));
  };
  if (count == 1 && inner.runs.size() <= few_runs && inner.places.empty()) {
    std::ranges::for_each(inner.runs, place);
  } else {
    place(run_of(element, count, stride));
  }
  return *this;
}

/// Widens the bounds for copies of `element`, the last of which lies `reach` from the first.
void layout::builder::cover(std::ptrdiff_t offset, const layout& element, std::ptrdiff_t reach) {
  const auto widen = [&](span& all, const span& one, bool is_first) {
    const span added{
        checked_sum(checked_sum(one.low, offset), std::min<std::ptrdiff_t>(reach, 0)),
        checked_sum(checked_sum(one.high, offset), std::max<std::ptrdiff_t>(reach, 0))};
    all = is_first ? added : span{std::min(all.low, added.low), std::max(all.high, added.high)};
  };
  const bool is_empty = made_.size_ == 0;
  if (element.size_ != 0) widen(made_.true_bounds_, element.true_bounds_, is_empty);
  if (element.fixed_ || !made_.fixed_)
    widen(made_.bounds_, element.bounds_, !made_.fixed_ && (is_empty || element.fixed_));
  made_.fixed_ |= element.fixed_;
  made_.classify();
}

/// Folds the new loop into the element's own where that describes the same bytes.
layout::run layout::builder::run_of(const layout& element, std::size_t count,
                                    std::ptrdiff_t stride) {
  if (count == 1) stride = 0;
  if (const run* inner = element.shape_->only_run()) {
    if (count == 1) return *inner;
    if (inner->one_plain_block() && stride == element.true_extent())
      return {inner->offset, 0, 1, count * element.size_, nullptr};
    if (inner->count == 1) return {inner->offset, stride, count, element.size_, inner->block};
    if (std::ptrdiff_t period = 0;
        !__builtin_mul_overflow(inner->count, inner->stride, &period) && period == stride) {
      return {inner->offset, inner->stride, count * inner->count, inner->block_bytes, inner->block};
    }
  }
  return {0, stride, count, element.size_, element.shape_};
}

/// A plain block grows for as long as others touch it, and only then may it join a run.
void layout::builder::append(run next) {
  if (!runs_.empty() && runs_.back().one_plain_block() && next.one_plain_block() &&
      next.offset == runs_.back().offset + static_cast<std::ptrdiff_t>(runs_.back().block_bytes)) {
    runs_.back().block_bytes += next.block_bytes;
    return;
  }
  merge_last();
  runs_.push_back(std::move(next));
}

/// Merges the last run into the one before it, if it carries that on.
void layout::builder::merge_last() {
  if (runs_.size() < 2) return;
  run& earlier = runs_.end()[-2];
  const run& last = runs_.back();
  if (last.block_bytes != earlier.block_bytes || last.block != earlier.block) return;
  const std::ptrdiff_t step = last.offset - earlier.offset -
                              static_cast<std::ptrdiff_t>(earlier.count - 1) * earlier.stride;
  if ((earlier.count > 1 && earlier.stride != step) || (last.count > 1 && last.stride != step))
    return;
  earlier.stride = step;
  earlier.count += last.count;
  runs_.pop_back();
}

/// Runs that repeat, such as the rows of a block of a grid, become one run of their first period.
std::shared_ptr<const layout::shape> layout::builder::shape_of(std::vector<run> runs) {
  const std::size_t total = runs.size();
  for (std::size_t period = 1; total > few_runs && period <= total / 2; ++period) {
    if (total % period != 0) continue;
    const std::ptrdiff_t stride = runs[period].offset - runs[0].offset;
    const auto repeats = [&](const run& later, const run& earlier) {
      return later.offset - earlier.offset == stride && later.stride == earlier.stride &&
             later.count == earlier.count && later.block_bytes == earlier.block_bytes &&
             later.block == earlier.block;
    };
    const auto second = runs.begin() + static_cast<std::ptrdiff_t>(period);
    if (!std::equal(second, runs.end(), runs.begin(), repeats)) continue;
    std::size_t bytes = 0;
    std::for_each(runs.begin(), second,
                  [&](const run& each) { bytes += each.count * each.block_bytes; });
    return shape_of({{0, stride, total / period, bytes, shape_of({runs.begin(), second})}});
  }
  std::size_t start = 0;
  for (run& each : runs) {
    each.start = start;
    start += each.count * each.block_bytes;
  }
  runs.shrink_to_fit();
  return std::make_shared<shape>(shape{std::move(runs), {}});
}

layout layout::builder::finish() {
  merge_last();
  if (!runs_.empty()) made_.shape_ = shape_of(std::move(runs_));
  made_.classify();
  return std::move(made_);
}

} // namespace herald::memory
