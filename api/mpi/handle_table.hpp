#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

#include "api/mpi/boundary.hpp"

namespace herald::mpi {

/// The number in a handle. Predefined handles are below 1024.
template <class Handle>
std::uintptr_t number_in(Handle handle) {
  return reinterpret_cast<std::uintptr_t>(handle);
}

/// Fails a call for a handle that names no object.
[[noreturn]] inline void fail_handle(int error_class, const char* name, bool is_null,
                                     const char* null_name) {
  if (is_null) fail(error_class, "{} is {}", name, null_name);
  fail(error_class, "{} has been freed, or was never a valid handle", name);
}

/// The objects behind one kind of handle. They keep their addresses.
///
/// A handle is 32 bits: two set bits, an 8-bit generation and a 22-bit index. So it converts to an
/// `int` with no table, and a stale one is caught until its slot has been used 256 times.
/// Look-ups take no lock.
template <class Handle, class Object>
class handle_table {
public:
  struct entry {
    Handle handle;
    Object& object;
  };

  /// Says whether several threads may add and remove at once, as they may until told otherwise.
  void share_between_threads(bool shared) { private_ = !shared; }

  Object* find(Handle handle) const {
    const std::uintptr_t number = number_in(handle);
    chunk* home = chunks_[(number & index_mask) / chunk_slots].load(std::memory_order_acquire);
    if (home == nullptr) return nullptr;
    slot& found = (*home)[number % chunk_slots];
    return found.live.load(std::memory_order_acquire) == number && number != 0 ? &found.object
                                                                               : nullptr;
  }

  template <class... Arguments>
  entry add(Arguments&&... arguments) {
    slot& home =
        private_ && spare_ != nullptr ? *std::exchange(spare_, spare_->next_spare) : take_locked();
    const std::uint32_t number = home.number;
    Object& object = *std::construct_at(&home.object, std::forward<Arguments>(arguments)...);
    home.occupied = true;
    home.live.store(number, std::memory_order_release);
    return {reinterpret_cast<Handle>(std::uintptr_t{number}), object};
  }

  /// Makes a handle stale, but keeps its object until `remove`.
  void disown(Handle handle) {
    slot_at(number_in(handle)).live.store(0, std::memory_order_relaxed);
  }

  void remove(Handle handle) { remove(slot_at(number_in(handle)).object); }

  void remove(Object& object) {
    slot& home = reinterpret_cast<slot&>(object);
    home.live.store(0, std::memory_order_relaxed);
    std::destroy_at(&home.object);
    home.occupied = false;
    home.number = (home.number + generation_step) | marker;
    const std::unique_lock lock =
        private_ ? std::unique_lock<std::mutex>() : std::unique_lock(mutex_);
    home.next_spare = std::exchange(spare_, &home);
  }

  /// Says whether some object is `chosen`. It cannot look while other threads may use the table.
  template <class Test>
  bool surely_has(Test chosen) const {
    for (std::uint32_t index = 0; private_ && index < used_; ++index) {
      if (slot_at(index).occupied && chosen(slot_at(index).object)) return true;
    }
    return false;
  }

  /// Destroys every object. No other thread may be using the table.
  void clear() {
    for (std::size_t i = 0; i * chunk_slots < used_; ++i) delete chunks_[i].exchange(nullptr);
    spare_ = nullptr;
    used_ = 0;
  }

private:
  static constexpr std::uint32_t marker = 3U << 30;
  static constexpr std::uint32_t generation_step = 1U << 22;
  static constexpr std::uint32_t index_mask = generation_step - 1;
  static constexpr std::uint32_t chunk_slots = 512;

  struct slot {
    slot() {} // NOLINT(modernize-use-equals-default): that would be deleted, for the union.
    slot(const slot&) = delete;
    slot& operator=(const slot&) = delete;
    ~slot() {
      if (occupied) std::destroy_at(&object);
    }

    union { // First, so that an object leads to its slot.
      Object object;
    };
    std::atomic<std::uint32_t> live{0}; ///< The valid handle, or 0.
    std::uint32_t number = 0;           ///< The handle of this use of the slot, or of its next.
    slot* next_spare = nullptr;
    bool occupied = false;
  };
  using chunk = std::array<slot, chunk_slots>;

  slot& slot_at(std::uintptr_t number) const {
    return (*chunks_[(number & index_mask) / chunk_slots].load(
        std::memory_order_relaxed))[number % chunk_slots];
  }

  [[gnu::noinline]] slot& take_locked() {
    const std::scoped_lock lock(mutex_);
    if (spare_ != nullptr) return *std::exchange(spare_, spare_->next_spare);
    if (used_ > index_mask) fail(MPI_ERR_NO_MEM, "all {} handles of this kind are in use", used_);
    if (used_ % chunk_slots == 0)
      chunks_[used_ / chunk_slots].store(new chunk, std::memory_order_release);
    slot& fresh = slot_at(used_);
    fresh.number = marker | used_++;
    return fresh;
  }

  bool private_ = false;
  std::uint32_t used_ = 0;
  slot* spare_ = nullptr;
  std::mutex mutex_;
  std::array<std::atomic<chunk*>, generation_step / chunk_slots> chunks_{};
};

} // namespace herald::mpi
