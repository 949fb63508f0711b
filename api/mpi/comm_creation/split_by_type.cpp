// Splitting a communicator by what its processes share.

#include "api/mpi/comm_creation/creation_group.hpp"
#include "api/mpi/comm_creation/splitting.hpp"
#include "api/mpi/sessions/process_sets.hpp"
#include "memory/machine/locality.hpp"
#include "transport/host_scope.hpp"

namespace herald::mpi {
namespace {

constexpr const char* resource_type_key = "mpi_hw_resource_type";
constexpr std::string_view hwloc_scheme = "hwloc://";

/// Stands for a part of this host, which reaches as far as shared memory does. It is never 0.
std::uint64_t color_on_host(std::string_view part) {
  return std::hash<std::string>()(fmt::format("{} {}", transport::host_scope(), part)) | 1;
}

split_color color_of_hardware(std::string_view type) {
  if (type == "mpi_shared_memory") return color_on_host({});
  if (type.starts_with(hwloc_scheme)) type.remove_prefix(hwloc_scheme.size());
  const std::optional<std::string> part = memory::part_that_holds(memory::cpu_set::of(0), type);
  return part ? split_color(color_on_host(*part)) : std::nullopt;
}

/// That of the outermost part that holds this process, but not all. `info` is told of its type.
split_color unguided_color(const actors::communicator& takers, MPI_Info info) {
  std::array<std::uint64_t, memory::part_types.size()> own{};
  for (std::size_t level = 0; level < own.size(); ++level)
    own[level] = color_of_hardware(memory::part_types[level]).value_or(0);
  const std::vector all = creation_group(takers).gather_all(own);
  for (std::size_t level = 0; level < own.size(); ++level) {
    const auto is_here = [&](const auto& other) { return other[level] == own[level]; };
    if (own[level] == 0 || std::ranges::all_of(all, is_here)) continue;
    if (info != MPI_INFO_NULL && info != MPI_INFO_ENV) {
      Info_set(info, resource_type_key,
               fmt::format("{}{}", hwloc_scheme, memory::part_types[level]).c_str());
    }
    return own[level];
  }
  return std::nullopt;
}

split_color color_of_process_set(const communicator& parent, const std::string& name) {
  const std::optional<actors::communicator> found = find_process_set(name);
  return parent.origin && found ? split_color(fingerprint(found->members)) : std::nullopt;
}

split_color color_of_type(const communicator& parent, int split_type, const info_object& hints) {
  const std::string* hardware = hints.find(resource_type_key);
  const std::string* process_set = hints.find("mpi_pset_name");
  switch (split_type) {
    case MPI_UNDEFINED: return std::nullopt;
    case MPI_COMM_TYPE_SHARED: return color_on_host({});
    case MPI_COMM_TYPE_HW_UNGUIDED: return 0;
    case MPI_COMM_TYPE_RESOURCE_GUIDED:
      if (hardware != nullptr && process_set != nullptr)
        fail(MPI_ERR_INFO, "info has both {} and mpi_pset_name", resource_type_key);
      if (process_set != nullptr) return color_of_process_set(parent, *process_set);
      [[fallthrough]];
    case MPI_COMM_TYPE_HW_GUIDED:
      return hardware != nullptr ? color_of_hardware(*hardware) : std::nullopt;
    default: fail(MPI_ERR_ARG, "split_type is {}, which is no way to split", split_type);
  }
}

} // namespace

void Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm* newcomm) {
  const communicator& parent = *comm_of(comm);
  MPI_Comm& result = required(newcomm, "newcomm") = MPI_COMM_NULL;
  const info_object hints = hints_in(info);
  comm_ref made = split_communicator(parent, color_of_type(parent, split_type, hints), key);
  if (made && split_type == MPI_COMM_TYPE_HW_UNGUIDED) {
    // Those that passed MPI_UNDEFINED know of no further steps, so the first split only shed them.
    const comm_ref takers = std::move(made);
    discard_communicator(takers->handle);
    made = split_communicator(*takers, unguided_color(takers->core_comm, info), 0);
  }
  if (made) adopt_hints(*made, hints);
  result = handle_or_null(made);
}

} // namespace herald::mpi
