// Making, freeing and asking about communicators.

#include "api/mpi/communicators/communicator.hpp"

#include <climits>

#include "api/mpi/environment/error_text.hpp"

namespace herald::mpi {

comm_ref world;

namespace {

comm_ref self;
std::array<std::optional<communicator>, 2> predefined;
constinit handle_table<MPI_Comm, comm_ref> communicators;

comm_ref predefine(std::optional<communicator>& home, actors::communicator team, MPI_Comm handle,
                   const char* name) {
  communicator& made = home.emplace(core().plate().enlist(std::move(team), name), error_policy{});
  made.handle = handle;
  made.name = name;
  return {comm_ref(), &made};
}

std::vector<std::uint32_t> members_of(const communicator& comm) {
  std::vector<std::uint32_t> members;
  members.reserve(static_cast<std::size_t>(comm.size()));
  for (int rank = 0; rank < comm.size(); ++rank)
    members.push_back(comm.team.members.peer(rank).index);
  return members;
}

} // namespace

const comm_ref* find_communicator(MPI_Comm handle) {
  if (handle == MPI_COMM_WORLD) return &world;
  if (handle == MPI_COMM_SELF) return &self;
  return communicators.find(handle);
}

const comm_ref& any_comm_of(MPI_Comm handle, const char* name) {
  core();
  const comm_ref* found = find_communicator(handle);
  if (found == nullptr) fail_handle(MPI_ERR_COMM, name, handle == MPI_COMM_NULL, "MPI_COMM_NULL");
  return *found;
}

const comm_ref& new_communicator(actors::communicator team, error_policy errors,
                                 std::shared_ptr<session> origin) {
  team.hosts = core().hosts_of(team.own_group());
  const auto [handle, made] = communicators.add(std::make_shared<communicator>(
      core().plate().enlist(std::move(team), {}), std::move(errors)));
  made->handle = handle;
  made->origin = std::move(origin);
  return made;
}

const comm_ref& derive(const communicator& parent, actors::communicator team) {
  return new_communicator(std::move(team), parent.policy(), parent.origin);
}

void fail_rank(const communicator& comm, int error_class, const char* name, int rank) {
  fail(error_class, "{} is {}, but the communicator's ranks are 0 to {}", name, rank,
       comm.size() - 1);
}

void open_communicators() {
  world = predefine(predefined[0], core().world(), MPI_COMM_WORLD, "MPI_COMM_WORLD");
  self = predefine(predefined[1], core().self(), MPI_COMM_SELF, "MPI_COMM_SELF");
}

void close_communicators() {
  world = self = nullptr;
  for (std::optional<communicator>& each : predefined) each.reset();
  communicators.clear();
}

void Comm_rank(MPI_Comm comm, int* rank) {
  required(rank, "rank") = comm_of(comm)->team.rank;
}
void Comm_size(MPI_Comm comm, int* size) {
  required(size, "size") = comm_of(comm)->team.own_group().size();
}

void Comm_dup(MPI_Comm comm, MPI_Comm* newcomm) {
  communicator& parent = *comm_of(comm);
  MPI_Comm& result = required(newcomm, "newcomm");
  std::uint64_t context = core().new_context();
  Bcast(&context, 1, MPI_UINT64_T, 0, comm);
  result = derive(parent, {parent.team.members, parent.team.rank, context})->handle;
}

void Comm_split(MPI_Comm comm, int color, int key, MPI_Comm* newcomm) {
  communicator& parent = *comm_of(comm);
  MPI_Comm& result = required(newcomm, "newcomm");
  if (color < 0 && color != MPI_UNDEFINED) {
    fail(MPI_ERR_ARG, "color is {}, but must be MPI_UNDEFINED or not negative", color);
  }
  struct wish {
    int color;
    int key;
    std::int64_t rank;
    std::uint64_t context;
  };
  const wish mine{color, key, parent.team.rank, core().new_context()};
  std::vector<wish> all(static_cast<std::size_t>(parent.size()));
  Allgather(&mine, sizeof mine, MPI_BYTE, all.data(), sizeof mine, MPI_BYTE, comm);
  result = MPI_COMM_NULL;
  if (color == MPI_UNDEFINED) return;

  std::erase_if(all, [&](const wish& each) { return each.color != color; });
  std::ranges::stable_sort(all, {}, &wish::key);
  std::vector<actors::peer_id> members;
  members.reserve(all.size());
  for (const wish& each : all)
    members.push_back(parent.team.members.peer(static_cast<int>(each.rank)));
  const auto rank = static_cast<int>(std::ranges::find(all, mine.rank, &wish::rank) - all.begin());
  result = derive(parent, {actors::group(std::move(members)), rank, all.front().context})->handle;
}

void Comm_free(MPI_Comm* comm) {
  MPI_Comm& handle = required(comm, "comm");
  const comm_ref freed = comm_of(handle);
  if (handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF) {
    throw failure(MPI_ERR_COMM, "comm is predefined, and cannot be freed", freed);
  }
  if (freed->buffer) Comm_flush_buffer(handle);
  communicators.remove(std::exchange(handle, MPI_COMM_NULL));
}

void Comm_compare(MPI_Comm comm1, MPI_Comm comm2, int* result) {
  const std::vector<std::uint32_t> first = members_of(*comm_of(comm1, "comm1"));
  const std::vector<std::uint32_t> second = members_of(*comm_of(comm2, "comm2"));
  int& verdict = required(result, "result");
  if (first == second) {
    verdict = comm1 == comm2 ? MPI_IDENT : MPI_CONGRUENT;
  } else {
    verdict = std::ranges::is_permutation(first, second) ? MPI_SIMILAR : MPI_UNEQUAL;
  }
}

void Comm_test_inter(MPI_Comm comm, int* flag) {
  required(flag, "flag") = comm_of(comm)->team.is_inter();
}

void Comm_remote_size(MPI_Comm comm, int* size) {
  const communicator& both = *comm_of(comm);
  if (!both.team.is_inter()) fail(MPI_ERR_COMM, "comm is not an intercommunicator");
  required(size, "size") = both.size();
}

void Comm_get_name(MPI_Comm comm, char* comm_name, int* resultlen) {
  give_text(comm_of(comm)->name, comm_name, "comm_name", MPI_MAX_OBJECT_NAME, resultlen);
}

void Comm_set_name(MPI_Comm comm, const char* comm_name) {
  communicator& named = *comm_of(comm);
  named.name = object_name(comm_name, "comm_name");
  actors::nameplate::rename(named.team, named.name);
}

/// Only the predefined attributes exist, since no call that makes a key is built.
void Comm_get_attr(MPI_Comm comm, int comm_keyval, void* attribute_val, int* flag) {
  comm_of(comm);
  static const int program = static_cast<int>(core().job().place().program);
  static constexpr int tag_upper_bound = INT_MAX;
  static constexpr int any_rank = MPI_ANY_SOURCE;
  static constexpr int no_rank = MPI_PROC_NULL;
  static constexpr int no = 0;
  const int* value = nullptr;
  switch (comm_keyval) {
    case MPI_TAG_UB: value = &tag_upper_bound; break;
    case MPI_IO: value = &any_rank; break;
    case MPI_HOST: value = &no_rank; break;
    case MPI_WTIME_IS_GLOBAL: value = &no; break;
    case MPI_APPNUM: value = &program; break;
    case MPI_LASTUSEDCODE: value = &last_used_error_class(); break;
    case MPI_UNIVERSE_SIZE: break;
    default: fail(MPI_ERR_KEYVAL, "comm_keyval is {}, which is no attribute key", comm_keyval);
  }
  required(flag, "flag") = value != nullptr;
  if (value != nullptr) required(static_cast<const int**>(attribute_val), "attribute_val") = value;
}

} // namespace herald::mpi
