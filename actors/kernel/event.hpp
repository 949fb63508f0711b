#pragma once

#include <array>
#include <cstdint>

namespace herald::actors {

/// Something that happened in a runtime.
struct event {
  enum class kind : std::uint32_t {
    none,
    turn,               ///< The actor `name` worked.
    wait,               ///< A caller waited in the call `name`.
    call,               ///< The program made an MPI call, at the site `number`.
    sent,               ///< A message's envelope left.
    arrived_expected,   ///< One came, and a receive was waiting for it.
    arrived_unexpected, ///< One came before its receive.
    credit_stall,       ///< A send had to wait for credit.
    peer_lost,
  };

  kind what = kind::none;
  std::int32_t thread = 0;
  std::int64_t at_ns = 0; ///< On the monotonic clock.
  std::int64_t duration_ns = 0;
  std::array<char, 32> name{};

  std::uint64_t peer = 0; ///< Its rank in the job. Clients come after the last rank.
  std::uint64_t context = 0;
  std::uint64_t bits = 0;
  std::uint64_t bytes = 0;
  std::uint64_t number = 0; ///< Both ends of a link count its messages alike.
};

/// Takes events, on any thread and on several at once. A turn may be held, so it must not wait or
/// run users' code.
class event_sink {
public:
  virtual void take(const event& happened) noexcept = 0;

protected:
  ~event_sink() = default;
};

} // namespace herald::actors
