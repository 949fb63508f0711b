#include "api/tools/mpiexec/rank_file.hpp"

#include <map>

#include <fmt/core.h>

#include "api/tools/mpiexec/cpu_lists.hpp"
#include "api/tools/mpiexec/host_names.hpp"
#include "api/tools/mpiexec/text_file.hpp"
#include "api/tools/mpiexec/usage_error.hpp"
#include "transport/bootstrap/pmi_wire.hpp"

namespace herald::launcher {
namespace {

unsigned index_in(std::string_view text) {
  return static_cast<unsigned>(transport::pmi::parse_integer(text).value_or(-1));
}

host host_named(std::string_view name, const host_list& known) {
  if (name.starts_with("+n") || name.starts_with("+N")) {
    const unsigned index = index_in(name.substr(2));
    if (index < known.size()) return known[index];
    throw usage_error(fmt::format("{} is none of the job's {} hosts", excerpt(name), known.size()));
  }
  const host_list named = parse_host_list(name);
  if (named.size() != 1) throw usage_error(fmt::format("{} is several hosts", excerpt(name)));
  return named.front();
}

} // namespace

rank_file read_rank_file(const std::string& path, const host_list& known) {
  std::map<unsigned, std::pair<host, std::string>> lines;
  read_lines(path, "rank file", [&](std::string_view line) {
    const std::vector<std::string> fields = fields_in(line);
    if (fields.empty()) return;
    const std::vector<std::string> place = split(fields.size() > 1 ? fields[1] : "", "=");
    const std::vector<std::string> slot = split(fields.size() > 2 ? fields[2] : "slot=", "=");
    if (fields[0] != "rank" || fields.size() > 3 || place.size() != 2 || slot.size() != 2 ||
        index_in(place[0]) >= max_job_ranks || (slot[0] != "slot" && slot[0] != "slots")) {
      throw usage_error(fmt::format("{} is not like \"rank 0=a slot=1:0-2\"", excerpt(line)));
    }
    if (fields.size() > 2) parse_slot_list(slot[1]);
    if (!lines.try_emplace(index_in(place[0]), host_named(place[1], known), slot[1]).second)
      throw usage_error(fmt::format("rank {} is placed twice", place[0]));
  });
  rank_file whole;
  for (auto& [rank, line] : lines) {
    if (rank != whole.hosts.size()) break;
    whole.hosts.push_back(std::move(line.first));
    whole.slots.push_back(std::move(line.second));
  }
  if (lines.empty() || whole.hosts.size() != lines.size())
    throw usage_error(fmt::format("the rank file {} lacks rank {}", path, whole.hosts.size()));
  return whole;
}

} // namespace herald::launcher
