#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>
#include <variant>

#define HERALD_API [[gnu::visibility("default")]]

namespace herald {

/// What went wrong. The numbers never change, and later releases add more.
enum class errc {
  invalid_argument = 1,
  invalid_setting = 2,
  start_failed = 3, ///< The launcher or the system would not let the runtime start.
  stopped = 4,      ///< The runtime has stopped.
  truncated = 5,    ///< The message was larger than the buffer, which holds its start.
  cancelled = 6,    ///< The operation had no effect.
  timed_out = 7,    ///< A wait is over and its operation goes on, or an operation has expired.
  peer_closed = 8,  ///< The peer has stopped its runtime, or closed its endpoint.
  peer_failed = 9,  ///< The peer has died, or the link to it could not be made.
  unreachable = 10, ///< No transport reaches the peer.
  too_many_envelopes = 11, ///< The receiver holds `HERALD_MAX_ENVELOPES` unmatched messages.
  no_resources = 12,       ///< The system has no memory or no descriptor to spare.
  no_such_handler = 13,
  handler_failed = 14, ///< The handler threw or gave an error, or its server ended first.
  overloaded = 15,     ///< `HERALD_MAX_CALLS` calls to that rank are under way. Try again later.
  rejected =
      16, ///< What answered at the address has another key, or is not this version of Herald.
  listen_failed = 17,     ///< The address is in use, or is not this host's.
  out_of_bounds = 18,     ///< An access reaches outside its target's part, and has changed nothing.
  released = 19,          ///< The region has been released, here or at the target.
  revoked = 20,           ///< A member has revoked the communicator.
  checkpoint_failed = 21, ///< It could not be saved, or read.
  unavailable = 22,       ///< The call did not run: its server is stopping, or is out of reach.
  too_large = 23,         ///< The service takes no message of that size.
  end_of_stream = 24,     ///< All of the stream's items have been read.

  // Status codes. A handler that fails with one of these passes it to its caller, with its text.
  bad_request = 32,
  not_found = 33,
  already_exists = 34,
  permission_denied = 35,
  unauthenticated = 36,
  failed_precondition = 37,
  aborted = 38,
  resource_exhausted = 39,
  unimplemented = 40,
  internal = 41,
  data_loss = 42,
};

HERALD_API std::error_code make_error_code(errc code) noexcept;

/// A code for programs, and a sentence for people.
class error {
public:
  error(errc code, std::string message) : code_(code), message_(std::move(message)) {}

  errc code() const noexcept { return code_; }
  const std::string& message() const noexcept { return message_; }

private:
  errc code_;
  std::string message_;
};

/// Thrown when a failed `result` is asked for its value. Herald throws nothing else of its own.
class HERALD_API bad_result : public std::runtime_error {
public:
  explicit bad_result(const error& cause) : runtime_error(cause.message()), code_(cause.code()) {}

  errc code() const noexcept { return code_; }

private:
  errc code_;
};

/// A value, or the error that took its place.
template <class T = void>
class [[nodiscard]] result {
public:
  result(T value) : content_(std::move(value)) {}
  result(herald::error failure) : content_(std::move(failure)) {}

  /// For CAF 1.x, which wants a default for the type of each message.
  explicit result() : content_(herald::error(errc::invalid_argument, "no result")) {}

  explicit operator bool() const noexcept { return content_.index() == 0; }

  /// Throws `bad_result` if there is no value, as `*` and `->` do.
  T& value() & { return checked(*this); }
  const T& value() const& { return checked(*this); }
  T value() && { return std::move(checked(*this)); }

  T& operator*() & { return value(); }
  const T& operator*() const& { return value(); }
  T operator*() && { return std::move(value()); }
  T* operator->() { return &value(); }
  const T* operator->() const { return &value(); }

  /// Only for a result that has failed.
  const herald::error& error() const { return std::get<1>(content_); }

  /// True if this is a failure with the given code.
  bool operator==(errc code) const { return !*this && error().code() == code; }

private:
  template <class Self>
  static auto& checked(Self& self) {
    if (!self) throw bad_result(self.error());
    return std::get<0>(self.content_);
  }

  std::variant<T, herald::error> content_;
};

/// Success, or an error.
template <>
class [[nodiscard]] result<void> {
public:
  result() = default;
  result(herald::error failure) : failure_(std::move(failure)) {}

  explicit operator bool() const noexcept { return !failure_; }

  /// Throws `bad_result` if this is a failure.
  void value() const {
    if (failure_) throw bad_result(*failure_);
  }

  /// Only for a result that has failed.
  const herald::error& error() const { return failure_.value(); }

  bool operator==(errc code) const { return failure_ && failure_->code() == code; }

private:
  std::optional<herald::error> failure_;
};

} // namespace herald

template <>
struct std::is_error_code_enum<herald::errc> : std::true_type {};
