#include "api/tools/herald/stacks/live_process.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <filesystem>
#include <thread>

#include <fmt/core.h>

#include "actors/metrics/process_facts.hpp"
#include "memory/encoding/record_bytes.hpp"

namespace herald::tools {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_frames = 256;

/// A thread that waits for a disk or a file server cannot be stopped until that is over.
constexpr auto stop_patience = 200ms;

constexpr Dwfl_Callbacks from_process{::dwfl_linux_proc_find_elf,
                                      [](Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*,
                                         const char*, GElf_Word, char**) { return -1; },
                                      nullptr, nullptr};

/// Unlike PTRACE_ATTACH this sends no signal, so a thread goes on even if the tracer is killed.
class thread_stop {
public:
  explicit thread_stop(pid_t thread) : thread_(thread) {
    if (::ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0) {
      is_denied_ = errno != ESRCH;
      return;
    }
    ::ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
    const auto deadline = std::chrono::steady_clock::now() + stop_patience;
    while (::waitpid(thread, &status_, __WALL | WNOHANG) == 0 &&
           std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(100us);
  }
  thread_stop(const thread_stop&) = delete;
  thread_stop& operator=(const thread_stop&) = delete;

  /// A signal that was on its way has stopped the thread instead, and has to be passed on.
  ~thread_stop() {
    const long signal = status_ >> 16 == 0 ? WSTOPSIG(status_) : 0;
    if (has_stopped()) ::ptrace(PTRACE_DETACH, thread_, nullptr, signal);
  }

  bool is_denied() const { return is_denied_; }
  bool has_stopped() const { return WIFSTOPPED(status_); }

private:
  const pid_t thread_;
  int status_ = 0;
  bool is_denied_ = false;
};

} // namespace

live_process::live_process(pid_t id) : id_(id), session_(::dwfl_begin(&from_process)) {
  ::dwfl_linux_proc_report(session_.get(), id);
  ::dwfl_report_end(session_.get(), nullptr, nullptr);
}

memory::code_place live_process::place_of(std::uint64_t address) const {
  Dwfl_Module* const module = ::dwfl_addrmodule(session_.get(), address);
  if (module == nullptr) return {"", address};
  Dwarf_Addr bias = 0;
  std::string file =
      ::dwfl_module_info(module, nullptr, &bias, nullptr, nullptr, nullptr, nullptr, nullptr);
  ::dwfl_module_getelf(module, &bias);
  // A program that has been rebuilt meanwhile can still be read through the kernel's link.
  const std::string program = fmt::format("/proc/{}/exe", id_);
  std::error_code unreadable;
  if (file.ends_with(" (deleted)") && file == std::filesystem::read_symlink(program, unreadable))
    file = program;
  return {file, address - bias};
}

std::vector<memory::code_place> live_process::frames_of(pid_t stopped_thread) const {
  struct walk {
    const live_process& process;
    std::vector<memory::code_place> frames;
  } state{*this, {}};
  const auto visit = [](Dwfl_Frame* frame, void* context) -> int {
    auto& [process, frames] = *static_cast<walk*>(context);
    Dwarf_Addr address = 0;
    bool is_interrupted = false;
    if (!::dwfl_frame_pc(frame, &address, &is_interrupted)) return DWARF_CB_ABORT;
    if (is_interrupted && !frames.empty() && frames.back().is_in_herald()) {
      frames.clear(); // Herald's own signal handler, such as the one that holds a rank at SIGTERM.
    } else {
      frames.push_back(process.place_of(is_interrupted ? address : address - 1));
    }
    return frames.size() < max_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
  };
  ::dwfl_getthread_frames(session_.get(), stopped_thread, visit, &state);
  return std::move(state.frames);
}

std::optional<std::vector<thread_frames>> live_process::unwind() const {
  if (::dwfl_linux_proc_attach(session_.get(), id_, true) != 0) return std::nullopt;
  std::vector<thread_frames> threads;
  for (const auto& [own_id, id] : actors::program_threads(id_)) {
    const thread_stop stop(id);
    if (stop.is_denied()) return std::nullopt;
    threads.push_back(
        {own_id, stop.has_stopped() ? frames_of(id) : std::vector<memory::code_place>()});
  }
  return threads;
}

std::string encode(const std::vector<thread_frames>& threads) {
  std::string bytes;
  for (const auto& [thread, frames] : threads) {
    memory::put(bytes, thread);
    memory::put(bytes, frames.size());
    for (const auto& [file, offset] : frames) {
      memory::put_list(bytes, file);
      memory::put(bytes, offset);
    }
  }
  return bytes;
}

std::vector<thread_frames> decode_frames(std::string_view bytes) {
  std::vector<thread_frames> threads;
  for (memory::record_reader input(bytes); !input.at_end();) {
    thread_frames& next = threads.emplace_back(thread_frames{input.take<pid_t>(), {}});
    for (auto left = input.take<std::size_t>(); left > 0; --left)
      next.frames.push_back({std::string(input.take_text()), input.take<std::uint64_t>()});
  }
  return threads;
}

} // namespace herald::tools
