#include "api/tools/herald/stacks/helper_commands.hpp"

#include <unistd.h>

#include <csignal>
#include <iostream>

#include <fmt/format.h>

#include "api/tools/herald/stacks/host_stacks.hpp"
#include "api/tools/herald/stacks/live_process.hpp"

namespace herald::tools {
namespace {

/// The caller waits, and may have its signals blocked or ignored. Those that end a job stay so,
/// which lets a backtrace be finished.
void end_after(unsigned seconds) {
  sigset_t alarm;
  sigemptyset(&alarm);
  sigaddset(&alarm, SIGALRM);
  std::signal(SIGALRM, SIG_DFL);
  std::signal(SIGCHLD, SIG_DFL);
  ::sigprocmask(SIG_UNBLOCK, &alarm, nullptr);
  ::alarm(seconds);
}

void locate() {
  source_map sources;
  for (memory::code_place place;
       (std::cin >> place.offset).ignore() && std::getline(std::cin, place.file, '\0');)
    fmt::print("{}\n", fmt::join(sources.frames_at(place), "\t"));
}

void unwind(const std::string& process) {
  const auto threads = live_process(std::stoi(process)).unwind();
  if (!threads) ::_exit(1); // The rank tries again, and its user need not hear of that.
  std::cout << encode(*threads);
}

/// One write keeps the lines of ranks that crash together apart.
void print_backtrace(const std::string& rank, std::span<const std::string> addresses) {
  const live_process crashed(::getppid());
  std::vector<memory::code_place> frames;
  for (const std::string& each : addresses)
    frames.push_back(crashed.place_of(std::stoull(each, nullptr, 0) - (frames.empty() ? 0 : 1)));
  drop_start_up(frames);
  source_map sources;
  std::string text = fmt::format("herald: backtrace of rank {}, innermost call first:\n", rank);
  for (const memory::code_place& each : frames) {
    for (const std::string& line : sources.frames_at(each)) text += fmt::format("  {}\n", line);
  }
  std::fwrite(text.data(), 1, text.size(), stderr);
}

} // namespace

bool run_helper_command(std::span<const std::string> words) {
  if (words.size() == 1 && words[0] == "locate") {
    end_after(120);
    locate();
  } else if (words.size() == 2 && words[0] == "unwind") {
    end_after(5);
    unwind(words[1]);
  } else if (words.size() == 2 && words[0] == "stacks") {
    end_after(25);
    std::cout << watch::encode(stacks_on_host(words[1]));
  } else if (words.size() >= 2 && words[0] == "backtrace") {
    end_after(10);
    print_backtrace(words[1], words.subspan(2));
  } else {
    return false;
  }
  return true;
}

} // namespace herald::tools
