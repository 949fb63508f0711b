#include "api/tools/mpiexec/host_list.hpp"

#include <fcntl.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <unordered_map>

#include <fmt/core.h>

#include "api/tools/mpiexec/host_names.hpp"
#include "api/tools/mpiexec/usage_error.hpp"
#include "memory/os/descriptor.hpp"
#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/pmi_wire.hpp"

namespace herald::launcher {
namespace {

constexpr std::size_t max_file_bytes = 64 << 20;
constexpr std::string_view blanks = " \t";

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

unsigned slot_count(std::string_view text) {
  const auto count = static_cast<unsigned>(transport::pmi::parse_integer(text).value_or(0));
  if (count == 0 || count > max_job_ranks) {
    throw usage_error(fmt::format("the slot count {} is not a number from 1 to {}", excerpt(text),
                                  max_job_ranks));
  }
  return count;
}

class list_reader {
public:
  void read(std::string_view list) {
    for (const std::string_view entry : split_list(list)) read_entry(trimmed(entry));
  }

  host_list take() { return std::move(hosts_); }

private:
  void read_entry(std::string_view entry) {
    constexpr std::string_view label = "slots=";
    const std::string_view names = entry.substr(0, entry.find_first_of(": \t"));
    const std::string_view rest = trimmed(entry.substr(names.size()));
    std::vector<std::string> expanded = expand_names(names);
    unsigned slots = 1;
    if (rest.starts_with(':')) {
      slots = slot_count(rest.substr(1));
    } else if (rest.starts_with(label)) {
      // Open MPI's limit on oversubscription may follow. There is none here.
      const std::size_t limit = std::min(rest.find("max_slots="), rest.find("max-slots="));
      slots = slot_count(trimmed(rest.substr(0, limit).substr(label.size())));
    } else if (!rest.empty()) {
      throw usage_error(
          fmt::format("{} follows a host's name, where only :N or slots=N may", excerpt(rest)));
    }
    named_ += expanded.size(); // Repeats count, which bounds the work.
    if (named_ > max_hosts) throw usage_error(fmt::format("over {} hosts are named", max_hosts));
    for (std::string& name : expanded) add(std::move(name), slots);
  }

  void add(std::string name, unsigned slots) {
    const auto [place, is_new] = places_.try_emplace(name, hosts_.size());
    if (is_new) hosts_.push_back({std::move(name), 0});
    host& found = hosts_[place->second];
    found.slots += slots;
    if (found.slots > max_job_ranks)
      throw usage_error(fmt::format("{} has over {} slots", found.name, max_job_ranks));
  }

  host_list hosts_;
  std::unordered_map<std::string, std::size_t> places_;
  std::size_t named_ = 0;
};

std::string contents_of(const std::string& path) {
  const memory::descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 65536> chunk;
  while (file) {
    const ssize_t bytes =
        memory::uninterrupted([&] { return ::read(file.get(), chunk.data(), chunk.size()); });
    if (bytes == 0) return text;
    if (bytes < 0) break;
    text.append(chunk.data(), static_cast<std::size_t>(bytes));
    if (text.size() > max_file_bytes)
      throw usage_error(fmt::format("the host file {} is over {} MiB", path, max_file_bytes >> 20));
  }
  throw usage_error(fmt::format("cannot read the host file {}: {}", path, std::strerror(errno)));
}

/// Drops a byte order mark. Of UTF-16, which Windows tools write, only ASCII matters here.
std::string decoded(std::string text) {
  if (text.starts_with("\xEF\xBB\xBF")) return text.substr(3);
  const bool low_first = text.starts_with("\xFF\xFE");
  if (!low_first && !text.starts_with("\xFE\xFF")) return text;
  std::string narrow;
  for (std::size_t i = 2; i + 1 < text.size(); i += 2)
    narrow += text[low_first ? i + 1 : i] == 0 ? text[low_first ? i : i + 1] : '?';
  return narrow;
}

/// Takes a line that ends in LF, CRLF or CR.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(std::min<std::size_t>(text.starts_with("\r\n") ? 2 : 1, text.size()));
  return line;
}

} // namespace

host_list parse_host_list(std::string_view text) {
  list_reader reader;
  reader.read(text);
  return reader.take();
}

host_list read_host_file(const std::string& path) {
  const std::string text = decoded(contents_of(path));
  list_reader reader;
  std::string_view rest = text;
  for (unsigned number = 1; !rest.empty(); ++number) {
    std::string_view line = take_line(rest);
    line = trimmed(line.substr(0, line.find('#')));
    try {
      if (!line.empty()) reader.read(line);
    } catch (const usage_error& fault) {
      throw usage_error(fmt::format("{}, line {}: {}", path, number, fault.what()));
    }
  }
  host_list hosts = reader.take();
  if (hosts.empty()) throw usage_error(fmt::format("the host file {} names no host", path));
  return hosts;
}

host_list allocated_hosts() {
  const char* nodes = std::getenv("SLURM_JOB_NODELIST");
  if (nodes == nullptr) return {};
  host_list hosts;
  try {
    hosts = parse_host_list(nodes);
  } catch (const usage_error& fault) {
    throw usage_error(fmt::format("SLURM_JOB_NODELIST: {}", fault.what()));
  }
  // Inside a step, the first of these describes only that step's nodes.
  for (const char* variable : {"SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"}) {
    const std::vector<unsigned> counts = transport::slurm_counts_in(variable);
    if (counts.size() != hosts.size()) continue;
    for (std::size_t i = 0; i < hosts.size(); ++i) hosts[i].slots = counts[i];
    break;
  }
  return hosts;
}

std::string this_host() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

bool names_only_this_host(const host_list& hosts) {
  const std::string full = this_host();
  const std::array<std::string, 4> own{full, full.substr(0, full.find('.')), "localhost",
                                       "127.0.0.1"};
  return std::ranges::all_of(hosts, [&](const host& each) {
    return std::ranges::any_of(own, [&](const std::string& name) {
      return ::strcasecmp(name.c_str(), each.name.c_str()) == 0;
    });
  });
}

} // namespace herald::launcher
