#pragma once

// What lies behind the C interface's handles, and its one boundary for errors.

#include <herald/herald.h>
#include <herald/herald.hpp>

struct herald_runtime {
  herald::runtime held;
};

struct herald_queue {
  herald::completion_queue held;
};

struct herald_message {
  herald::message held;
};

struct herald_operation {
  /// An operation that gives nothing is taken for one that gives an empty message.
  herald::operation<herald::message> held;
  bool gives_message;
  herald::canceller canceller{held};
};

struct herald_call {
  herald::call_context context;
  std::optional<herald::responder> respond; ///< An interceptor's has none.
  herald::result<> verdict{};               ///< It sets this instead.
  std::array<std::string, 3> texts{};
};

namespace herald::c {

/// Keeps the text for `herald_last_error`, and returns the code.
int note(const error& failure) noexcept;
int note_current_exception() noexcept;

template <class Work>
int guarded(Work work) noexcept try {
  work();
  return HERALD_OK;
} catch (...) {
  return note_current_exception();
}

/// Wraps the operation that `start` gives.
template <class Start>
herald_operation* operation_from(Start start) noexcept {
  herald_operation* made = nullptr;
  guarded([&] {
    auto started = start();
    detail::operation_state*& state = detail::access::state(started);
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): `guarded` catches it.
    made = new herald_operation{
        detail::access::make<operation<message>>(std::exchange(state, nullptr)),
        std::is_same_v<decltype(started), operation<message>>};
  });
  return made;
}

/// A `herald_buffer` as a container, which releases it in the end.
class lent_bytes {
public:
  explicit lent_bytes(const herald_buffer& given) noexcept : buffer_(given) {}
  lent_bytes(lent_bytes&& other) noexcept : buffer_(std::exchange(other.buffer_, {})) {}
  lent_bytes& operator=(lent_bytes&&) = delete;
  ~lent_bytes() {
    if (buffer_.release != nullptr) buffer_.release(buffer_.context);
  }

  std::byte* begin() const { return static_cast<std::byte*>(const_cast<void*>(buffer_.data)); }
  std::byte* end() const { return begin() + buffer_.size; }

  /// Gives `use` this container, or a view to copy if it is not lent.
  template <class Use>
  decltype(auto) pass_to(const Use& use) && {
    return buffer_.release != nullptr ? use(std::move(*this)) : use(std::span(begin(), end()));
  }

  bool is_lent() const { return buffer_.release != nullptr; }

private:
  herald_buffer buffer_;
};

/// Anything past a century counts as no limit, and anything else that is not positive as none.
std::chrono::steady_clock::duration duration_of(double seconds);

inline std::string text_of(const char* text) {
  return text != nullptr ? text : "";
}

inline std::string_view key_in(const herald_credentials& given) {
  return {static_cast<const char*>(given.key), given.key_size};
}

inline certificate_files certificates_in(const herald_credentials& given) {
  return {text_of(given.certificate), text_of(given.private_key), text_of(given.authorities)};
}

} // namespace herald::c
