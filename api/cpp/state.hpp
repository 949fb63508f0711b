#pragma once

// What lies behind the handles of the C++ interface.

#include <mutex>
#include <optional>

#include <herald/herald.hpp>

#include "actors/core.hpp"
#include "memory/block_pool.hpp"

namespace herald::detail {

/// Every handle shares this, so none can outlive the core that it calls.
struct communicator_state {
  explicit communicator_state(std::unique_ptr<actors::core> started)
      : core(std::move(started)), team(core->world()) {}

  std::unique_ptr<actors::core> core;
  actors::communicator team;
  std::once_flag left_job;
  std::mutex pool_mutex;
  memory::block_pool operation_pool;
};

struct operation_state {
  /// Takes the memory from the owner's pool, so that a steady flow allocates nothing.
  static operation_state* make(const std::shared_ptr<communicator_state>& owner);
  static void destroy(operation_state* state);

  std::shared_ptr<communicator_state> owner;
  actors::operation work;
  std::optional<error> refusal; ///< Set if the arguments were bad, and nothing was started.
};

/// The result of an operation that has settled, or whose runtime has halted.
result<status> result_of(const actors::operation& work);

} // namespace herald::detail
