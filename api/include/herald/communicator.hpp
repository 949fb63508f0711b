#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <type_traits>

#include <herald/operation.hpp>

namespace herald {

namespace detail {
struct communicator_state;

/// A pointer means nothing in another process.
template <class T>
concept plain = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>;
} // namespace detail

/// What can be sent: contiguous elements of a plain type, such as a vector, a span or a string.
template <class Range>
concept readable_buffer = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
                          detail::plain<std::ranges::range_value_t<Range>>;

/// What can be received into. A temporary container cannot, since the data would die with it.
template <class Range>
concept writable_buffer =
    readable_buffer<Range> && std::ranges::borrowed_range<Range> &&
    !std::is_const_v<std::remove_reference_t<std::ranges::range_reference_t<Range>>>;

inline constexpr int any_source = -1;

/// As a filter's `ignore`, accepts every tag.
inline constexpr std::uint64_t any_tag = ~std::uint64_t{0};

/// Where a message goes: `{.to = 1, .tag = 7}`.
struct destination {
  int to = -1; ///< A rank. It must be given.
  std::uint64_t tag = 0;
  bool synchronous = false; ///< Complete only once a receive has matched the message.
};

/// Which messages to accept: `{.from = 0, .tag = 7}`.
struct filter {
  int from = any_source;
  std::uint64_t tag = 0;
  std::uint64_t ignore = 0; ///< The tag bits that need not agree.
};

/// A group of ranks that exchange messages. Copies share one group, and any thread may use it.
///
/// A receive takes the oldest message that it accepts, and a message goes to the oldest receive
/// that accepts it. Messages from one rank arrive in the order in which they were started.
class HERALD_API communicator {
public:
  // There is no move, so that no communicator is ever empty.
  communicator(const communicator&) = default;
  communicator& operator=(const communicator&) = default;
  ~communicator() = default;

  int rank() const noexcept;
  int size() const noexcept;

  /// Returns once `data` may be used again. A small message need not have been received by then.
  template <readable_buffer Range>
  result<status> send(Range&& data, const destination& where) const {
    return send_bytes(std::as_bytes(view(data)), where);
  }

  /// Waits for a message, which may be shorter than `into`. A longer one gives `errc::truncated`.
  template <writable_buffer Range>
  result<status> receive(Range&& into, const filter& which = {}) const {
    return receive_bytes(std::as_writable_bytes(view(into)), which);
  }

  /// Waits for a message and describes it, but leaves it to be received.
  result<status> probe(const filter& which = {}) const;

  /// As `probe`, but gives nothing if no such message has come yet.
  result<std::optional<status>> try_probe(const filter& which = {}) const;

  /// The asynchronous forms report every error through their operation.
  template <readable_buffer Range>
    requires std::ranges::borrowed_range<Range>
  operation async_send(Range&& data, const destination& where) const {
    return async_send_bytes(std::as_bytes(view(data)), where);
  }

  template <writable_buffer Range>
  operation async_receive(Range&& into, const filter& which = {}) const {
    return async_receive_bytes(std::as_writable_bytes(view(into)), which);
  }

  operation async_probe(const filter& which = {}) const;

private:
  friend class runtime;

  explicit communicator(std::shared_ptr<detail::communicator_state> state)
      : state_(std::move(state)) {}

  template <class Range>
  static auto view(Range& range) {
    return std::span(std::ranges::data(range), std::ranges::size(range));
  }

  result<status> send_bytes(std::span<const std::byte> data, const destination& where) const;
  result<status> receive_bytes(std::span<std::byte> into, const filter& which) const;
  operation async_send_bytes(std::span<const std::byte> data, const destination& where) const;
  operation async_receive_bytes(std::span<std::byte> into, const filter& which) const;

  std::shared_ptr<detail::communicator_state> state_;
};

} // namespace herald
