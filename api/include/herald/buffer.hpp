#pragma once

// What can be sent and received.

#include <cstddef>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <herald/detail/recycled.hpp>

namespace herald {

class message;

namespace detail {

/// A pointer means nothing in another process.
template <class T>
concept plain = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>;

/// Its closing zero would travel too.
template <class Range>
concept string_literal =
    std::is_array_v<std::remove_reference_t<Range>> &&
    std::is_same_v<std::remove_extent_t<std::remove_reference_t<Range>>, const char>;

} // namespace detail

/// What can be sent: contiguous elements of a plain type, such as a vector, a span or a string.
/// Write a literal as `"text"sv`.
template <class Range>
concept readable_buffer =
    std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
    detail::plain<std::ranges::range_value_t<Range>> && !detail::string_literal<Range>;

/// What can be received into, while it stays with its owner.
template <class Range>
concept writable_buffer =
    readable_buffer<Range> && std::ranges::borrowed_range<Range> &&
    !std::is_const_v<std::remove_reference_t<std::ranges::range_reference_t<Range>>>;

/// A container that is a temporary or has been given up with `std::move`. An operation takes it.
template <class Range>
concept owned_buffer =
    readable_buffer<Range> && !std::ranges::borrowed_range<Range> && !std::ranges::view<Range> &&
    !std::is_const_v<Range> && std::move_constructible<Range>;

namespace detail {

template <class Range>
auto view(Range& range) {
  return std::span(std::ranges::data(range), std::ranges::size(range));
}

/// A container of any type, kept alive for its bytes.
struct owned_bytes : recycled {
  owned_bytes() = default;
  owned_bytes(const owned_bytes&) = delete;
  owned_bytes& operator=(const owned_bytes&) = delete;
  virtual ~owned_bytes() = default;

  std::span<const std::byte> bytes;
  bool only_frees_memory = false; ///< Destroying it runs none of the program's code.
};

template <class Container>
struct owned final : owned_bytes {
  explicit owned(Container&& taken) : container(std::move(taken)) {
    bytes = std::as_bytes(view(container));
    only_frees_memory =
        std::is_same_v<Container, message> || std::is_same_v<Container, std::string> ||
        std::is_same_v<Container, std::vector<std::ranges::range_value_t<Container>>> ||
        std::is_trivially_destructible_v<Container>;
  }

  Container container;
};

/// Data on its way into the library. It is only borrowed unless it has an `owner`.
struct payload {
  payload() = default;

  template <readable_buffer Range>
  explicit payload(Range&& data) { // NOLINT(bugprone-forwarding-reference-overload): constrained.
    if constexpr (owned_buffer<Range>) {
      owner = std::make_unique<owned<Range>>(std::forward<Range>(data));
      bytes = owner->bytes;
    } else {
      bytes = std::as_bytes(view(data));
    }
  }

  std::span<const std::byte> bytes;
  std::unique_ptr<owned_bytes> owner;
};

} // namespace detail
} // namespace herald
