#pragma once

// What operations give back.

#include <algorithm>
#include <cstdint>
#include <string_view>

#include <herald/buffer.hpp>

namespace herald {

namespace detail {
struct access;
} // namespace detail

/// Describes a message that was sent, received or probed.
struct status {
  int source = 0; ///< The sender's rank.
  std::uint64_t tag = 0;
  std::size_t bytes = 0;

  /// How many whole elements of `T` the message holds.
  template <class T>
  std::size_t count() const {
    return bytes / sizeof(T);
  }
};

/// A container that was moved into a receive, with its size unchanged and a message at its start.
template <class Container>
struct filled : status {
  Container buffer;
};

/// A received message in memory of its own. It is a range of bytes, so it can be moved into a send.
class message {
public:
  message() = default;
  message(const message& other)
      : source_(other.source_),
        tag_(other.tag_),
        size_(other.size_),
        data_(std::make_unique_for_overwrite<std::byte[]>(size_)) {
    std::ranges::copy(other, data_.get());
  }
  message(message&& other) noexcept { swap(other); }
  message& operator=(message other) noexcept {
    swap(other);
    return *this;
  }
  ~message() = default;

  int source() const noexcept { return source_; }
  std::uint64_t tag() const noexcept { return tag_; }

  std::size_t size() const noexcept { return size_; }
  std::byte* data() noexcept { return data_.get(); }
  const std::byte* data() const noexcept { return data_.get(); }
  std::byte* begin() noexcept { return data(); }
  const std::byte* begin() const noexcept { return data(); }
  std::byte* end() noexcept { return data() + size_; }
  const std::byte* end() const noexcept { return data() + size_; }

  /// Views of the payload, which last as long as the message.
  std::string_view text() const noexcept { return {reinterpret_cast<const char*>(data()), size_}; }

  /// The whole elements of `T` that it holds.
  template <detail::plain T>
    requires(alignof(T) <= alignof(std::max_align_t))
  std::span<const T> as() const noexcept {
    return {reinterpret_cast<const T*>(data()), size_ / sizeof(T)};
  }

private:
  friend detail::access;

  void swap(message& other) noexcept {
    std::swap(source_, other.source_);
    std::swap(tag_, other.tag_);
    std::swap(size_, other.size_);
    std::swap(data_, other.data_);
  }

  int source_ = 0;
  std::uint64_t tag_ = 0;
  std::size_t size_ = 0;
  std::unique_ptr<std::byte[]> data_;
};

} // namespace herald
