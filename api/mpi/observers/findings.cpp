#include "api/mpi/observers/findings.hpp"

#include <cstdio>
#include <cstdlib>
#include <set>

#include <fmt/core.h>

#include "actors/metrics/source_lines.hpp"

namespace herald::mpi::observers {
namespace {

unsigned checked_rank = 0;
pid_t checked_process = 0;
std::atomic<bool> has_found_error{false};
std::mutex findings_mutex;

/// With glibc, a second `exit` goes on with the handlers that remain, and has the last word.
void fail_after_errors(int status, void* /*unused*/) {
  if (status == 0 && has_found_error && ::getpid() == checked_process) std::exit(1);
}

} // namespace

void open_findings(unsigned rank) {
  checked_rank = rank;
  checked_process = ::getpid();
  ::on_exit(fail_after_errors, nullptr);
}

bool is_new_finding(const char* kind, const call_site& site, const memory::code_place& other) {
  static auto* const seen =
      new std::set<std::tuple<const char*, const call_site*, memory::code_place>>;
  const std::scoped_lock lock(findings_mutex);
  return seen->emplace(kind, &site, other).second;
}

void print_finding(severity level, const std::string& text) {
  if (level == severity::error) has_found_error = true;
  std::fputs(fmt::format("herald: rank {}: check: {}: {}\n", checked_rank,
                         level == severity::error ? "error" : "warning", text)
                 .c_str(),
             stderr);
}

std::string site_text(std::string_view function, const memory::code_place& where) {
  return fmt::format("{} in {}", function, actors::source_line_of(where));
}

} // namespace herald::mpi::observers
