#pragma once

#include <unordered_map>

#include "actors/protocols/matching/messages.hpp"
#include "actors/protocols/partitioned/partitioned_transfer.hpp"

namespace herald::actors {

struct open_partitioned {
  partitioned_transfer* target;
};

struct start_round {
  partitioned_transfer* target;
  operation* receipt;
};

struct partitions_ready {
  partitioned_transfer* target;
};

struct partition_ports {
  port<open_partitioned> open;
  port<start_round> start;
  port<partitions_ready> ready;
};

/// The actor that runs partitioned transfers, by starting their messages at the request handler.
class partition_actor final : public actor {
public:
  partition_actor(kernel& shared, const request_handlers& requests);

  void handle(const open_partitioned& message);
  void handle(const start_round& message);
  void handle(const partitions_ready& message);
  void handle(const operation_done& message);

private:
  void advance(partitioned_transfer& transfer);
  void start(partitioned_transfer& transfer, operation& step);

  const request_handlers& requests_;
  const port<operation_done> step_done_{this};
  std::uint32_t opened_ = 0;
  std::size_t running_ = 0;

  /// Those whose greetings are under way. One keeps its place in the order of matching even if its
  /// owner lets go of it.
  std::unordered_map<const operation*, std::shared_ptr<partitioned_transfer>> greeting_;

  memory::counter rounds_;
  memory::counter pieces_;
};

} // namespace herald::actors
