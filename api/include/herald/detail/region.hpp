#pragma once

// How `region` reaches the library. Programs do not use this directly.

#include <herald/communicator.hpp>
#include <herald/shape.hpp>

namespace herald {

class held_mutex;

template <detail::plain T>
class region;

} // namespace herald

namespace herald::detail {

struct region_state;
struct mutex_state;
using region_ref = std::shared_ptr<region_state>;

/// `std::complex`, without its header.
template <class T>
concept complex_number =
    std::floating_point<typename T::value_type> &&
    sizeof(T) == 2 * sizeof(typename T::value_type) && requires(T value) { value.imag(); };

template <class T>
concept updatable = number<T> || complex_number<T>;

/// An update's type and operator, as numbers that are the same in every process.
struct update_kind {
  static constexpr std::uint32_t is_integer = 1 << 8, is_signed = 1 << 9, is_complex = 1 << 10;
  static constexpr std::uint32_t replace = 1 << 8, keep = 1 << 9; ///< The rest are `reduction`s.

  template <updatable T>
  static constexpr std::uint32_t type_of =
      sizeof(T) | (std::is_integral_v<T> ? is_integer : 0) | (std::is_signed_v<T> ? is_signed : 0) |
      (complex_number<T> ? is_complex : 0);

  std::uint32_t type;
  std::uint32_t op;
};

/// This rank's side of an access.
struct local_data {
  template <readable_buffer Range>
  explicit local_data(Range&& data) // NOLINT(bugprone-forwarding-reference-overload): constrained.
      : block(std::forward<Range>(data)) {}

  template <class T>
  explicit local_data(const selection<T>& data) : chosen(access::state(data)) {}

  payload block;
  selected chosen; ///< Takes the place of `block`.
};

template <class Data, class T>
concept source_of = (readable_buffer<Data> && std::same_as<std::ranges::range_value_t<Data>, T> &&
                     (std::ranges::borrowed_range<Data> || owned_buffer<Data>)) ||
                    std::same_as<std::remove_cvref_t<Data>, selection<T>> ||
                    std::same_as<std::remove_cvref_t<Data>, selection<const T>>;

template <class Data, class T>
concept room_for = (writable_buffer<Data> && std::same_as<std::ranges::range_value_t<Data>, T>) ||
                   std::same_as<std::remove_cvref_t<Data>, selection<T>>;

struct remote_data {
  template <class T>
  remote_data(const location<T>& where)
      : rank(where.rank), index(where.index), shape(access::state(where.shape).get()) {}

  int rank;
  std::size_t index;
  const selection_state* shape;
};

struct part_request {
  bool allocates;
  void* data;
  std::size_t count;
  std::size_t element_bytes;
  std::size_t alignment;
  std::size_t mutexes;
};

HERALD_API operation_state* start_region(const communicator& group, const part_request& own);
HERALD_API result<region_ref> take_region(operation_state* work);

HERALD_API std::size_t bytes_in_part(const region_ref& state, int rank) noexcept;
HERALD_API std::optional<std::span<std::byte>> map_part(const region_ref& state, int rank);
HERALD_API int own_rank(const region_ref& state) noexcept;

HERALD_API operation_state* start_put(const region_ref& state, local_data&& data,
                                      const remote_data& to, std::optional<std::uint64_t> notice);
HERALD_API operation_state* start_get(const region_ref& state, local_data&& into,
                                      const remote_data& from);
HERALD_API operation_state* start_accumulation(const region_ref& state, local_data&& data,
                                               const remote_data& to, update_kind how,
                                               const void* scale);

/// Updates one element, and gives its old value. `operand` and `expected` may be null.
HERALD_API operation_state* start_exchange(const region_ref& state, const remote_data& at,
                                           update_kind how, const void* operand,
                                           const void* expected);
HERALD_API result<> take_fetched(operation_state* work, void* value);

HERALD_API operation<> start_notice(const region_ref& state, const filter& which);
HERALD_API operation_state* start_flush(const region_ref& state, std::optional<int> rank);
HERALD_API operation_state* start_fence(const region_ref& state, bool releases);
HERALD_API operation_state* start_lock(const region_ref& state, int rank, std::size_t index);

HERALD_API result<held_mutex> take_as(operation_state* work, std::type_identity<held_mutex>);

template <class T>
result<region<T>> take_as(operation_state* work, std::type_identity<region<T>>) {
  result<region_ref> made = take_region(work);
  if (!made) return made.error();
  return access::make<region<T>>(std::move(*made));
}

/// A number may also be the reply of a typed call.
template <updatable T>
result<T> take_as(operation_state* work, std::type_identity<T>) {
  if (gives_message(work)) return take_decoded<T>(work);
  T value{};
  if (const result<> taken = take_fetched(work, &value); !taken) return taken.error();
  return value;
}

} // namespace herald::detail
