#pragma once

#include <cstdint>
#include <string>

#include "api/tools/mpiexec/event_loop.hpp"
#include "memory/os/descriptor.hpp"

namespace herald::launcher {

/// Copies a stream into a pipe, at a pace that its owner can limit.
///
/// Hydra sends its input to rank 0's host as fast as it can read it. It fails if the pipe there is
/// full, and dies of SIGPIPE if that host has finished. So one relay feeds Hydra only a little more
/// than another, in rank 0's supervisor, has reported passing on.
class input_relay {
public:
  input_relay(memory::descriptor from, memory::descriptor to);

  /// Reads nothing beyond `limit`, which counts as `taken` does.
  void join(round& next, std::uint64_t limit = UINT64_MAX);

  /// From now on, what is read is dropped.
  void close_pipe();

  // The stream's end counts as one more byte.
  std::uint64_t taken() const { return taken_; }
  std::uint64_t passed() const { return taken_ - held_.size(); }

private:
  void read(std::size_t most);
  void write();

  memory::descriptor from_;
  memory::descriptor to_;
  std::string held_;
  std::uint64_t taken_ = 0;
};

} // namespace herald::launcher
