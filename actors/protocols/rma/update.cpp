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

void update_plainly(const access& update, const buffer& target, std::size_t skip,
                    std::size_t own_skip, std::size_t bytes) {
  if (update.fetches()) memory::copy(update.result, own_skip, target, skip, bytes);
  if (update.source.size <= own_skip) return;
  const std::size_t changed = std::min(bytes, update.source.size - own_skip);
  if (update.how->does == effect::replace && update.scale == nullptr)
    return memory::copy(target, skip, update.source, own_skip, changed);
  combiner(update).run(target, skip, own_skip, changed);
}

void update_atomically(const access& update, const buffer& block, std::size_t own_skip) {
  const arithmetic& how = *update.how;
  const std::size_t size = how.element->size();
  element_array<arithmetic::max_element_bytes> factor{};
  element_array<arithmetic::max_element_bytes> operand{};
  element_array<arithmetic::max_element_bytes> old{};
  if (update.scale != nullptr) std::memcpy(factor.data(), update.scale, size);
  for (std::size_t at = 0; at + size <= block.size; at += size) {
    const bool changes = own_skip + at < update.source.size;
    if (changes) update.source.read(own_skip + at, operand.data(), size);
    if (update.scale != nullptr) how.multiply(factor.data(), operand.data(), 1, nullptr);
    element_update{how, changes ? operand.data() : nullptr, nullptr,
                   update.fetches() ? old.data() : nullptr}
        .apply_atomically(block.base + at);
    if (update.fetches()) update.result.write(own_skip + at, old.data(), size);
  }
}

/// An element is in a range if its first byte is.
void update_block(const access& update, const updated_part& part, const buffer& block,
                  std::size_t own_skip) {
  for (std::size_t done = 0, run = 0; done < block.size; done += run) {
    std::byte* const first = block.base + done;
    const auto offset = static_cast<std::size_t>(first - part.data);
    const std::size_t left = block.size - done;
    run = std::min(
        left, memory::round_up(part.lock_free.run_from(offset, left), update.how->element->size()));
    if (part.lock_free.contains(offset) && update.how->is_atomic_at(first)) {
      update_atomically(update, {first, run}, own_skip + done);
    } else {
      update_plainly(update, {first, run}, 0, own_skip + done, run);
    }
  }
}

bool reaches_lock_free_range(const updated_part& part, const buffer& target) {
  const std::optional<area::bounds> reach =
      area{target.base - part.data, target.size, target.shape}.reach();
  if (!reach) return true;
  const auto low = static_cast<std::size_t>(reach->low);
  const auto bytes = static_cast<std::size_t>(reach->high - reach->low);
  return part.lock_free.contains(low) || part.lock_free.run_from(low, bytes) != bytes;
}

} // namespace

void update_range(const access& update, const updated_part& part, const buffer& target,
                  std::size_t skip, std::size_t own_skip, std::size_t bytes) {
  if (element_update::is_single(update, target)) {
    const element_update one = element_update::of(update);
    return one.is_atomic_at(target.base) ? one.apply_atomically(target.base)
                                         : one.apply_plainly(target.base);
  }
  const bool may_meet_others =
      update.how->atomic != arithmetic::instruction::none && !part.lock_free.is_empty();
  if (may_meet_others && target.contiguous())
    return update_block(update, part, {target.base + skip, bytes}, own_skip);
  if (!may_meet_others || !reaches_lock_free_range(part, target))
    return update_plainly(update, target, skip, own_skip, bytes);
  target.shape->for_each_piece(skip, bytes, [&](memory::layout::piece each) {
    update_block(update, part, area{each.offset, each.bytes}.in(target.base),
                 std::exchange(own_skip, own_skip + each.bytes));
  });
}

} // namespace herald::actors
