#include "api/tools/mpiexec/world_list.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <algorithm>

#include <fmt/core.h>

#include "api/tools/mpiexec/abi.hpp"
#include "api/tools/mpiexec/spawning.hpp"

namespace herald::launcher {
namespace {

/// Half of the pseudo-terminals that Linux allows by default. Logins need them too.
constexpr unsigned max_terminals = 2048;

} // namespace

void world_list::start(const job_request& request, const host_bindings& bindings,
                       const sigset_t& signal_mask) {
  signal_mask_ = signal_mask;
  raise_open_files();
  launch(worlds_.emplace_back(0, request.programs, std::nullopt), &bindings, request.input_rank);
}

void world_list::raise_open_files() {
  ::getrlimit(RLIMIT_NOFILE, &original_files_);
  const rlimit ours{original_files_.rlim_max, original_files_.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &ours);
}

/// The launcher holds three descriptors for each rank. A rank holds four for each peer, and a
/// user's rings that are on their way, up to one for each pair, count against the same limit.
rlimit world_list::open_files_among(rlim_t ranks) const {
  const auto [least, most] = original_files_;
  return {std::clamp<rlim_t>(ranks * (ranks + 4) + 256, least, most), most};
}

/// Throws `launch_error`.
void world_list::launch(world& comm_world, const host_bindings* bindings,
                        std::optional<unsigned> input_rank) try {
  const memory::descriptor no_input(
      memory::checked(::open("/dev/null", O_RDONLY | O_CLOEXEC), "opening /dev/null"));
  const rlimit open_files = open_files_among(running_ + comm_world.size);
  for (unsigned number = 0; number < comm_world.programs.size(); ++number) {
    const program& what = comm_world.programs[number];
    for (unsigned i = 0; i < what.ranks; ++i) {
      rank_setup setup{&what,        what.environment, {no_input.get()},        -1, group_, {},
                       signal_mask_, open_files,       !comm_world.is_spawned()};
      if (bindings != nullptr) setup.cpus = bindings->of(comm_world.ranks.size());
      if (comm_world.ranks.size() == input_rank) setup.streams[0] = input_.for_rank();
      comm_world.start_next(
          setup, number, open_output_channel(running_ < max_terminals ? terminal_ : std::nullopt),
          output_);
      ++running_;
    }
  }
} catch (const std::system_error& failure) {
  throw launch_error(
      1, fmt::format("cannot start rank {}: {}", comm_world.ranks.size(), failure.what()));
}

void world_list::serve_orders(bool is_ending) {
  for (world& parents : worlds_) {
    for (unsigned number = 0; number < parents.ranks.size(); ++number) {
      const std::optional<std::string> order = parents.pmi.take_order(number);
      if (!order) continue;
      std::optional<std::string> refusal = "the job is ending";
      if (!is_ending) refusal = spawn(*order, parents.program_of(number));
      parents.pmi.answer_order(number, refusal);
    }
  }
}

/// Starts all of a new job, or returns why it has started none.
std::optional<std::string> world_list::spawn(std::string_view encoded, const program& parent) {
  const std::size_t before = worlds_.size();
  try {
    const auto order = transport::spawn_request::decode(encoded);
    std::vector<program> children = programs_for(order, parent, running_);
    for (program& each : children) suit_spawned_program_to_abi(each, abi_);
    launch(worlds_.emplace_back(spawned_ + 1, std::move(children), order.parent_address), nullptr,
           std::nullopt);
    ++spawned_;
    return std::nullopt;
  } catch (const std::runtime_error& failure) {
    if (worlds_.size() != before) {
      running_ -= worlds_.back().kill_all();
      worlds_.pop_back();
    }
    return failure.what();
  }
}

void world_list::signal_ranks(int number) const {
  if (number != SIGKILL) ::kill(-group_, number);
  for (const world& comm_world : worlds_) {
    for (const world::rank& each : comm_world.ranks) {
      if (each.running && (number == SIGKILL || ::getpgid(each.process) != group_))
        ::kill(each.process, number);
    }
  }
}

/// Other children are orphans that this process has adopted.
std::vector<world_list::exit> world_list::reap(pid_t first) {
  std::vector<exit> exits;
  int status = 0;
  for (pid_t child = 0; (child = ::waitpid(-1, &status, WNOHANG)) > 0;) {
    for (world& comm_world : worlds_) {
      const auto found = std::ranges::find_if(comm_world.ranks, [&](const world::rank& each) {
        return each.running && each.process == child;
      });
      if (found == comm_world.ranks.end()) continue;
      found->running = false;
      --running_;
      const auto number = static_cast<unsigned>(found - comm_world.ranks.begin());
      comm_world.pmi.catch_up(number);
      exits.insert(child == first ? exits.begin() : exits.end(), {&comm_world, number, status});
    }
  }
  if (exits.empty()) return exits;
  round reports;
  for (world& each : worlds_) each.pmi.join(reports);
  reports.end_by(clock::now());
  reports.run();
  return exits;
}

std::set<pid_t> world_list::running_processes() const {
  std::set<pid_t> all;
  for (const world& comm_world : worlds_) {
    for (const world::rank& each : comm_world.ranks) {
      if (each.running) all.insert(each.process);
    }
  }
  return all;
}

void world_list::forget_ended() {
  std::erase_if(worlds_, [](const world& each) { return each.has_ended(); });
}

} // namespace herald::launcher
