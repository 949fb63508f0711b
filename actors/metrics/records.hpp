#pragma once

// What a runtime leaves in a folder for `mpiexec --report` and `--trace`: a copy of its last
// counter page as NAME.page, and its events as NAME.trace.

#include <atomic>
#include <filesystem>
#include <mutex>
#include <vector>

#include "actors/kernel/event.hpp"
#include "actors/metrics/snapshot.hpp"
#include "memory/os/descriptor.hpp"
#include "memory/os/mapping.hpp"
#include "transport/bootstrap/bootstrap.hpp"

namespace herald::actors {

/// How the launcher asks for them. The first names the folder.
inline constexpr const char* records_variable = "MPIEXEC_RECORDS";
inline constexpr const char* tracing_variable = "MPIEXEC_TRACING";

/// Throws `std::system_error`.
void leave_page(const std::filesystem::path& folder, std::string_view page);

/// Leaves out a page that was cut short.
std::vector<snapshot> pages_in(const std::filesystem::path& folder);

/// A trace file's start. Its events follow, in the order in which their threads took their places.
struct trace_head {
  std::array<char, 64> host;
  std::int64_t epoch_ns; ///< When the host's monotonic clock read zero, by its calendar clock.
  std::uint64_t job_key; ///< The same in the ranks' runtimes that belong together.
  std::uint64_t rank;
  std::uint64_t events; ///< With those that found no room.
};

/// Writes events into a mapped file, so that a rank that is killed loses none. It keeps the first
/// that fit its limit.
class trace_file final : public event_sink {
public:
  /// Throws `std::system_error`.
  trace_file(const std::filesystem::path& folder, const transport::job_place& place,
             std::size_t limit_bytes);

  void take(const event& happened) noexcept override;

private:
  trace_head* head() const { return reinterpret_cast<trace_head*>(pages_.data()); }
  bool grow_to(std::size_t bytes);

  memory::descriptor file_;
  memory::mapping pages_;
  std::mutex growing_;
  std::atomic<std::size_t> backed_bytes_{0};
  std::atomic<bool> full_{false};
};

struct trace {
  trace_head head;
  std::vector<event> events;
};

std::vector<trace> traces_in(const std::filesystem::path& folder);

} // namespace herald::actors
