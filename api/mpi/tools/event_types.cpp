// Which events there are, and where they come from.

#include "api/mpi/tools/event_types.hpp"

#include <chrono>
#include <limits>

#include "api/mpi/info/info.hpp"
#include "api/mpi/tools/enumerations.hpp"
#include "api/mpi/tools/interface.hpp"

namespace herald::mpi {
namespace {

const std::array<event_element, 6> all_elements{{
    {"peer", MPI_INT, offsetof(event_data, peer), sizeof(int)},
    {"collective", MPI_INT, offsetof(event_data, collective), sizeof(int)},
    {"tag", MPI_UINT64_T, offsetof(event_data, tag), sizeof(std::uint64_t)},
    {"bytes", MPI_UINT64_T, offsetof(event_data, bytes), sizeof(std::uint64_t)},
    {"context", MPI_UINT64_T, offsetof(event_data, context), sizeof(std::uint64_t)},
    {"number", MPI_UINT64_T, offsetof(event_data, number), sizeof(std::uint64_t)},
}};

constexpr std::array<event_type, 8> types{{
    {"herald_message_sent", actors::event::kind::sent, MPI_T_BIND_NO_OBJECT, 6,
     "A message's envelope left."},
    {"herald_message_expected", actors::event::kind::arrived_expected, MPI_T_BIND_NO_OBJECT, 6,
     "A message came, and a receive was waiting for it."},
    {"herald_message_unexpected", actors::event::kind::arrived_unexpected, MPI_T_BIND_NO_OBJECT, 6,
     "A message came before its receive."},
    {"herald_comm_message_sent", actors::event::kind::sent, MPI_T_BIND_MPI_COMM, 4,
     "The envelope of a message on the communicator left."},
    {"herald_comm_message_expected", actors::event::kind::arrived_expected, MPI_T_BIND_MPI_COMM, 4,
     "A message came on the communicator, and a receive was waiting for it."},
    {"herald_comm_message_unexpected", actors::event::kind::arrived_unexpected, MPI_T_BIND_MPI_COMM,
     4, "A message came on the communicator before its receive."},
    {"herald_credit_stall", actors::event::kind::credit_stall, MPI_T_BIND_NO_OBJECT, 1,
     "A send had to wait for credit from its receiver."},
    {"herald_peer_lost", actors::event::kind::peer_lost, MPI_T_BIND_NO_OBJECT, 1,
     "A peer has ended, or is out of reach."},
}};

constexpr std::array<std::string_view, 1> sources{"herald"};

MPI_T_enum element_names(const event_type& type) {
  static std::array<MPI_T_enum, types.size()> made{};
  MPI_T_enum& own = made[static_cast<std::size_t>(&type - types.data())];
  if (own == MPI_T_ENUM_NULL) {
    std::vector<std::string_view> names;
    for (const event_element& each : type.elements()) names.push_back(each.name);
    own = add_enumeration(type.name, std::move(names));
  }
  return own;
}

} // namespace

std::span<const event_element> event_type::elements() const {
  return std::span(all_elements).first(element_count);
}

std::span<const event_type> event_types() {
  return types;
}

const event_type& event_type_at(int event_index) {
  return item_at(types, event_index, "event_index");
}

std::int64_t source_time_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void T_event_get_num(int* num_events) {
  const tool_lock lock = enter_tools();
  required(num_events, "num_events") = size_of(types);
}

void T_event_get_index(const char* name, int* event_index) {
  const tool_lock lock = enter_tools();
  required(event_index, "event_index") = index_named(types, name);
}

void T_event_get_info(int event_index, char* name, int* name_len, int* verbosity,
                      MPI_Datatype datatypes[], MPI_Aint displacements[], int* num_elements,
                      MPI_T_enum* enumtype, MPI_Info* info, char* desc, int* desc_len, int* bind) {
  const tool_lock lock = enter_tools();
  const event_type& type = event_type_at(event_index);
  set_text_if_wanted(type.name, name, name_len);
  set_if_wanted(verbosity, MPI_T_VERBOSITY_USER_DETAIL);
  if (num_elements != nullptr) {
    const int room = std::exchange(*num_elements, size_of(type.elements()));
    for (int i = 0; i < std::min(room, *num_elements); ++i) {
      const event_element& element = type.elements()[static_cast<std::size_t>(i)];
      if (datatypes != nullptr) datatypes[i] = element.datatype;
      if (displacements != nullptr) displacements[i] = static_cast<MPI_Aint>(element.offset);
    }
  }
  set_if_wanted(enumtype, element_names(type));
  if (info != nullptr) *info = new_info();
  set_text_if_wanted(type.description, desc, desc_len);
  set_if_wanted(bind, type.bind);
}

void T_source_get_num(int* num_sources) {
  const tool_lock lock = enter_tools();
  required(num_sources, "num_sources") = size_of(sources);
}

void T_source_get_info(int source_index, char* name, int* name_len, char* desc, int* desc_len,
                       MPI_T_source_order* ordering, MPI_Count* ticks_per_second,
                       MPI_Count* max_ticks, MPI_Info* info) {
  const tool_lock lock = enter_tools();
  set_text_if_wanted(item_at(sources, source_index, "source_index"), name, name_len);
  set_text_if_wanted("The runtime's actors, timed by the clock of MPI_Wtime.", desc, desc_len);
  set_if_wanted(ordering, MPI_T_SOURCE_UNORDERED); // Actors work on several threads at once.
  set_if_wanted(ticks_per_second, std::nano::den);
  set_if_wanted(max_ticks, std::numeric_limits<MPI_Count>::max());
  if (info != nullptr) *info = new_info();
}

void T_source_get_timestamp(int source_index, MPI_Count* timestamp) {
  const tool_lock lock = enter_tools();
  item_at(sources, source_index, "source_index");
  required(timestamp, "timestamp") = source_time_ns();
}

} // namespace herald::mpi
