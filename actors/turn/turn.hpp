#pragma once

#include <atomic>
#include <cstdint>

namespace herald::actors {

/// The right to touch one actor's state.
///
/// One word says both whether the turn is held and whether work is pending. So the rules that
/// keep work from being stranded each come down to one atomic step:
///  - a lender gets the turn only when nothing is pending, and so never overtakes mail;
///  - a holder lets go only when nothing is pending, and so never misses mail.
class turn {
public:
  /// Takes the turn if it is free and nothing is pending.
  bool try_take() { return change(0, held); }

  /// Takes the turn if it is free and something is pending. The taker must do that work.
  bool try_take_pending() { return change(pending, held); }

  /// Lets go, unless something became pending meanwhile.
  bool try_release() { return change(held, 0); }

  /// Announces work, which must already be where the holder will look for it.
  void mark_pending() { word_.fetch_or(pending); }

  /// For the holder, before it looks for the work that was announced.
  void clear_pending() { word_.exchange(held); }

  /// For a holder that has used up its budget: lets go, and leaves the work pending.
  void release_pending() { word_.exchange(pending); }

  bool has_pending() const { return (word_.load() & pending) != 0; }

private:
  static constexpr std::uint32_t held = 1;
  static constexpr std::uint32_t pending = 2;

  bool change(std::uint32_t from, std::uint32_t to) {
    return word_.compare_exchange_strong(from, to);
  }

  std::atomic<std::uint32_t> word_{0};
};

} // namespace herald::actors
