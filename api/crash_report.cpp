// The process is in any state after a crash. So the handler only collects addresses, with nothing
// allocated, and has `herald backtrace` look them up.

#include "api/crash_report.hpp"

#include <execinfo.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <mutex>
#include <span>

#include <fmt/core.h>

#include "memory/os/installed_program.hpp"
#include "memory/os/mapping.hpp"

namespace herald {
namespace {

constexpr int max_frames = 64;
constexpr std::size_t handler_frames = 2; // Its own, and the kernel's.
constexpr std::size_t spare_stack_bytes = 128 << 10;

struct crash_setup {
  pid_t process = ::getpid();
  std::string rank;
  std::string program = memory::installed_program("herald");
  std::vector<std::string> variables = memory::helper_environment();
  std::vector<const char*> environment;
};

const crash_setup* prepared_setup = nullptr; // Never freed, since a crash may come during exit.
std::atomic<bool> has_crashed{false};

bool run_backtrace_program(std::span<void* const> frames) {
  static std::array<std::array<char, 24>, max_frames> addresses;
  std::array<const char*, max_frames + 4> words{"herald", "backtrace",
                                                prepared_setup->rank.c_str()};
  for (std::size_t i = 0; i < frames.size(); ++i) {
    fmt::format_to(addresses[i].data(), "{}", frames[i]);
    words[3 + i] = addresses[i].data();
  }
  const auto* const file = prepared_setup->program.c_str();
  auto* const arguments = const_cast<char* const*>(words.data());
  auto* const environment = const_cast<char* const*>(prepared_setup->environment.data());
  // NOLINTNEXTLINE(bugprone-unsafe-functions): the other ways run handlers, or allocate.
  const pid_t child = ::vfork();
  if (child == 0) {
    ::execve(file, arguments, environment);
    ::_exit(1);
  }
  int status = 0;
  if (child > 0) ::waitpid(child, &status, 0);
  return child > 0 && status == 0;
}

void announce_crash(int number, const siginfo_t& info) {
  std::array<char, 160> line{};
  char* end = fmt::format_to(line.data(), "herald: rank {} has crashed with SIG{}",
                             prepared_setup->rank, ::sigabbrev_np(number));
  if (info.si_code > 0 && (number == SIGSEGV || number == SIGBUS))
    end = fmt::format_to(end, " at address {}", info.si_addr);
  *end++ = '\n';
  [[maybe_unused]] const ssize_t ignored =
      ::write(STDERR_FILENO, line.data(), static_cast<std::size_t>(end - line.data()));
}

void on_crash(int number, siginfo_t* info, void* /*context*/) {
  if (::getpid() == prepared_setup->process) {
    if (has_crashed.exchange(true)) {
      ::sleep(30); // The thread that crashed first ends the process.
    } else {
      announce_crash(number, *info);
      std::array<void*, max_frames> all{};
      const auto count = static_cast<std::size_t>(::backtrace(all.data(), max_frames));
      const auto frames = std::span(all).first(count).subspan(std::min(handler_frames, count));
      if (!run_backtrace_program(frames))
        ::backtrace_symbols_fd(frames.data(), static_cast<int>(frames.size()), STDERR_FILENO);
    }
  }
  // It arrives as the handler returns, so a core dump shows the fault as it was.
  std::signal(number, SIG_DFL);
  if (::syscall(SYS_rt_tgsigqueueinfo, ::getpid(), ::gettid(), number, info) != 0) ::raise(number);
}

/// A thread whose stack has overflowed can run the handler only on another.
void give_thread_a_spare_stack() {
  stack_t current{};
  if (::sigaltstack(nullptr, &current) != 0 || (current.ss_flags & SS_DISABLE) == 0) return;
  memory::mapping pages(spare_stack_bytes);
  const stack_t spare{pages.data(), 0, spare_stack_bytes};
  if (pages && ::sigaltstack(&spare, nullptr) == 0) pages.release();
}

void install_crash_handlers(unsigned rank) {
  auto* const setup = new crash_setup{.rank = std::to_string(rank), .environment = {}};
  for (const std::string& each : setup->variables) setup->environment.push_back(each.c_str());
  setup->environment.push_back(nullptr);
  prepared_setup = setup;
  void* first_frame = nullptr;
  ::backtrace(&first_frame, 1); // Its first call loads a library.
  give_thread_a_spare_stack();

  struct sigaction action{};
  action.sa_sigaction = on_crash;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    struct sigaction before{};
    if (::sigaction(number, nullptr, &before) == 0 && before.sa_handler == SIG_DFL)
      ::sigaction(number, &action, nullptr);
  }
}

} // namespace

void report_crashes(unsigned rank) {
  static std::once_flag installed;
  std::call_once(installed, install_crash_handlers, rank);
}

} // namespace herald
