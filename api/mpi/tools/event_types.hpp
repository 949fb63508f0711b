#pragma once

#include <span>
#include <string_view>

#include "actors/kernel/event.hpp"
#include "api/mpi/common/failure.hpp"

namespace herald::mpi {

/// What `MPI_T_event_copy` gives. Each type of event has the first few of these elements.
struct event_data {
  int peer;
  int collective;
  std::uint64_t tag;
  std::uint64_t bytes;
  std::uint64_t context;
  std::uint64_t number;
};

struct event_element {
  std::string_view name;
  MPI_Datatype datatype;
  std::size_t offset;
  std::size_t bytes;
};

struct event_type {
  std::string_view name;
  actors::event::kind what;
  int bind;
  std::size_t element_count;
  std::string_view description;

  std::span<const event_element> elements() const;
};

std::span<const event_type> event_types();

const event_type& event_type_at(int event_index);

/// All events come from the runtime.
inline constexpr int the_source = 0;

/// The source's clock.
std::int64_t source_time_ns();

} // namespace herald::mpi
