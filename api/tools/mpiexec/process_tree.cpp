#include "api/tools/mpiexec/process_tree.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>

#include <fmt/core.h>

#include "actors/metrics/process_facts.hpp"
#include "memory/counters/page_layout.hpp"
#include "memory/os/descriptor.hpp"

namespace herald::launcher {
namespace {

/// The kernel's `PF_EXITING` and `PF_SIGNALED`.
constexpr std::uint64_t exiting_flag = 0x4;
constexpr std::uint64_t signalled_flag = 0x400;

/// In a PID namespace with no /proc of its own, the numbers there are those of other processes.
bool proc_is_ours() {
  std::error_code ignored;
  static const bool is_ours =
      std::filesystem::read_symlink("/proc/self", ignored) == std::to_string(::getpid());
  return is_ours;
}

std::vector<std::filesystem::path> open_files_of(pid_t process) {
  std::vector<std::filesystem::path> links;
  std::error_code ended;
  for (std::filesystem::directory_iterator next(fmt::format("/proc/{}/fd", process), ended), end;
       next != end; next.increment(ended))
    links.push_back(next->path());
  return links;
}

/// The link's own mode tells how the file was opened.
bool is_open_read_only(const std::filesystem::path& link) {
  struct stat facts{};
  return ::lstat(link.c_str(), &facts) == 0 && (facts.st_mode & S_IWUSR) == 0;
}

bool input_has_ended(pid_t process) {
  const memory::descriptor pipe(::open(fmt::format("/proc/{}/fd/0", process).c_str(),
                                       O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  pollfd entry{pipe.get(), 0, 0};
  return ::poll(&entry, 1, 0) > 0;
}

} // namespace

std::optional<process_status> status_of(pid_t process) {
  std::string text;
  if (!proc_is_ours() ||
      !std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), text, '\0'))
    return std::nullopt;
  const std::size_t name_start = text.find('(') + 1;
  const std::size_t name_end = text.rfind(')');
  std::istringstream rest(text.substr(name_end + 1));
  const std::vector<std::string> fields(std::istream_iterator<std::string>(rest), {});
  const auto field = [&](std::size_t number) { // As proc(5) numbers them.
    return number - 3 < fields.size() ? std::strtoull(fields[number - 3].c_str(), nullptr, 10) : 0;
  };
  if (fields.empty()) return std::nullopt;
  const std::uint64_t flags = field(9);
  return process_status{.id = process,
                        .parent = static_cast<pid_t>(field(4)),
                        .group = static_cast<pid_t>(field(5)),
                        .name = text.substr(name_start, name_end - name_start),
                        .has_exited = (fields[0] == "Z" || fields[0] == "X") && field(20) <= 1,
                        .is_failing = (flags & signalled_flag) != 0 ||
                                      ((flags & exiting_flag) != 0 && field(52) != 0),
                        .ignored_signals = field(33),
                        .handled_signals = field(32) | field(34)};
}

bool is_dumping_core(pid_t process) {
  std::ifstream file(fmt::format("/proc/{}/status", process));
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("CoreDumping:")) return line.ends_with('1');
  }
  return false;
}

process_tree::process_tree(pid_t job_group) : job_group_(job_group) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  for (const std::filesystem::path& link : open_files_of(::getpid())) {
    if (struct stat facts{}; ::stat(link.c_str(), &facts) == 0 && S_ISFIFO(facts.st_mode))
      outside_pipes_.emplace(facts.st_dev, facts.st_ino);
  }
}

std::vector<job_process> process_tree::list(const std::set<pid_t>& ranks) const {
  const pid_t own_group = ::getpgrp();
  std::multimap<pid_t, process_status> children;
  for (const pid_t id : actors::all_processes()) {
    // Left out are the kernel's threads, the watchdog, and what the shell has started beside us.
    const pid_t group = ::getpgid(id);
    if (group <= 0 || id == job_group_ || (group == own_group && group != job_group_)) continue;
    if (const auto status = status_of(id); status && !status->has_exited)
      children.emplace(status->parent, *status);
  }

  std::vector<job_process> all;
  std::vector<bool> has_rank_above;
  const auto adopt = [&](pid_t parent, bool below_rank, bool below_filter) {
    for (auto [next, end] = children.equal_range(parent); next != end; ++next) {
      job_process each{next->second};
      each.is_rank = ranks.contains(each.id);
      each.ends_with_job = each.is_rank || each.group == job_group_;
      // Below a running rank, one whose input has ended is at work, as in `cat input | solver`.
      const bool reads_pipe =
          !each.is_rank && examine_files(each) && !(below_rank && input_has_ended(each.id));
      each.is_filter = (below_filter || reads_pipe) && !each.runs_herald;
      has_rank_above.push_back(below_rank || each.is_rank);
      all.push_back(std::move(each));
    }
  };
  adopt(::getpid(), false, false);
  for (std::size_t i = 0; i < all.size(); ++i)
    adopt(all[i].id, has_rank_above[i], all[i].is_filter);
  return all;
}

bool process_tree::examine_files(job_process& process) const {
  static const std::string counter_page = fmt::format("/memfd:{} ", memory::page_layout::label);
  bool reads_pipe = false;
  for (const std::filesystem::path& link : open_files_of(process.id)) {
    std::error_code ignored;
    const std::string target = std::filesystem::read_symlink(link, ignored);
    process.runs_herald = target.starts_with(counter_page);
    if (process.runs_herald) break;
    struct stat facts{};
    if (::stat(link.c_str(), &facts) != 0 || !S_ISFIFO(facts.st_mode)) continue;
    if (outside_pipes_.contains({facts.st_dev, facts.st_ino})) {
      // Where another launcher runs the job, it would wait for this one to close its pipe.
      process.ends_with_job |= job_group_ == ::getpgrp() && !is_open_read_only(link);
    } else {
      // Programs have nameless pipes for purposes of their own.
      reads_pipe |= (link.filename() == "0" || target.starts_with('/')) && is_open_read_only(link);
    }
  }
  return reads_pipe;
}

} // namespace herald::launcher
