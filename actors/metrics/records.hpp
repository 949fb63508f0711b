#pragma once

// What a runtime leaves in a folder for `mpiexec --report` and `--trace`: a copy of its last
// counter page as NAME.page, its MPI calls as NAME.calls, and its events as NAME.trace.

#include <atomic>
#include <filesystem>
#include <functional>
#include <mutex>
#include <vector>

#include "actors/metrics/snapshot.hpp"
#include "memory/os/descriptor.hpp"
#include "memory/os/mapping.hpp"
#include "transport/bootstrap/bootstrap.hpp"

namespace herald::actors {

/// How the launcher asks for them. The first names the folder, and the second may be `internals`.
inline constexpr const char* records_variable = "MPIEXEC_RECORDS";
inline constexpr const char* tracing_variable = "MPIEXEC_TRACING";

/// Throws `std::system_error`.
void leave_page(const std::filesystem::path& folder, std::string_view page);

/// Leaves out a page that was cut short.
std::vector<snapshot> pages_in(const std::filesystem::path& folder);

/// The start of a record file. Times in it and in its records are on the host's monotonic clock.
struct record_head {
  std::array<char, 64> host;
  std::int64_t epoch_ns; ///< When the monotonic clock read zero, by the calendar clock.
  std::uint64_t job_key; ///< The same in the ranks' runtimes that belong together.
  std::uint64_t rank;
  std::int64_t begun_ns;
  std::int64_t ended_ns; ///< 0 if its rank was killed.
  std::uint64_t bytes;   ///< Of the records, with those that found no room.
};

/// A mapped file that any thread may add records to, so that a rank that is killed loses none. It
/// keeps the first that fit its limit.
class record_file {
public:
  /// Throws `std::system_error`.
  record_file(const std::filesystem::path& folder, std::string_view extension,
              const transport::job_place& place, std::size_t limit_bytes);

  record_head& head() const { return *reinterpret_cast<record_head*>(pages_.data()); }

  /// Returns zeros to fill in, or null if there is no room.
  std::byte* add(std::size_t bytes) noexcept;

private:
  bool grow_to(std::size_t bytes);

  memory::descriptor file_;
  memory::mapping pages_;
  std::mutex growing_;
  std::atomic<std::size_t> backed_bytes_{0};
  std::atomic<bool> full_{false};
};

/// Such a file, for its reader.
struct stored_records {
  bool is_cut_short() const { return bytes.size() < head.bytes; }

  record_head head;
  std::string_view bytes;
  memory::mapping pages;
};

std::vector<stored_records> records_in(const std::filesystem::path& folder,
                                       std::string_view extension);

} // namespace herald::actors
