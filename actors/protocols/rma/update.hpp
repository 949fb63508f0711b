#pragma once

// Updating elements in place. Origins that have mapped a part and its RMA target run the same
// code.

#include "actors/protocols/rma/control_block.hpp"

namespace herald::actors {

/// How much is updated under one hold of the lock, and travels in one request.
inline constexpr std::size_t update_step_bytes = 32 << 10;

/// That, in whole elements.
inline std::size_t update_step(const arithmetic& how) {
  return update_step_bytes - update_step_bytes % how.element->size();
}

/// Elements as a C array holds them, which is how kernels want them.
template <std::size_t Bytes>
struct alignas(std::max_align_t) element_array : std::array<std::byte, Bytes> {};

/// An update of one element that has no padding. Each of its values may be null, and may have any
/// alignment. `old` is written last, since programs let it be one of the others.
struct element_update {
  /// Of an access that `is_single`.
  static element_update of(const access& update) {
    return {*update.how, update.source.size != 0 ? update.source.base : nullptr, update.expected,
            update.fetches() ? update.result.base : nullptr};
  }

  static bool is_single(const access& update, const memory::buffer& target) {
    const memory::layout& element = *update.how->element;
    return target.size == element.size() && element.dense() && target.contiguous() &&
           update.source.contiguous() && update.result.contiguous() && update.scale == nullptr;
  }

  /// True if the processor can do it atomically there.
  bool is_atomic_at(const std::byte* target) const { return how.is_atomic_at(target); }

  void apply_atomically(std::byte* target) const {
    const std::size_t bytes = how.element->size();
    if (bytes == sizeof(std::uint64_t)) return apply_to_word<std::uint64_t>(target);
    if (bytes == sizeof(std::uint32_t)) return apply_to_word<std::uint32_t>(target);
    bytes == 1 ? apply_to_word<std::uint8_t>(target) : apply_to_word<std::uint16_t>(target);
  }

  /// The caller holds the lock.
  void apply_plainly(std::byte* target) const {
    using element = element_array<arithmetic::max_element_bytes>;
    const std::size_t bytes = how.element->size();
    element before;
    memory::copy_bytes(before.data(), target, bytes);
    if (operand != nullptr && how.does == arithmetic::effect::combine) {
      element left;
      element right;
      memory::copy_bytes(left.data(), operand, bytes);
      memory::copy_bytes(right.data(), target, bytes);
      how.combine(left.data(), right.data(), 1, nullptr);
      memory::copy_bytes(target, right.data(), bytes);
    } else if (operand != nullptr &&
               (expected == nullptr || std::memcmp(before.data(), expected, bytes) == 0)) {
      memory::copy_bytes(target, operand, bytes);
    }
    if (old != nullptr) memory::copy_bytes(old, before.data(), bytes);
  }

  const arithmetic& how;
  const std::byte* operand;
  const std::byte* expected;
  std::byte* old;

private:
  template <class Word>
  static Word word_in(const std::byte* bytes) {
    Word value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
  }

  template <class Word>
  void apply_to_word(std::byte* target) const {
    const std::atomic_ref word(*reinterpret_cast<Word*>(target));
    if (old == nullptr) return change_unseen(word);
    const Word before = operand != nullptr ? change(word) : word.load();
    std::memcpy(old, &before, sizeof before);
  }

  template <class Word>
  Word change(std::atomic_ref<Word> word) const {
    using enum arithmetic::instruction;
    const Word value = word_in<Word>(operand);
    if (how.atomic == add) return word.fetch_add(value);
    if (expected != nullptr) {
      Word before = word_in<Word>(expected);
      word.compare_exchange_strong(before, value);
      return before;
    }
    if (how.atomic == exchange) return word.exchange(value);
    for (Word before = word.load(std::memory_order_relaxed);;) {
      Word after = before;
      how.combine(&value, &after, 1, nullptr);
      if (word.compare_exchange_weak(before, after)) return before;
    }
  }

  /// Some changes are one instruction only if nobody wants the old value.
  template <class Word>
  void change_unseen(std::atomic_ref<Word> word) const {
    using enum arithmetic::instruction;
    if (operand == nullptr) return;
    const Word value = word_in<Word>(operand);
    if (how.atomic == bit_xor) {
      word ^= value;
    } else if (how.atomic == bit_or) {
      word |= value;
    } else if (how.atomic == bit_and) {
      word &= value;
    } else if (how.atomic == exchange && expected == nullptr) {
      word.store(value, std::memory_order_release);
    } else {
      change(word);
    }
  }
};

/// A part's memory, as whoever updates it sees it.
struct updated_part {
  const std::byte* data;
  const lock_free_ranges& lock_free;
};

/// Does `bytes` of an update, to `target` from `skip` on. The update's own buffers are used from
/// `own_skip` on. The caller holds the lock.
void update_range(const access& update, const updated_part& part, const memory::buffer& target,
                  std::size_t skip, std::size_t own_skip, std::size_t bytes);

} // namespace herald::actors
