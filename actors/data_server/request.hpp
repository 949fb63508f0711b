#pragma once

#include <memory>

#include "actors/one_sided/exposure.hpp"
#include "actors/one_sided/protocol.hpp"

namespace herald::actors {

/// Room for a request, and for the values that it fetches.
struct request_buffer {
  alignas(memory::line_bytes) std::array<std::byte, update_step_bytes + (4 << 10)> message;
  alignas(memory::line_bytes) std::array<std::byte, update_step_bytes> fetched;
};

/// What a data server remembers between one origin's requests to one part.
struct dealings {
  bool are_settled() const { return !mid_update && untold == outcome::success; }

  outcome untold = outcome::success; ///< The first error that no answer has told of.
  bool mid_update = false;
  outcome admission = outcome::success; ///< Of the latest access. It holds for all of its steps.
  std::optional<memory::layout> shape;  ///< Likewise.
};

/// A request that has been read. It trusts nothing in it, and views its memory.
class access_request {
public:
  using header = access_protocol::header;

  /// `message` is aligned for a header. One that is too short counts as a put of nothing to
  /// nowhere.
  explicit access_request(std::span<const std::byte> message);

  const header& head() const { return head_; }
  lock_mode mode() const {
    return head_.is(header::shares_lock) ? lock_mode::shared : lock_mode::exclusive;
  }

  /// Decides whether it may be done. `part` is null if there is none of its key.
  outcome admit(const exposure* part, dealings& past);

  // For one that has been admitted.

  const memory::buffer& target() const { return target_; }
  void put() const;

  /// The caller holds the lock. Returns the part of `room` that holds old values.
  memory::buffer update(std::span<std::byte> room) const;

private:
  outcome admit_data(const exposure& part, dealings& past);
  bool is_sound_update(const exposure& part);

  header head_{};
  std::span<const std::byte> message_;
  memory::buffer enclosed_;
  memory::buffer target_;
  arithmetic how_;
};

} // namespace herald::actors
