#pragma once

#include <memory>

#include "actors/protocols/rma/exposure.hpp"
#include "actors/protocols/rma/wire.hpp"

namespace herald::actors {

/// What the RMA target remembers between one origin's requests to one part.
struct access_history {
  bool is_settled() const { return !mid_update && untold == outcome::success; }
  void note_untold(outcome result) {
    if (untold == outcome::success) untold = result;
  }

  outcome untold = outcome::success; ///< The first error that no answer has told of.
  bool mid_update = false;
  outcome admission = outcome::success; ///< Of the latest access. It holds for all of its steps.
  std::optional<memory::layout> shape;  ///< Likewise.
};

/// A request that has been read. It trusts nothing in it, and views its memory.
class access_request {
public:
  using header = rma_wire::header;

  /// `message` is aligned for a header. One that is too short counts as a put of nothing to
  /// nowhere.
  explicit access_request(std::span<const std::byte> message);

  const header& head() const { return head_; }
  lock_mode mode() const {
    return head_.is(header::shares_lock) ? lock_mode::shared : lock_mode::exclusive;
  }

  /// Decides whether it may be done. `part` is null if there is none of its key.
  outcome admit(const exposure* part, access_history& past);

  // For one that has been admitted.

  const memory::buffer& target() const { return target_; }
  void put() const;

  /// The caller holds the lock. Returns the part of `room` that holds old values.
  memory::buffer update(const exposure& part, std::span<std::byte> room) const;

private:
  outcome admit_data(const exposure& part, access_history& past);
  bool is_sound_update(const exposure& part);

  header head_{};
  std::span<const std::byte> message_;
  memory::buffer enclosed_;
  memory::buffer target_;
  arithmetic how_;
};

} // namespace herald::actors
