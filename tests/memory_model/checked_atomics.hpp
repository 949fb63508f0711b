#pragma once

// Comes before each source file of the check. Inside `herald`, the name `std::atomic` then finds
// the class below, so the real code runs under the checker with no change.

#include "tests/memory_model/checker.hpp"

// The paths that other processors take are the ones to check.
#define HERALD_WEAK_ORDERING

// The checker's threads are fibres of one real thread.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wreserved-macro-identifier"
#endif
// NOLINTNEXTLINE(*-reserved-*identifier,readability-identifier-naming)
#define __builtin_thread_pointer() (std::uintptr_t{model::this_thread() + 1} * 64)

// NOLINTNEXTLINE(bugprone-std-namespace-modification,cert-dcl58-cpp): it is not that namespace.
namespace herald::std {

using namespace ::std;

/// It has the size of the real one, so layouts in shared memory stay as they are.
template <class T>
class atomic {
  using place = model::place;
  static constexpr memory_order seq_cst = memory_order::seq_cst;

public:
  constexpr atomic(T value = T{}) : value_(value) {} // NOLINT(*-explicit-*)
  atomic(const atomic&) = delete;

  T load(memory_order order = seq_cst, place where = place::current()) const {
    model::offer_switch();
    return static_cast<T>(model::load(this, word_of(value_), order, where));
  }

  void store(T value, memory_order order = seq_cst, place where = place::current()) {
    model::offer_switch();
    model::store(this, word_of(value_), word_of(value), order, where);
    value_ = value;
  }

  T exchange(T value, memory_order order = seq_cst, place where = place::current()) {
    return change([&](T /*old*/) { return value; }, order, where);
  }

  T fetch_or(T bits, memory_order order = seq_cst, place where = place::current()) {
    return change([&](T old) { return old | bits; }, order, where);
  }

  T fetch_add(T amount, memory_order order = seq_cst, place where = place::current()) {
    return change([&](T old) { return old + amount; }, order, where);
  }

  /// One that fails is only a load, which may return an older value. If that is the expected one,
  /// the standard would have had it read the latest.
  bool compare_exchange_strong(T& expected, T value, memory_order order = seq_cst,
                               place where = place::current()) {
    model::offer_switch();
    if (value_ == expected) {
      model::read_and_write(this, word_of(value_), word_of(value), order, where);
      value_ = value;
      return true;
    }
    const T wanted = expected;
    while (expected == wanted)
      expected = static_cast<T>(model::load(this, word_of(value_), order, where));
    return false;
  }

  bool compare_exchange_weak(T& expected, T value, memory_order order = seq_cst,
                             place where = place::current()) {
    return compare_exchange_strong(expected, value, order, where);
  }

  operator T() const { return load(); }     // NOLINT(*-explicit-*)
  void operator=(T value) { store(value); } // NOLINT(*-assign*)
  T operator++() { return fetch_add(1) + 1; }
  T operator--() { return fetch_add(static_cast<T>(-1)) - 1; }
  void operator|=(T bits) { fetch_or(bits); }

private:
  static model::word word_of(T value) { return static_cast<model::word>(value); }

  template <class Change>
  T change(Change changed, memory_order order, place where) {
    model::offer_switch();
    const T old = value_;
    value_ = static_cast<T>(changed(old));
    model::read_and_write(this, word_of(old), word_of(value_), order, where);
    return old;
  }

  T value_;
};

inline void atomic_thread_fence(memory_order order, model::place where = model::place::current()) {
  model::fence(order, where);
}

} // namespace herald::std
