#pragma once

#include <herald/detail/region.hpp>

namespace herald {

struct region_options {
  std::size_t mutexes = 0; ///< How many this rank keeps, up to 2^24.
};

/// How an accumulation changes each element: it becomes `element op (scale * value)`.
template <class T>
struct accumulation {
  reduction op = reduction::sum;
  T scale = T(1);
};

/// One of the mutexes that a rank keeps for a region.
struct mutex_id {
  int rank = -1; ///< It must be given.
  std::size_t index = 0;
};

/// Owns a region's mutex. Destroying it unlocks that, and waits until it has.
class HERALD_API held_mutex {
public:
  held_mutex() = default;
  held_mutex(held_mutex&&) noexcept = default;
  held_mutex& operator=(held_mutex&&) noexcept = default;
  ~held_mutex() = default;

  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// Flushes all of this rank's accesses to the region, so that the next holder sees them, and then
  /// passes the mutex on. The mutex is given up even if the flush fails.
  operation<void> async_unlock();

private:
  friend detail::access;

  explicit held_mutex(std::shared_ptr<detail::mutex_state> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::mutex_state> state_;
};

/// An array with a part on each rank of a group, which all of them read and update while the owners
/// compute. Copies share one region, and any thread may use it.
///
/// One rank's accesses to one part take effect in the order in which they were started. An access's
/// operation is done once it is complete here: its buffer is free, or its result has come. A put or
/// an accumulation is complete at its target only after a flush, which also tells of its errors.
///
/// No operation of a region can be cancelled or expires, but for `async_notice`. Dropping one waits
/// for it, unless a container was moved into it.
template <detail::plain T>
class region {
public:
  // There is no move, so that no region is ever empty.
  region(const region&) = default;
  region& operator=(const region&) = default;

  /// Without `async_release`, the last copy takes this rank's part away at once, and other ranks'
  /// accesses to it give `errc::released`.
  ~region() = default;

  // These two are collectives of `group`. If any rank lacks the memory, all get
  // `errc::no_resources`.

  /// Gives this rank `count` elements of zeros. Ranks may ask for different counts.
  static operation<region> async_allocate(const communicator& group, std::size_t count,
                                          const region_options& options = {}) {
    return wrap<region>(detail::start_region(
        group, {true, nullptr, count, sizeof(T), alignof(T), options.mutexes}));
  }

  /// Makes `memory` this rank's part. It must outlive the region.
  static operation<region> async_register(const communicator& group, std::span<T> memory,
                                          const region_options& options = {}) {
    return wrap<region>(detail::start_region(
        group, {false, memory.data(), memory.size(), sizeof(T), alignof(T), options.mutexes}));
  }

  /// How many elements a rank's part has.
  std::size_t size_at(int rank) const noexcept {
    return detail::bytes_in_part(state_, rank) / sizeof(T);
  }

  /// A part that this process can reach by plain loads and stores: its own, or an allocated one on
  /// the same host. It lasts until the region is released.
  std::optional<std::span<T>> mapped(int rank) const {
    const auto bytes = detail::map_part(state_, rank);
    if (!bytes) return std::nullopt;
    return std::span(reinterpret_cast<T*>(bytes->data()), bytes->size() / sizeof(T));
  }

  std::span<T> local() const { return mapped(detail::own_rank(state_)).value_or(std::span<T>()); }

  // Moving data. `data` is a range or a selection of `T`. It is borrowed, unless it is an
  // `owned_buffer`.

  template <detail::source_of<T> Data>
  operation<void> async_put(Data&& data, const location<T>& to) const {
    return wrap(detail::start_put(state_, local_side(std::forward<Data>(data)), to, std::nullopt));
  }

  /// Once the data is in place, the target gets a notice with this rank and `tag`.
  template <detail::source_of<T> Data>
  operation<void> async_put_and_notify(Data&& data, const location<T>& to,
                                       std::uint64_t tag) const {
    return wrap(detail::start_put(state_, local_side(std::forward<Data>(data)), to, tag));
  }

  /// Waits for a notice, as a receive does for a message.
  operation<> async_notice(const filter& which = {}) const {
    return detail::start_notice(state_, which);
  }

  template <detail::room_for<T> Data>
  operation<void> async_get(Data&& into, const location<T>& from) const {
    return wrap(detail::start_get(state_, local_side(into), from));
  }

  // Updates. Each is atomic for each element, against all others.

  template <detail::source_of<T> Data>
    requires detail::updatable<T>
  operation<void> async_accumulate(Data&& data, const location<T>& to,
                                   const accumulation<T>& how = {}) const {
    return wrap(detail::start_accumulation(state_, local_side(std::forward<Data>(data)), to,
                                           kind(static_cast<std::uint32_t>(how.op)),
                                           how.scale != T(1) ? &how.scale : nullptr));
  }

  // These give an element's old value.

  operation<T> async_fetch_and_op(T value, const location<T>& at,
                                  reduction op = reduction::sum) const
    requires detail::updatable<T>
  {
    return exchange(at, static_cast<std::uint32_t>(op), &value, nullptr);
  }

  operation<T> async_fetch(const location<T>& at) const
    requires detail::updatable<T>
  {
    return exchange(at, detail::update_kind::keep, nullptr, nullptr);
  }

  operation<T> async_swap(T value, const location<T>& at) const
    requires detail::updatable<T>
  {
    return exchange(at, detail::update_kind::replace, &value, nullptr);
  }

  /// Stores `desired` if the element equals `expected`.
  operation<T> async_compare_and_swap(T expected, T desired, const location<T>& at) const
    requires detail::updatable<T> && std::integral<T>
  {
    return exchange(at, detail::update_kind::replace, &desired, &expected);
  }

  // Completion, and mutual exclusion.

  /// Is done once this rank's earlier accesses are complete at their target, or at all of them.
  operation<void> async_flush(int rank) const { return wrap(detail::start_flush(state_, rank)); }
  operation<void> async_flush() const { return wrap(detail::start_flush(state_, std::nullopt)); }

  /// A collective of the region: it is done once all ranks' earlier accesses are complete.
  operation<void> async_fence() const { return wrap(detail::start_fence(state_, false)); }

  /// Mutexes pass in the order in which they are asked for.
  operation<held_mutex> async_lock(const mutex_id& which) const {
    return wrap<held_mutex>(detail::start_lock(state_, which.rank, which.index));
  }

  /// A fence that ends the region. This rank's part goes when the result is taken.
  operation<void> async_release() const { return wrap(detail::start_fence(state_, true)); }

private:
  friend detail::access;

  using local_side = detail::local_data;

  explicit region(detail::region_ref state) : state_(std::move(state)) {}

  template <class Result = void>
  static operation<Result> wrap(detail::operation_state* started) {
    return detail::access::make<operation<Result>>(started);
  }

  static detail::update_kind kind(std::uint32_t op) {
    return {detail::update_kind::type_of<T>, op};
  }

  operation<T> exchange(const location<T>& at, std::uint32_t op, const T* operand,
                        const T* expected) const {
    return wrap<T>(detail::start_exchange(state_, at, kind(op), operand, expected));
  }

  detail::region_ref state_;
};

} // namespace herald
