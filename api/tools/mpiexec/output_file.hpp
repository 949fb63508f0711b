#pragma once

#include <string>

#include "memory/os/descriptor.hpp"

namespace herald::launcher {

/// Appends one stream to a file, which others may append to as well. So it writes whole lines.
class output_file {
public:
  /// Makes the file and its folders. The first to open a file in this process empties it, unless
  /// other processes share it. Throws `std::system_error`.
  output_file(const std::string& path, bool is_shared_with_other_processes);

  /// Takes the stream's next piece, or an empty one at its end. Returns an `errno`, or 0.
  int add(std::string_view piece, std::string_view line_start);

private:
  memory::descriptor file_;
  bool takes_lock_; ///< NFS does not append in one step.
  std::string held_;
  bool is_mid_line_ = false;
};

} // namespace herald::launcher
