#pragma once

// Opening another process's segments through /proc/PID/fd. Only the tools do this. Ranks may be
// unable to see each other in /proc, so they pass their segments over Unix sockets.

#include <fcntl.h>

#include <filesystem>
#include <string>

#include "memory/os/descriptor.hpp"

namespace herald::memory {

inline std::filesystem::path descriptors_of(pid_t process) {
  return "/proc/" + std::to_string(process) + "/fd";
}

/// Opens `link` for reading if it leads to a segment with this label; merely opening a device could
/// disturb it. Gives no descriptor if it leads elsewhere or has gone. Throws if the link may not be
/// read.
inline descriptor open_proc_segment(const std::filesystem::path& link, const char* label) {
  std::error_code failure;
  const std::filesystem::path target = std::filesystem::read_symlink(link, failure);
  if (failure == std::errc::permission_denied) throw std::system_error(failure);
  if (target.native() != std::string("/memfd:") + label + " (deleted)") return {};
  return descriptor(::open(link.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
}

} // namespace herald::memory
