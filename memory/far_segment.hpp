#pragma once

// Another process's segments, reached by their links in /proc/PID/fd.

#include <fcntl.h>

#include <filesystem>
#include <string>

#include "memory/descriptor.hpp"
#include "memory/segment.hpp"

namespace herald::memory {

inline std::filesystem::path descriptors_of(pid_t process) {
  return "/proc/" + std::to_string(process) + "/fd";
}

/// Opens `link` if it leads to a segment with this label; merely opening a device could disturb it.
/// Gives no descriptor if it leads elsewhere or has gone. Throws if the link may not be read.
inline descriptor open_far_segment(const std::filesystem::path& link, const char* label,
                                   segment::access mode) {
  std::error_code failure;
  const std::filesystem::path target = std::filesystem::read_symlink(link, failure);
  if (failure == std::errc::permission_denied) throw std::system_error(failure);
  if (target != std::string("/memfd:") + label + " (deleted)") return {};
  const int use = mode == segment::access::read ? O_RDONLY : O_RDWR;
  return descriptor(::open(link.c_str(), use | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
}

} // namespace herald::memory
