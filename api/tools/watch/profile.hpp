#pragma once

#include <filesystem>
#include <map>

#include "actors/metrics/profile_file.hpp"

namespace herald::watch {

/// The MPI calls that a job's ranks have recorded.
struct job_profile {
  struct rank_calls {
    actors::record_head head; ///< It has an end, even if its rank was killed.
    std::vector<actors::site_record> sites;
  };

  /// A rank that was killed is taken to have run until `cut_off`.
  job_profile(const std::filesystem::path& folder, std::chrono::system_clock::time_point cut_off);

  /// Tables of the calls, time and bytes of each function and each call site. Nothing if there was
  /// no call.
  std::string text() const;

  std::vector<rank_calls> ranks;
  std::map<memory::code_place, std::string> source_lines;
};

} // namespace herald::watch
