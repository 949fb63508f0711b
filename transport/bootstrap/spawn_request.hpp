#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace herald::transport {

/// A rank's request that its launcher start another job.
struct spawn_request {
  /// An empty text stands for the default.
  struct command {
    unsigned ranks;
    std::vector<std::string> arguments; ///< The first names the program.
    std::string directory;              ///< Where it runs.
    std::string search_path;            ///< Folders to look in first, between colons.
    std::string hosts;
    std::string host_file;
  };

  std::vector<command> commands;
  std::string origin;         ///< The rank's working folder, from which relative paths start.
  std::string parent_address; ///< For the new job. It may hold a key.

  /// False if all the processes are sure to run on this host.
  bool leaves_this_host() const;

  std::string encode() const;

  /// Throws `std::runtime_error` if the bytes are malformed.
  static spawn_request decode(std::string_view bytes);
};

} // namespace herald::transport
