#pragma once

// Keeping the objects that a call uses alive until it returns. Another thread, or a callback that
// the call runs, may free their handles meanwhile.

#include <array>
#include <atomic>
#include <cstdint>
#include <new>
#include <utility>

#include <mpi.h>

namespace herald::mpi {

/// The number in a handle.
template <class Handle>
std::uintptr_t number_in(Handle handle) {
  return reinterpret_cast<std::uintptr_t>(handle);
}

/// The numbers of predefined handles are below this.
inline constexpr std::uintptr_t predefined_handle_limit = 1024;

/// False while only one thread at a time may call MPI. A session can set it at any moment.
inline constinit std::atomic<bool> threads_share_handles{true};

inline bool handles_are_shared() {
  return threads_share_handles.load(std::memory_order_relaxed);
}

/// The references to the object in one slot of a handle table: the program's own, and holds.
///
/// Holds are counted in two places. While handles are not shared, calls count theirs with a plain
/// load and store. All others are atomic, so a session may start while such a call is under way.
/// Each `drop` returns true to the one caller that must then destroy the object.
class use_count {
public:
  enum class counted : bool { plainly, atomically };

  /// The handle of the slot's object, or of its next one.
  std::uint32_t number() const { return number_of(state_.load(std::memory_order_relaxed)); }

  void reset(std::uint32_t number, bool is_owned) {
    state_.store(unused(number) | (is_owned ? owned : 0), std::memory_order_release);
  }

  bool is_owned() const { return (state_.load(std::memory_order_relaxed) & owned) != 0; }
  bool is_held() const { return static_cast<std::uint32_t>(state_.load()) > owned; }

  /// Returns false if the object with that handle has gone.
  bool add_hold(std::uint32_t number, counted how);
  bool drop_hold(std::uint32_t number, counted how);
  bool drop_owner(std::uint32_t number);

private:
  static constexpr std::uint64_t owned = 1;
  static constexpr std::uint64_t one_hold = 2;

  static std::uint64_t unused(std::uint32_t number) { return std::uint64_t{number} << 32; }
  static std::uint32_t number_of(std::uint64_t state) {
    return static_cast<std::uint32_t>(state >> 32);
  }

  bool claim(std::uint32_t number);

  std::atomic<std::uint64_t> state_{0}; ///< The number in the upper half, and then holds and owner.
  std::atomic<std::uint32_t> plain_holds_{0};
};

/// Keeps an object, and its handle valid, past the program's free. It may be empty, and may outlast
/// the end of MPI.
class handle_hold {
public:
  /// Destroys the object that `uses` counts the references to.
  using destroyer = void (*)(void* table, std::uint32_t number);

  handle_hold() = default;
  handle_hold(use_count& uses, std::uint32_t number, use_count::counted how, destroyer destroy,
              void* table)
      : uses_(uses.add_hold(number, how) ? &uses : nullptr),
        destroy_(destroy),
        table_(table),
        number_(number),
        how_(how) {}
  handle_hold(handle_hold&& other) noexcept { swap(other); }
  handle_hold& operator=(handle_hold other) noexcept {
    swap(other);
    return *this;
  }
  ~handle_hold() {
    if (uses_ != nullptr && uses_->drop_hold(number_, how_)) destroy_(table_, number_);
  }

  explicit operator bool() const { return uses_ != nullptr; }

private:
  void swap(handle_hold& other) noexcept {
    std::swap(uses_, other.uses_);
    std::swap(destroy_, other.destroy_);
    std::swap(table_, other.table_);
    std::swap(number_, other.number_);
    std::swap(how_, other.how_);
  }

  use_count* uses_ = nullptr;
  destroyer destroy_ = nullptr;
  void* table_ = nullptr;
  std::uint32_t number_ = 0;
  use_count::counted how_ = use_count::counted::plainly;
};

// A hold for the rest of this call. It is empty if the handle is predefined or not valid.
// Operators and error handlers need none, since a call copies them before it can wait.
handle_hold hold(MPI_Comm handle);
handle_hold hold(MPI_Datatype handle);
handle_hold hold(MPI_File handle);
handle_hold hold(MPI_Group handle);
handle_hold hold(MPI_Info handle);
handle_hold hold(MPI_Session handle);
handle_hold hold(MPI_Win handle);

/// False if all are predefined, and so need no hold.
template <class... Handles>
bool any_is_made(Handles... handles) {
  return (number_in(handles) | ...) >= predefined_handle_limit;
}

/// Holds all the handles that a call is given by value. The generated entry points use it.
template <std::size_t Count>
class argument_holds {
public:
  template <class... Handles>
  explicit argument_holds(Handles... handles)
      : holds_{(any_is_made(handles) ? hold(handles) : handle_hold())...} {}

private:
  std::array<handle_hold, Count> holds_;
};

template <class... Handles>
argument_holds(Handles...) -> argument_holds<sizeof...(Handles)>;

} // namespace herald::mpi
