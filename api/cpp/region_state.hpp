#pragma once

#include <herald/region.hpp>

#include "actors/client/region/region.hpp"
#include "api/cpp/operation_state.hpp"

namespace herald::detail {

/// A region that has not ended. Its handles and its operations share it.
struct live_region {
  live_region(std::shared_ptr<communicator_state> parent, const actors::part_options& own)
      : group(std::move(parent)), memory(group->core(), group->core_comm, own) {}

  std::shared_ptr<communicator_state> group; ///< Its parent, until it has a context of its own.
  actors::region memory;
};

/// What lies behind a `region`.
struct region_state {
  explicit region_state(std::shared_ptr<live_region> opened)
      : group(opened->group), live_(std::move(opened)) {}
  region_state(const region_state&) = delete;
  region_state& operator=(const region_state&) = delete;
  ~region_state() {
    if (live_) live_->memory.close_to_adapters();
  }

  /// These return null once its release has begun.
  std::shared_ptr<live_region> live() {
    const std::scoped_lock lock(lock_);
    return live_;
  }
  std::shared_ptr<live_region> end() {
    const std::scoped_lock lock(lock_);
    return std::move(live_);
  }

  const std::shared_ptr<communicator_state> group;

private:
  memory::spin_lock lock_;
  std::shared_ptr<live_region> live_;
};

/// An access under way.
struct access_attachment : attachment, recycled {
  explicit access_attachment(std::shared_ptr<live_region> region) : home(std::move(region)) {}

  std::optional<error> conclude(operation_state& finished) override;

  std::shared_ptr<live_region> home;
  actors::access_fault fault;
};

/// Says why a region cannot be used for `rank`, if that is so.
std::optional<error> obstacle_to_access(const region_state& state, const live_region* live,
                                        std::optional<int> rank);

/// Starts an access that has been checked. The operation keeps `buffer`.
operation_state* start_access(std::unique_ptr<access_attachment> work, const actors::access& what,
                              std::unique_ptr<owned_bytes> buffer = {});

std::optional<actors::arithmetic> find_arithmetic(actors::arithmetic::name called);

} // namespace herald::detail
