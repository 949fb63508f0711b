#pragma once

// A profile's records are the totals of call sites. Each thread has records of its own, so one site
// may have several. A record is its `site_totals`, and then the function's name and the site's
// file.

#include "actors/metrics/records.hpp"
#include "memory/os/code_place.hpp"

namespace herald::actors {

struct site_totals {
  std::uint32_t record_bytes; ///< Written last.
  std::uint32_t site;         ///< Its number in this rank, by which a trace names it.
  std::uint64_t offset;       ///< Of its `code_place`.
  std::uint64_t calls;
  std::int64_t time_ns;
  std::uint64_t bytes;     ///< Any thread may add to this one.
  std::int64_t entered_ns; ///< Of a call that has not returned. Otherwise 0.
  std::int32_t thread;     ///< Of that call.
  std::uint16_t name_bytes;
  std::uint16_t file_bytes;
};

class profile_file {
public:
  static constexpr std::string_view extension = ".calls";

  /// Throws `std::system_error`.
  profile_file(const std::filesystem::path& folder, const transport::job_place& place)
      : file_(folder, extension, place, limit_bytes) {}

  /// Returns null if there is no room.
  site_totals* add(std::uint32_t site, std::string_view function, const memory::code_place& where);

  void mark_ended(std::int64_t now_ns) { file_.head().ended_ns = now_ns; }

private:
  static constexpr std::size_t limit_bytes = 64 << 20;

  record_file file_;
};

struct site_record {
  site_totals totals;
  std::string function;
  memory::code_place where;
};

std::vector<site_record> sites_in(const stored_records& profile);

} // namespace herald::actors
