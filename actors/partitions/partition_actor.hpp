#pragma once

#include <unordered_map>

#include "actors/directory.hpp"
#include "actors/partitions/partitioned_transfer.hpp"

namespace herald::actors {

/// The actor that runs partitioned transfers, by starting their messages at the request handler.
class partition_actor final : public actor {
public:
  using letters = letter_list<>;

  partition_actor(board& notices, const directory& actors);

  void handle(const open_partitioned& message);
  void handle(const start_round& message);
  void handle(const partitions_ready& message);
  void handle(const operation_done& message);

private:
  void advance(partitioned_transfer& transfer);
  void start(partitioned_transfer& transfer, operation& step);

  const directory& actors_;
  std::uint32_t opened_ = 0;
  std::size_t running_ = 0;

  /// Those whose greetings are under way. One keeps its place in the order of matching even if its
  /// owner lets go of it.
  std::unordered_map<const operation*, std::shared_ptr<partitioned_transfer>> greeting_;

  memory::counter rounds_;
  memory::counter pieces_;
};

} // namespace herald::actors
