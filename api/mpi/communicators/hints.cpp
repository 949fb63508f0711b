// A communicator's info hints. Herald keeps the standard's assertions and has no use for them: its
// matching pays for a wildcard only once one is used.

#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/sessions/session.hpp"

namespace herald::mpi {
namespace {

constexpr std::array comm_assertions{"mpi_assert_no_any_tag", "mpi_assert_no_any_source",
                                     "mpi_assert_exact_length", "mpi_assert_allow_overtaking",
                                     "mpi_assert_strict_persistent_collective_ordering"};
constexpr const char* asserted_kinds_key = "mpi_assert_memory_alloc_kinds";

std::mutex comm_hints_mutex; ///< Guards every communicator's hints.

} // namespace

void adopt_hints(communicator& comm, const info_object& given) {
  const std::scoped_lock lock(comm_hints_mutex);
  for (const char* key : comm_assertions) {
    const std::string* value = given.find(key);
    if (value != nullptr && (*value == "true" || *value == "false")) comm.hints.set(key, *value);
  }
  if (const std::string* kinds = given.find(asserted_kinds_key))
    comm.hints.set(asserted_kinds_key, *kinds);
}

void Comm_set_info(MPI_Comm comm, MPI_Info info) {
  adopt_hints(*comm_of(comm), hints_in(info));
}

void Comm_get_info(MPI_Comm comm, MPI_Info* info_used) {
  const communicator& subject = *comm_of(comm);
  MPI_Info& result = required(info_used, "info_used");
  info_object used;
  for (const char* key : comm_assertions) used.set(key, "false");
  used.set(memory_kinds_key, memory_kinds_of(subject.origin.get()));
  const std::scoped_lock lock(comm_hints_mutex);
  for (const auto& [key, value] : subject.hints.entries()) used.set(key, value);
  result = new_info(std::move(used));
}

} // namespace herald::mpi
