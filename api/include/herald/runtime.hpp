#pragma once

#include <map>
#include <memory>
#include <string>

#include <herald/communicator.hpp>

namespace herald {

/// Values for settings, by the names of their variables: `{{"HERALD_PROGRESS", "manual"}}`.
/// They take precedence over the environment. `herald info` lists them all.
using settings = std::map<std::string, std::string>;

/// This process's part in a job. Destroying it stops it.
class HERALD_API runtime {
public:
  /// Joins the launcher's job, and returns once all its ranks have. A process that has no
  /// launcher is a job of one.
  static result<runtime> start(const settings& overrides = {});

  runtime(runtime&& other) noexcept = default;
  runtime& operator=(runtime other) noexcept {
    world_.swap(other.world_);
    return *this;
  }
  ~runtime() { stop(); }

  /// All ranks of the job. Not for a runtime that has been moved from.
  communicator world() const { return communicator(world_); }

  /// Stops this rank, without waiting for the others. Completed sends still arrive. Operations
  /// that are pending, and any started later, end with `errc::stopped`.
  void stop() noexcept;

private:
  explicit runtime(std::shared_ptr<detail::communicator_state> world) : world_(std::move(world)) {}

  std::shared_ptr<detail::communicator_state> world_;
};

} // namespace herald
