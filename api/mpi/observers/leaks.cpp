#include "api/mpi/observers/leaks.hpp"

#include <map>

#include <fmt/core.h>

#include "actors/metrics/source_lines.hpp"
#include "api/mpi/observers/findings.hpp"

namespace herald::mpi::observers {
namespace {

/// By `handle_kind`.
constexpr std::array leak_names{
    "communicator", "datatype",           "file",    "group", "info object",
    "operator",     "persistent request", "session", "window"};

struct handle_origin {
  friend auto operator<=>(const handle_origin&, const handle_origin&) = default;

  std::uint32_t order;
  const call_site* site;
  handle_kind kind;
  bool is_active;
};

using handle_map = std::map<std::pair<handle_kind, std::uintptr_t>, handle_origin>;

std::mutex live_handles_mutex;

handle_map& live_handles() {
  static auto* const all = new handle_map;
  return *all;
}

} // namespace

void note_made(handle_kind kind, std::uintptr_t handle, const call_site& site, bool is_active) {
  const std::scoped_lock lock(live_handles_mutex);
  live_handles()[{kind, handle}] = {site.number, &site, kind, is_active};
}

void note_freed(handle_kind kind, std::uintptr_t handle) {
  const std::scoped_lock lock(live_handles_mutex);
  live_handles().erase({kind, handle});
}

void report_leaks() {
  std::map<handle_origin, std::size_t> counts;
  const std::scoped_lock lock(live_handles_mutex);
  for (const auto& [handle, origin] : live_handles()) {
    if (origin.kind == handle_kind::Session) return;
    ++counts[origin];
  }
  live_handles().clear();
  std::vector<memory::code_place> places;
  places.reserve(counts.size());
  for (const auto& [origin, count] : counts) places.push_back(origin.site->where);
  const std::vector<std::vector<std::string>> lines = actors::source_lines_of(places);
  for (auto line = lines.begin(); const auto& [origin, count] : counts) {
    const char* const name =
        origin.is_active ? "request" : leak_names.at(static_cast<std::size_t>(origin.kind));
    const char* const end = origin.is_active                   ? "completed or freed"
                            : origin.kind == handle_kind::File ? "closed"
                                                               : "freed";
    // The standard lets a program leave the other handles to MPI_Finalize.
    print_finding(
        origin.is_active || origin.kind == handle_kind::File ? severity::error : severity::warning,
        fmt::format("leak: {} {}{} from {} in {} {} never {}", count, name, count == 1 ? "" : "s",
                    origin.site->function, (line++)->front(), count == 1 ? "was" : "were", end));
  }
}

} // namespace herald::mpi::observers
