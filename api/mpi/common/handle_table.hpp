#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

#include "api/mpi/common/failure.hpp"
#include "api/mpi/common/handle_hold.hpp"
#include "memory/cpu/processor.hpp"

namespace herald::mpi {

/// Fails a call for a handle that names no object.
[[noreturn]] inline void fail_handle(int error_class, const char* name, bool is_null,
                                     const char* null_name) {
  if (is_null) fail(error_class, "{} is {}", name, null_name);
  fail(error_class, "{} has been freed, or was never a valid handle", name);
}

/// The objects behind one kind of handle, of which there is one table. They keep their addresses.
///
/// A handle is 32 bits: two set bits, an 8-bit generation and a 22-bit index. So it converts to an
/// `int` with no table, and a stale one is caught until its slot has been used 256 times.
/// Any thread may call this. Look-ups take no lock, and each thread has spare slots of its own.
template <class Handle, class Object>
class handle_table {
public:
  struct entry {
    Handle handle;
    Object& object;
  };

  Object* find(Handle handle) const {
    const std::uintptr_t number = number_in(handle);
    slot* found = slot_for(number);
    return found != nullptr && found->live.load(std::memory_order_acquire) == number && number != 0
               ? &found->object
               : nullptr;
  }

  template <class... Arguments>
  entry add(Arguments&&... arguments) {
    slot& home = take_spare();
    const std::uint32_t number = home.uses.number();
    Object& object = *std::construct_at(&home.object, std::forward<Arguments>(arguments)...);
    home.occupied = true;
    home.live.store(number, std::memory_order_release);
    home.uses.reset(number, true);
    return {handle_with(number), object};
  }

  /// A hold that ends before the current call does.
  handle_hold hold(Handle handle) { return hold(handle, use_count::counted{handles_are_shared()}); }

  /// A hold that may last, and that any thread may take and drop at any thread level.
  handle_hold keep(Handle handle) { return hold(handle, use_count::counted::atomically); }

  /// Makes a handle stale ahead of its object's end, unless a call holds it.
  void hide(Handle handle) {
    slot& home = *slot_for(number_in(handle));
    if (!home.uses.is_held()) home.live.store(0, std::memory_order_relaxed);
  }

  /// Ends the program's own reference. The object and the handle last until all holds have ended
  /// too. Returns false if the handle has been removed before.
  bool remove(Handle handle) { return remove(*slot_for(number_in(handle))); }

  /// The same with no atomic instruction, for an object that is held only when handles are shared.
  void remove(Object& object) {
    slot& home = reinterpret_cast<slot&>(object);
    if (handles_are_shared()) [[unlikely]] {
      remove(home);
    } else {
      destroy(home, home.uses.number());
    }
  }

  /// Says whether some object is `chosen`.
  template <class Test>
  bool has(Test chosen) {
    for (std::uint32_t index = 0; index < used_; ++index) {
      const slot& each = *slot_for(index);
      const handle_hold held = keep(handle_with(each.uses.number()));
      if (held && chosen(each.object)) return true;
    }
    return false;
  }

  /// Destroys every object, held or not. No other thread may be using the table.
  void clear() {
    for (std::uint32_t index = 0; index < used_; ++index) {
      if (slot& each = *slot_for(index); each.occupied) destroy(each, each.uses.number());
    }
  }

private:
  static constexpr std::uint32_t marker = 3U << 30;
  static constexpr std::uint32_t generation_step = 1U << 22;
  static constexpr std::uint32_t index_mask = generation_step - 1;
  static constexpr std::uint32_t chunk_slots = 512;

  /// A thread that frees this many more than it makes gives its spare slots to the others.
  static constexpr std::uint32_t max_surplus = 256;

  /// Threads that use different objects share no cache line.
  struct alignas(memory::line_bytes) slot {
    slot() {} // NOLINT(modernize-use-equals-default): that would be deleted, for the union.
    slot(const slot&) = delete;
    slot& operator=(const slot&) = delete;
    ~slot() = delete; // Holds may refer to it for as long as the process runs.

    union { // First, so that an object leads to its slot.
      Object object;
      slot* next_list; ///< In the first slot of a list that no thread has.
    };
    slot* next_spare = nullptr;
    use_count uses;
    std::atomic<std::uint32_t> live{0}; ///< The valid handle, or 0.
    bool occupied = false;
  };

