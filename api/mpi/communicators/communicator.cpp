// The handles of communicators, and what a program can ask about one.

#include "api/mpi/communicators/communicator.hpp"

#include "api/mpi/groups/group.hpp"

namespace herald::mpi {

comm_ref world;

namespace {

comm_ref self;
std::array<std::optional<communicator>, 2> predefined;
constinit handle_table<MPI_Comm, comm_ref> communicators;

comm_ref predefine(std::optional<communicator>& home, actors::communicator core_comm,
                   MPI_Comm handle, const char* name) {
  communicator& made =
      home.emplace(core().identity_page().publish(std::move(core_comm), name), error_policy{});
  made.handle = handle;
  made.name = name;
  return {comm_ref(), &made};
}

} // namespace

void for_each_communicator(const std::function<void(const comm_ref&)>& visit) {
  visit(world);
  communicators.has([&](const comm_ref& each) {
    visit(each);
    return false;
  });
}

const comm_ref* find_communicator(MPI_Comm handle) {
  if (handle == MPI_COMM_WORLD && world) return &world;
  if (handle == MPI_COMM_SELF && world) return &self;
  return communicators.find(handle);
}

[[gnu::flatten]] handle_hold hold(MPI_Comm handle) {
  return communicators.hold(handle);
}

const comm_ref& any_comm_of(MPI_Comm handle, const char* name) {
  core();
  const comm_ref* found = find_communicator(handle);
  if (found == nullptr && (handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF))
    fail(MPI_ERR_COMM, "{} is predefined, and valid only between MPI_Init and MPI_Finalize", name);
  if (found == nullptr) fail_handle(MPI_ERR_COMM, name, handle == MPI_COMM_NULL, "MPI_COMM_NULL");
  return *found;
}

communicator& intracomm_of(MPI_Comm handle, const char* name) {
  communicator& found = *comm_of(handle, name);
  if (found.core_comm.is_inter()) fail(MPI_ERR_COMM, "{} must not be an intercommunicator", name);
  return found;
}

communicator& intercomm_of(MPI_Comm handle, const char* name) {
  communicator& found = *comm_of(handle, name);
  if (!found.core_comm.is_inter()) fail(MPI_ERR_COMM, "{} is not an intercommunicator", name);
  return found;
}

const comm_ref& new_inner_communicator(actors::communicator core_comm, error_policy errors,
                                       std::shared_ptr<session> origin) {
  const auto [handle, made] = communicators.add(std::make_shared<communicator>(
      core().establish_inner(std::move(core_comm), {}), std::move(errors)));
  made->handle = handle;
  made->origin = std::move(origin);
  return made;
}

const comm_ref& new_communicator(actors::communicator core_comm, error_policy errors,
                                 std::shared_ptr<session> origin) {
  const comm_ref& made =
      new_inner_communicator(std::move(core_comm), std::move(errors), std::move(origin));
  core().addresses().watch_over(made->core_comm);
  return made;
}

const comm_ref& derive(const communicator& parent, actors::communicator core_comm) {
  return new_communicator(std::move(core_comm), parent.policy(), parent.origin);
}

void discard_communicator(MPI_Comm handle) {
  communicators.remove(handle);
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
  required(rank, "rank") = comm_of(comm)->core_comm.rank;
}
void Comm_size(MPI_Comm comm, int* size) {
  required(size, "size") = comm_of(comm)->core_comm.own_group().size();
}

void Comm_free(MPI_Comm* comm) {
  MPI_Comm& handle = required(comm, "comm");
  const comm_ref freed = comm_of(handle);
  if (handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF) {
    throw failure(MPI_ERR_COMM, "comm is predefined, and cannot be freed", freed);
  }
  try {
    freed->attributes.clear(handle);
  } catch (failure& cause) {
    cause.concerns = freed;
    throw;
  }
  if (freed->buffer) Comm_flush_buffer(handle);
  if (!communicators.remove(handle)) fail(MPI_ERR_COMM, "comm has been freed");
  handle = MPI_COMM_NULL;
}

void Comm_compare(MPI_Comm comm1, MPI_Comm comm2, int* result) {
  const actors::communicator& first = comm_of(comm1, "comm1")->core_comm;
  const actors::communicator& second = comm_of(comm2, "comm2")->core_comm;
  const int local = compare_groups(first.own_group(), second.own_group());
  const int remote = first.is_inter() ? compare_groups(first.members, second.members) : local;
  int& answer = required(result, "result");
  if (first.is_inter() != second.is_inter() || local == MPI_UNEQUAL || remote == MPI_UNEQUAL) {
    answer = MPI_UNEQUAL;
  } else if (local == MPI_SIMILAR || remote == MPI_SIMILAR) {
    answer = MPI_SIMILAR;
  } else {
    answer = comm1 == comm2 ? MPI_IDENT : MPI_CONGRUENT;
  }
}

void Comm_test_inter(MPI_Comm comm, int* flag) {
  required(flag, "flag") = comm_of(comm)->core_comm.is_inter();
}

void Comm_remote_size(MPI_Comm comm, int* size) {
  required(size, "size") = intercomm_of(comm).size();
}

void Comm_group(MPI_Comm comm, MPI_Group* group) {
  const communicator& whole = *comm_of(comm);
  MPI_Group& result = required(group, "group");
  result = new_group({whole.core_comm.own_group(), whole.core_comm.rank, whole.origin});
}

void Comm_remote_group(MPI_Comm comm, MPI_Group* group) {
  const communicator& both = intercomm_of(comm);
  MPI_Group& result = required(group, "group");
  result = new_group({both.core_comm.members, MPI_UNDEFINED, both.origin});
}

void Comm_get_name(MPI_Comm comm, char* comm_name, int* resultlen) {
  const std::string name = comm != MPI_COMM_NULL ? comm_of(comm)->name : "MPI_COMM_NULL";
  give_text(name, comm_name, "comm_name", MPI_MAX_OBJECT_NAME, resultlen);
}

void Comm_set_name(MPI_Comm comm, const char* comm_name) {
  communicator& named = *comm_of(comm);
  named.name = object_name(comm_name, "comm_name");
  actors::identity_writer::rename(named.core_comm, named.name);
}

} // namespace herald::mpi
