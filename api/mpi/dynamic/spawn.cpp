// Starting another job. The root leaves a context and its own address with the launcher. The new
// job's rank 0 connects to that address, and the two groups join as at a port.

#include <filesystem>

#include "api/mpi/comm_creation/group_addresses.hpp"
#include "api/mpi/common/late_ranks.hpp"
#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/dynamic/dynamic.hpp"
#include "api/mpi/info/info.hpp"

namespace herald::mpi {
namespace {

using transport::spawn_request;

MPI_Comm parent_handle = MPI_COMM_NULL;

spawn_request::command spawn_command(const char* command, char** argv, int maxprocs,
                                     MPI_Info info) {
  if (maxprocs <= 0) fail(MPI_ERR_ARG, "maxprocs is {}, but must be positive", maxprocs);
  const info_object hints = hints_in(info);
  const auto hint = [&](const char* key) {
    const std::string* value = hints.find(key);
    return value != nullptr ? *value : std::string();
  };
  std::vector<std::string> arguments{&required(command, "command")};
  for (; argv != MPI_ARGV_NULL && *argv != nullptr; ++argv) arguments.emplace_back(*argv);
  return {static_cast<unsigned>(maxprocs),
          arguments,
          hint("wdir"),
          hint("path"),
          hint("host"),
          hint("hostfile")};
}

leaders_exchange start_children(std::vector<spawn_request::command> commands) {
  const std::uint64_t context = actors::address_book::context_across_jobs();
  try {
    spawn_request order{std::move(commands), std::filesystem::current_path(), {}};
    if (order.leaves_this_host()) core().addresses().open_listeners();
    core().addresses().open_to_neighbours();
    memory::put(order.parent_address, context);
    memory::put_list(order.parent_address, introduce(core().self().members));
    core().job().spawn(order);
    return exchange_over(actors::leader_link::accept(core(), current_call, context));
  } catch (const std::runtime_error& cause) {
    fail(MPI_ERR_SPAWN, "{}", cause.what());
  }
}

/// Only the root calls `commands`.
template <class Commands>
void spawn_job(Commands commands, int root, MPI_Comm comm, MPI_Comm* intercomm, int* errcodes) {
  latest_spawn_codes = 0;
  const communicator& parent = intracomm_of(comm, "comm");
  MPI_Comm& result = required(intercomm, "intercomm") = MPI_COMM_NULL;
  if (!parent.core_comm.members.contains(root)) fail_rank(parent, MPI_ERR_ROOT, "root", root);
  creation_group local(parent.core_comm);
  std::vector<spawn_request::command> wanted;
  const std::size_t children = std::stoull(ask_leader(local, root, [&] {
    wanted = commands();
    std::size_t sum = 0;
    for (const spawn_request::command& each : wanted) sum += each.ranks;
    return std::to_string(sum);
  }));
  const std::span codes(errcodes, errcodes != MPI_ERRCODES_IGNORE ? children : 0);
  latest_spawn_codes = codes.size();
  std::ranges::fill(codes, MPI_ERR_SPAWN);
  result = derive(parent, join_groups(local, root, [&] { return start_children(wanted); }))->handle;
  std::ranges::fill(codes, MPI_SUCCESS);
}

} // namespace

void connect_to_parents() {
  const std::optional<std::string> parent_address = core().job().parent_address();
  if (!parent_address) return;
  await_late_ranks();
  creation_group local(core().world().members, core().world().rank, "the ranks that were spawned");
  const auto call_parent = [&] {
    memory::record_reader input(*parent_address);
    const auto context = input.take<std::uint64_t>();
    const actors::peer_id root = meet(input.take_text()).peer(0);
    return exchange_over(actors::leader_link::dial(core(), current_call, root, context));
  };
  parent_handle = new_communicator(join_groups(local, 0, call_parent), {}, nullptr)->handle;
  Comm_set_name(parent_handle, "MPI_COMM_PARENT");
}

void Comm_get_parent(MPI_Comm* parent) {
  core();
  required(parent, "parent") =
      find_communicator(parent_handle) != nullptr ? parent_handle : MPI_COMM_NULL;
}

void Comm_spawn(const char* command, char* argv[], int maxprocs, MPI_Info info, int root,
                MPI_Comm comm, MPI_Comm* intercomm, int errcodes[]) {
  spawn_job([&] { return std::vector{spawn_command(command, argv, maxprocs, info)}; }, root, comm,
            intercomm, errcodes);
}

void Comm_spawn_multiple(int count, char* commands[], char** argv[], const int maxprocs[],
                         const MPI_Info info[], int root, MPI_Comm comm, MPI_Comm* intercomm,
                         int errcodes[]) {
  const auto all = [&] {
    if (count <= 0) fail(MPI_ERR_ARG, "count is {}, but must be positive", count);
    required(commands, "array_of_commands");
    required(maxprocs, "array_of_maxprocs");
    required(info, "array_of_info");
    std::vector<spawn_request::command> list;
    list.reserve(static_cast<std::size_t>(count));
    for (int i = 0; i < count; ++i) {
      list.push_back(spawn_command(commands[i], argv != MPI_ARGVS_NULL ? argv[i] : MPI_ARGV_NULL,
                                   maxprocs[i], info[i]));
    }
    return list;
  };
  spawn_job(all, root, comm, intercomm, errcodes);
}

} // namespace herald::mpi