  struct spare_list {
    slot* first = nullptr;
    std::size_t room = 0; ///< How many more it takes. It starts with none, to be registered.
  };

  static Handle handle_with(std::uint32_t number) {
    return reinterpret_cast<Handle>(std::uintptr_t{number});
  }

  slot* slot_for(std::uintptr_t number) const {
    slot* chunk = chunks_[(number & index_mask) / chunk_slots].load(std::memory_order_acquire);
    return chunk != nullptr ? chunk + number % chunk_slots : nullptr;
  }

  handle_hold hold(Handle handle, use_count::counted how) {
    const std::uintptr_t number = number_in(handle);
    slot* found = (number & ~std::uintptr_t{~marker}) == marker ? slot_for(number) : nullptr;
    if (found == nullptr) return {};
    const auto destroy_unused = [](void* table, std::uint32_t unused) {
      auto& self = *static_cast<handle_table*>(table);
      if (slot* home = self.slot_for(unused)) self.destroy(*home, unused);
    };
    return {found->uses, static_cast<std::uint32_t>(number), how, destroy_unused, this};
  }

  [[gnu::noinline, gnu::flatten]] bool remove(slot& home) {
    if (!home.uses.is_owned()) return false;
    const std::uint32_t number = home.uses.number();
    if (home.uses.drop_owner(number)) destroy(home, number);
    return true;
  }

  void destroy(slot& home, std::uint32_t number) {
    home.live.store(0, std::memory_order_relaxed);
    home.uses.reset((number + generation_step) | marker, false);
    home.occupied = false;
    std::destroy_at(&home.object);
    if (spares.room == 0) [[unlikely]]
      make_room();
    --spares.room;
    home.next_spare = std::exchange(spares.first, &home);
  }

  slot& take_spare() {
    if (spares.first == nullptr) [[unlikely]]
      refill();
    ++spares.room;
    return *std::exchange(spares.first, spares.first->next_spare);
  }

  [[gnu::noinline]] void refill() {
    make_room();
    const std::scoped_lock lock(mutex_);
    if (spare_lists_ != nullptr) {
      spares.first = std::exchange(spare_lists_, spare_lists_->next_list);
      return;
    }
    const std::uint32_t index = used_;
    if (index > index_mask) fail(MPI_ERR_NO_MEM, "all {} handles of this kind are in use", index);
    if (index % chunk_slots == 0) {
      slot* chunk = std::allocator<slot>().allocate(chunk_slots);
      for (std::uint32_t i = 0; i < chunk_slots; ++i) new (chunk + i) slot;
      chunks_[index / chunk_slots].store(chunk, std::memory_order_release);
    }
    spares.first = slot_for(index);
    spares.first->uses.reset(marker | index, false);
    used_ = index + 1;
  }

  /// Gives this thread's spare slots to the others, now and again when it ends. A `thread_local`
  /// destructor would also run in a forked child's `exit`, where the lock may be held for good.
  [[gnu::noinline]] void make_room() {
    static const pthread_key_t thread_end = [] {
      pthread_key_t key{};
      ::pthread_key_create(&key, [](void* self) { static_cast<handle_table*>(self)->give_away(); });
      return key;
    }();
    ::pthread_setspecific(thread_end, this);
    give_away();
    spares.room = max_surplus;
  }

  void give_away() {
    slot* first = std::exchange(spares, {}).first;
    if (first == nullptr) return;
    const std::scoped_lock lock(mutex_);
    first->next_list = std::exchange(spare_lists_, first);
  }

  [[gnu::tls_model("initial-exec")]] static thread_local constinit spare_list spares;

  std::atomic<std::uint32_t> used_{0};
  slot* spare_lists_ = nullptr;
  std::mutex mutex_;
  std::array<std::atomic<slot*>, generation_step / chunk_slots> chunks_{};
};

template <class Handle, class Object>
[[gnu::tls_model("initial-exec")]] thread_local constinit
    typename handle_table<Handle, Object>::spare_list handle_table<Handle, Object>::spares{};

} // namespace herald::mpi
