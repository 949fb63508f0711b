#pragma once

// Parts of an array that travel as one message, straight from or into their places.

#include <initializer_list>
#include <vector>

#include <herald/buffer.hpp>
#include <herald/result.hpp>

namespace herald {

/// One direction of a strided selection: `count` elements, `stride` elements apart.
struct axis {
  std::size_t count = 1;
  std::ptrdiff_t stride = 1; ///< It may be negative.
};

/// `count` elements side by side, from `index` on.
struct piece {
  std::size_t index = 0;
  std::size_t count = 1;
};

namespace detail {

struct access;
struct selection_state;
using selected = std::shared_ptr<const selection_state>;

struct member_place {
  std::ptrdiff_t offset;
  std::size_t bytes;
};

struct array_place {
  const void* first;
  std::size_t length;
  std::size_t element_bytes;
};

HERALD_API selected select(const array_place& array, std::size_t first, std::span<const axis> axes,
                           std::span<const member_place> members);
HERALD_API selected select_pieces(const array_place& array, std::span<const piece> pieces);

/// The same with no array, so only the layout counts.
HERALD_API selected shape_along(std::size_t element_bytes, std::span<const axis> axes);
HERALD_API selected shape_of_pieces(std::size_t element_bytes, std::span<const piece> pieces);

HERALD_API std::size_t bytes_of(const selection_state& state) noexcept;

/// Contiguous elements that stay with their owner.
template <class Range>
concept borrowed_array = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
                         std::ranges::borrowed_range<Range>;

template <class Range>
using array_element = std::remove_reference_t<std::ranges::range_reference_t<Range>>;

/// A pointer to a member of `Element` that can travel.
template <class Pointer, class Element>
concept plain_member_of =
    std::is_member_object_pointer_v<Pointer> && std::is_invocable_v<Pointer, Element&> &&
    plain<std::remove_all_extents_t<
        std::remove_reference_t<std::invoke_result_t<Pointer, Element&>>>>;

} // namespace detail

/// A view of some bytes of an array of `T`, from `strided`, `members_of` or `pieces_of`. It can be
/// received into unless `T` is const. Making one compiles it, so keep it for repeated use;
/// copies are cheap.
///
/// Its message is the chosen bytes in order, with no padding, so the other side may use any buffer
/// or selection of that size. One that reaches outside its array gives `errc::invalid_argument`
/// when it is used.
template <class T>
class selection {
public:
  template <detail::plain_member_of<T>... Members>
  selection(std::span<T> array, std::size_t first, std::span<const axis> axes, Members... members) {
    std::vector<detail::member_place> places;
    if (!array.empty()) places = {place_of(array.front(), array.front().*members)...};
    state_ = detail::select({array.data(), array.size(), sizeof(T)}, first, axes, places);
  }

  selection(std::span<T> array, std::span<const piece> pieces)
      : state_(detail::select_pieces({array.data(), array.size(), sizeof(T)}, pieces)) {}

  // There is no move, so that no selection is ever without its state.
  selection(const selection&) = default;
  selection& operator=(const selection&) = default;
  ~selection() = default;

  /// The size of its message.
  std::size_t size_bytes() const noexcept { return detail::bytes_of(*state_); }

private:
  friend class communicator;
  friend detail::access;

  template <class Member>
  static detail::member_place place_of(const T& element, const Member& member) {
    return {reinterpret_cast<const char*>(std::addressof(member)) -
                reinterpret_cast<const char*>(std::addressof(element)),
            sizeof member};
  }

  detail::selected state_;
};

/// The elements of `array` that lie along `axes` from the index `first`. The last axis varies
/// fastest. If `members` are given, only those of each element are taken.
///
///   strided(matrix, 3, {{.count = rows, .stride = columns}})   // column 3
template <detail::borrowed_array Range, class T = detail::array_element<Range>,
          detail::plain_member_of<T>... Members>
  requires(sizeof...(Members) > 0 || detail::plain<T>)
selection<T> strided(Range&& array, std::size_t first, std::initializer_list<axis> axes,
                     Members... members) {
  return {detail::view(array), first, {axes.begin(), axes.size()}, members...};
}

/// These pieces of `array`, in the order given.
template <detail::borrowed_array Range, detail::plain T = detail::array_element<Range>>
selection<T> pieces_of(Range&& array, std::span<const piece> pieces) {
  return {detail::view(array), pieces};
}

/// These members of every element, in the order given. The others need not be plain.
///
///   members_of(particles, &particle::position, &particle::mass)
template <detail::borrowed_array Range, class T = detail::array_element<Range>,
          detail::plain_member_of<T>... Members>
  requires(sizeof...(Members) > 0)
selection<T> members_of(Range&& array, Members... members) {
  return strided(array, 0, {{.count = std::ranges::size(array)}}, members...);
}

} // namespace herald
