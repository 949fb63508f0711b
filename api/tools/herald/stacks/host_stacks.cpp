#include "api/tools/herald/stacks/host_stacks.hpp"

#include <poll.h>

#include <filesystem>
#include <ranges>
#include <set>

#include <fmt/core.h>

#include "actors/metrics/rank_socket.hpp"
#include "actors/metrics/snapshot.hpp"
#include "api/tools/herald/stacks/live_process.hpp"
#include "api/tools/watch/activity.hpp"

namespace herald::tools {
namespace {

using actors::snapshot;
using memory::code_place;
using clock = std::chrono::steady_clock;

constexpr std::size_t max_questions_at_once = 64;
constexpr std::chrono::seconds answer_patience(3);

bool is_in_system_library(const code_place& place) {
  const std::string name = std::filesystem::path(place.file).filename();
  return std::ranges::any_of(std::array{"libc.so", "libc-", "libpthread", "libstdc++"},
                             [&](const char* start) { return name.starts_with(start); });
}

std::string read_answer(const memory::descriptor& line, clock::time_point deadline) {
  std::string bytes;
  std::array<char, 4096> piece;
  for (pollfd entry{line.get(), POLLIN, 0};;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - clock::now());
    if (::poll(&entry, 1, std::max(static_cast<int>(left.count()), 0)) <= 0) return {};
    const ssize_t count = ::read(line.get(), piece.data(), piece.size());
    if (count <= 0) return bytes;
    bytes.append(piece.data(), static_cast<std::size_t>(count));
  }
}

class stack_collector {
public:
  std::vector<watch::rank_stacks> collect(const std::vector<snapshot>& runtimes) {
    for (const snapshot& each : runtimes) {
      if (const auto threads = live_process(each.pid).unwind()) {
        add(each, *threads);
      } else if (each.stopped) {
        ranks_.push_back(
            {each.who.rank, "it is stopped, and may not be traced or has a debugger", {}});
      } else {
        questions_.emplace_back(&each, actors::ask_for_stacks(each.who.job, each.who.rank));
        if (questions_.size() == max_questions_at_once) take_answers();
      }
    }
    take_answers();
    for (const snapshot& each : runtimes) name_variables(each);
    return std::move(ranks_);
  }

private:
  void take_answers() {
    const clock::time_point deadline = clock::now() + answer_patience;
    for (const auto& [runtime, line] : std::exchange(questions_, {})) {
      const std::string answer = line ? read_answer(line, deadline) : "";
      if (!answer.empty()) {
        add(*runtime, decode_frames(answer));
      } else {
        ranks_.push_back(
            {runtime->who.rank, "it has a debugger, or the system lets nobody trace it", {}});
      }
    }
  }

  void name_variables(const snapshot& runtime) {
    for (const actors::waiter_entry& each : runtime.waiters()) {
      const std::uint64_t address = each.variable.address;
      if (address == 0) continue;
      std::error_code unreadable;
      const std::string program =
          std::filesystem::read_symlink(fmt::format("/proc/{}/exe", runtime.pid), unreadable);
      if (const std::string name = sources_.variable_at({program, address}); !name.empty())
        std::ranges::find(ranks_, runtime.who.rank, &watch::rank_stacks::rank)->variables[address] =
            name;
    }
  }

  void add(const snapshot& runtime, const std::vector<thread_frames>& threads) {
    watch::rank_stacks& added = ranks_.emplace_back(watch::rank_stacks{runtime.who.rank, {}, {}});
    const std::vector<actors::waiter_entry> waiters = runtime.waiters();
    for (auto [thread, frames] : threads) {
      if (frames.empty()) added.trouble = "a thread is held in the kernel, as by a file system";
      drop_start_up(frames);
      if (frames.empty() || frames.back().is_in_herald()) continue; // One of Herald's helpers.
      const auto waiter = std::ranges::find(waiters, thread, &actors::waiter_entry::thread);
      added.threads.push_back(
          in_words(frames, waiter != waiters.end() ? watch::call_text(*waiter) : ""));
    }
  }

  /// Herald's frames, with what they call in other libraries, become the name of the call. So ranks
  /// in the same call come together. The program's callbacks stay.
  std::vector<std::string> in_words(const std::vector<code_place>& frames,
                                    const std::string& call) {
    std::vector<std::string> words;
    std::set<std::string> program_files;
    bool is_in_herald = false;
    for (const code_place& each : std::views::reverse(frames)) {
      if (each.is_in_herald()) {
        if (!std::exchange(is_in_herald, true)) words.push_back(entry_name(each, call));
      } else if (!is_in_herald || program_files.contains(each.file)) {
        is_in_herald = false;
        if (!is_in_system_library(each)) program_files.insert(each.file);
        const std::vector<std::string>& inlined = sources_.frames_at(each);
        words.insert(words.end(), inlined.rbegin(), inlined.rend());
      }
    }
    return words;
  }

  /// After a tail call the outermost frame is no longer the entry point's.
  std::string entry_name(const code_place& outermost, const std::string& call) {
    const std::string symbol = sources_.symbol_at(outermost);
    if (symbol.starts_with("PMPI") || symbol.starts_with("MPI"))
      return symbol.substr(symbol.find('M'));
    if (symbol.starts_with("pshmem_")) return symbol.substr(1);
    return !call.empty() ? call : !symbol.empty() ? symbol : "Herald";
  }

  source_map sources_;
  std::vector<std::pair<const snapshot*, memory::descriptor>> questions_;
  std::vector<watch::rank_stacks> ranks_;
};

} // namespace

void drop_start_up(std::vector<code_place>& frames) {
  const std::size_t count = frames.size();
  if (count > 2 && is_in_system_library(frames[count - 2])) frames.pop_back(); // `_start`
  while (frames.size() > 1 && is_in_system_library(frames.back())) frames.pop_back();
}

std::vector<watch::rank_stacks> stacks_on_host(std::string_view job) {
  return stack_collector().collect(actors::snapshots_on_host(job));
}

} // namespace herald::tools
