#pragma once

#include "actors/channel/protocol.hpp"
#include "actors/protocols/checkpoint/messages.hpp"

namespace herald::actors {

/// The actor that tells all ranks that a checkpoint has begun, and completes each of its steps once
/// the logs of all request handlers have taken it. Checkpoints are numbered from 1.
///
/// Its one frame has a checkpoint's number. A rank passes a new one on to the ranks at each power
/// of two after it, so a checkpoint makes no links between all pairs.
class checkpoint_actor final : public protocol {
public:
  checkpoint_actor(const protocol_setup& setup, const checkpoint_ports& ports)
      : protocol(setup), ports_(ports), self_(setup.bulk.self.index) {}

  using protocol::handle;
  [[gnu::noinline]] void handle(const take_step& message);
  void handle(const step_taken& message);

private:
  void on_frame(link& from, const frame::header& header, frame::bytes payload) override;

  /// Returns false if it is no news.
  bool spread(std::uint64_t number);

  const checkpoint_ports& ports_;
  const std::uint32_t self_;
  std::uint64_t cuts_ = 0;
  std::uint64_t latest_known_ = 0;
};

} // namespace herald::actors
