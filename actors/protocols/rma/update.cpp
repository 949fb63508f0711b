#include "actors/protocols/rma/update.hpp"

namespace herald::actors {
namespace {

using memory::buffer;
using effect = arithmetic::effect;

/// Small enough for three to stay in the nearest cache.
constexpr std::size_t staging_bytes = 4096;

/// Runs kernels over data of any layout and alignment. What does not suit them goes through arrays
/// on the stack.
class combiner {
public:
  explicit combiner(const access& update)
      : update_(update),
        how_(*update.how),
        size_(how_.element->size()),
        extent_(static_cast<std::size_t>(how_.element->extent())),
        padding_(how_.element->dense() ? nullptr : how_.element) {}

  void run(const buffer& target, std::size_t skip, std::size_t own_skip, std::size_t bytes) {
    const buffer& source = update_.source;
    if (update_.scale == nullptr && suits_kernels(source, own_skip) && suits_kernels(target, skip))
      return apply(source.base + own_skip, target.base + skip, bytes);

    const std::size_t step = std::min(bytes, staging_bytes / extent_ * size_);
    for (std::size_t at = 0; update_.scale != nullptr && at < step; at += size_)
      std::memcpy(factors_.data() + at, update_.scale, size_);
    for (std::size_t done = 0; done < bytes; done += step) {
      const std::size_t part = std::min(step, bytes - done);
      memory::copy(staged(operands_), 0, source, own_skip + done, part);
      if (update_.scale != nullptr)
        how_.multiply(factors_.data(), operands_.data(), part / size_, nullptr);
      apply_operands(target, skip + done, part);
    }
  }

private:
  bool suits_kernels(const buffer& data, std::size_t skip) const {
    const std::size_t alignment = std::min(extent_ & -extent_, alignof(std::max_align_t));
    return data.contiguous() && padding_ == nullptr &&
           (reinterpret_cast<std::uintptr_t>(data.base) + skip) % alignment == 0;
  }

  buffer staged(element_array<staging_bytes>& array) const {
    return {array.data(), array.size(), padding_};
  }

  void apply(const std::byte* operands, std::byte* values, std::size_t bytes) const {
    if (how_.does == effect::combine) return how_.combine(operands, values, bytes / size_, nullptr);
    memory::copy({values, bytes, padding_}, buffer::of(operands, bytes, padding_));
  }

  /// A layout that is out of order may name an element twice, and each time must count.
  void apply_operands(const buffer& target, std::size_t skip, std::size_t bytes) {
    const std::byte* operands = operands_.data();
    if (target.contiguous() || target.shape->ascending() || padding_ != nullptr)
      return apply_to(target, skip, operands, bytes);
    target.shape->for_each_piece(skip, bytes, [&](memory::layout::piece each) {
      apply_to(area{each.offset, each.bytes}.in(target.base), 0, operands, each.bytes);
      operands += each.bytes;
    });
  }

  void apply_to(const buffer& target, std::size_t skip, const std::byte* operands,
                std::size_t bytes) {
    if (suits_kernels(target, skip)) return apply(operands, target.base + skip, bytes);
    memory::copy(staged(values_), 0, target, skip, bytes);
    apply(operands, values_.data(), bytes);
    memory::copy(target, skip, staged(values_), 0, bytes);
  }

  const access& update_;
  const arithmetic& how_;
  const std::size_t size_;
  const std::size_t extent_;
  const memory::layout* const padding_; ///< The element, if its array is not one block.
  element_array<staging_bytes> operands_;
  element_array<staging_bytes> values_;
  element_array<staging_bytes> factors_;
};

bool is_one_plain_element(const access& update, const buffer& target) {
  const memory::layout& element = *update.how->element;
  return target.size == element.size() && element.dense() && target.contiguous() &&
         update.source.contiguous() && update.result.contiguous() && update.scale == nullptr;
}

void update_one(const access& update, const buffer& target) {
  update_element(*update.how, target.base, update.source.size != 0 ? update.source.base : nullptr,
                 update.expected, update.fetches() ? update.result.base : nullptr);
}

} // namespace

void update_range(const access& update, const buffer& target, std::size_t skip,
                  std::size_t own_skip, std::size_t bytes) {
  if (is_one_plain_element(update, target)) return update_one(update, target);
  if (update.fetches()) memory::copy(update.result, own_skip, target, skip, bytes);
  if (update.source.size <= own_skip) return;
  const std::size_t changed = std::min(bytes, update.source.size - own_skip);
  if (update.how->does == effect::replace && update.scale == nullptr)
    return memory::copy(target, skip, update.source, own_skip, changed);
  combiner(update).run(target, skip, own_skip, changed);
}

} // namespace herald::actors
