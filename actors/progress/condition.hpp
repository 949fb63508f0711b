#pragma once

namespace herald::actors {

/// A reference to what a waiter waits for.
///
/// While the waiter sleeps, other threads evaluate it, one at a time. So it must be quick, must
/// not throw, and may read only atomics and the waiter's own state.
class condition {
public:
  template <class Test>
  condition(const Test& test) // NOLINT(google-explicit-constructor): a view, like string_view.
      : test_(&test),
        call_([](const void* self) -> bool { return (*static_cast<const Test*>(self))(); }) {}

  bool operator()() const { return call_(test_); }

private:
  const void* test_;
  bool (*call_)(const void*);
};

} // namespace herald::actors
