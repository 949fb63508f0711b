// The named sets of processes from which a session makes groups.

#include "api/mpi/sessions/process_sets.hpp"

#include <cctype>

#include "api/mpi/common/arguments.hpp"
#include "api/mpi/common/library.hpp"
#include "api/mpi/sessions/session.hpp"

namespace herald::mpi {
namespace {

struct process_set {
  std::string_view name;
  actors::communicator (actors::core::*members)() const;
};

constexpr std::array process_sets{process_set{"mpi://WORLD", &actors::core::world},
                                  process_set{"mpi://SELF", &actors::core::self}};

} // namespace

std::optional<actors::communicator> find_process_set(std::string_view name) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (const process_set& each : process_sets) {
    if (std::ranges::equal(name, each.name, {}, lower, lower)) return (core().*each.members)();
  }
  return std::nullopt;
}

actors::communicator process_set_of(MPI_Session handle, const char* pset_name) {
  session_of(handle);
  std::optional<actors::communicator> found = find_process_set(&required(pset_name, "pset_name"));
  if (!found) fail(MPI_ERR_ARG, "pset_name is \"{}\", which names no process set", pset_name);
  return *std::move(found);
}

void Session_get_num_psets(MPI_Session session, MPI_Info info, int* npset_names) {
  session_of(session);
  hints_in(info);
  required(npset_names, "npset_names") = process_sets.size();
}

void Session_get_nth_pset(MPI_Session session, MPI_Info info, int n, int* pset_len,
                          char* pset_name) {
  session_of(session);
  hints_in(info);
  if (n < 0 || n >= std::ssize(process_sets))
    fail(MPI_ERR_ARG, "n is {}, but there are {} process sets", n, process_sets.size());
  const std::string_view name = process_sets[static_cast<std::size_t>(n)].name;
  int& length = required(pset_len, "pset_len");
  if (length < 0) fail(MPI_ERR_ARG, "pset_len is {}, but must not be negative", length);
  if (length != 0)
    give_text(name, pset_name, "pset_name", static_cast<std::size_t>(length), &length);
  length = static_cast<int>(name.size()) + 1;
}

void Session_get_pset_info(MPI_Session session, const char* pset_name, MPI_Info* info) {
  MPI_Info& result = required(info, "info");
  info_object facts;
  facts.set("mpi_size", std::to_string(process_set_of(session, pset_name).members.size()));
  result = new_info(std::move(facts));
}

} // namespace herald::mpi
