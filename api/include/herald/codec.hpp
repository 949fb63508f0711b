#pragma once

// How the values of typed calls become bytes. Herald has no serializer of its own.

#include <array>
#include <bit>
#include <cstring>
#include <string>
#include <variant>

#include <herald/message.hpp>
#include <herald/result.hpp>

namespace herald {

/// The customization point. A specialisation has two static functions:
///
///   buffer encode(const T&);          // A container, or a view that lasts as long as the value.
///   result<T> decode(message bytes);
template <class T>
struct codec;

/// Its bytes as they are, so both sides must lay it out alike. A view is not such a type.
template <detail::plain T>
  requires(!std::ranges::view<T> && !std::is_array_v<T> && !std::is_empty_v<T>)
struct codec<T> {
  static std::span<const T, 1> encode(const T& value) { return std::span<const T, 1>(&value, 1); }

  static result<T> decode(const message& bytes) {
    std::array<std::byte, sizeof(T)> raw;
    if (bytes.size() != raw.size()) {
      return error(errc::bad_request, "expected " + std::to_string(raw.size()) +
                                          " bytes, and got " + std::to_string(bytes.size()));
    }
    std::memcpy(raw.data(), bytes.data(), raw.size());
    if constexpr (std::is_same_v<T, bool>) return raw[0] != std::byte{0};
    return std::bit_cast<T>(raw);
  }
};

/// For a request with nothing in it.
template <>
struct codec<std::monostate> {
  static std::string_view encode(std::monostate /*nothing*/) { return {}; }
  static result<std::monostate> decode(const message& /*bytes*/) { return std::monostate(); }
};

template <>
struct codec<std::string> {
  static std::string_view encode(const std::string& text) { return text; }
  static result<std::string> decode(const message& bytes) { return std::string(bytes.text()); }
};

template <>
struct codec<message> {
  static std::span<const std::byte> encode(const message& bytes) { return bytes; }
  static result<message> decode(message bytes) { return bytes; }
};

template <class T>
concept encodable = requires(const T& value, message bytes) {
  { codec<T>::encode(value) } -> readable_buffer;
  { codec<T>::decode(std::move(bytes)) } -> std::same_as<result<T>>;
};

/// A handler's name, with the types that it takes and gives. `Reply` may be `void`.
template <class Request, class Reply = void>
struct method {
  // Asserting the concepts themselves would add a page of notes to the error.
  static constexpr bool has_codecs =
      encodable<Request> && (std::is_void_v<Reply> || encodable<Reply>);
  static_assert(has_codecs, "herald: a method's request and reply each need a herald::codec");
  static_assert(!std::is_same_v<Reply, status>, "herald: a herald::status cannot be a reply");

  std::string_view name;
};

namespace detail {

template <class T>
result<T> decode(message&& bytes) {
  static_assert(encodable<T>, "herald: this type has no herald::codec");
  return codec<T>::decode(std::move(bytes));
}

/// Gives `use` the bytes of a value that is declared as a `T`. As a `message`, it may be any buffer
/// or anything that has a codec.
template <class T, class Value, class Use>
decltype(auto) with_encoded(Value&& value, Use use) {
  using given = std::remove_cvref_t<Value>;
  constexpr bool is_untyped = std::is_same_v<T, message>;
  constexpr bool fits = is_untyped ? encodable<given> : requires { T{std::forward<Value>(value)}; };
  if constexpr (readable_buffer<Value> &&
                (is_untyped || (std::is_same_v<T, std::string> && std::is_same_v<given, T>))) {
    return use(payload(std::forward<Value>(value)));
  } else if constexpr (is_untyped && fits) {
    return use(payload(codec<given>::encode(value)));
  } else if constexpr (!is_untyped && fits && std::is_convertible_v<Value, T>) {
    return use(payload(codec<T>::encode(std::forward<Value>(value))));
  } else if constexpr (!is_untyped && std::is_same_v<T, std::string> && fits &&
                       std::is_same_v<given, std::string_view>) {
    return use(payload(value));
  } else {
    static_assert(sizeof(given) == 0, "herald: this value is not of the type that the call takes");
    return use(payload());
  }
}

} // namespace detail
} // namespace herald
