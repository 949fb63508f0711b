#pragma once

#include <optional>

#include "api/tools/herald/stacks/source_map.hpp"

namespace herald::tools {

struct thread_frames {
  pid_t thread;                           ///< As its own process sees it.
  std::vector<memory::code_place> frames; ///< Innermost first. None if the thread would not stop.
};

/// Another process's code and stacks. Only the files that it has mapped are read, and none of their
/// debug information, so its threads are stopped for a moment only.
class live_process {
public:
  explicit live_process(pid_t id);

  memory::code_place place_of(std::uint64_t address) const;

  /// Those of the program's threads. Nothing if the system does not let this process trace it.
  std::optional<std::vector<thread_frames>> unwind() const;

private:
  std::vector<memory::code_place> frames_of(pid_t stopped_thread) const;

  const pid_t id_;
  dwfl_session session_;
};

std::string encode(const std::vector<thread_frames>& threads);

/// Throws `std::runtime_error` if the bytes are malformed.
std::vector<thread_frames> decode_frames(std::string_view bytes);

} // namespace herald::tools
