#pragma once

// A collective is described once, by a function that takes a `call` and the arguments which come
// before `comm`, and builds the schedule. Its three forms differ only in how that is run.

#include <tuple>

#include <boost/preprocessor/repetition/enum_trailing_params.hpp>
#include <boost/preprocessor/repetition/repeat.hpp>

#include "api/mpi/collectives/call.hpp"
#include "api/mpi/collectives/run_schedule.hpp"
#include "api/mpi/info/info.hpp"
#include "api/mpi/requests/request.hpp"

namespace herald::mpi::collectives {

static_assert(std::is_same_v<MPI_Aint, MPI_Count>, "a `_c` twin has one type for all its arrays");

template <auto Describe, class... Arguments>
void run_blocking(MPI_Comm comm, Arguments... arguments) {
  communicator& owner = *comm_of(comm);
  call context(owner, owner.plan, false);
  Describe(context, arguments...);
  context.is_done ? check_result(owner.plan) : perform(owner.plan);
}

struct lasting_call final : schedule_task {
  explicit lasting_call(const communicator& owner) : context(owner, plan, true) {}

  call context;
};

/// It is persistent if it has `hints`, none of which matter.
template <auto Describe, class... Arguments>
void make_request(MPI_Comm comm, std::optional<MPI_Info> hints, MPI_Request* request,
                  Arguments... arguments) {
  const comm_ref& owner = comm_of(comm);
  if (hints) hints_in(*hints);
  new_request made(request, owner);
  auto job = std::make_unique<lasting_call>(*owner);
  Describe(job->context, arguments...);
  job->plan.enrol(); // Now, since ranks may start persistent ones in different orders.
  if (hints) job->plan.allow_any_order();
  made.assign(std::move(job));
  hints ? made.keep_for_later() : made.start();
}

template <class... Parameters>
std::tuple<Parameters...> parameters_of(void (*description)(call&, Parameters...));

} // namespace herald::mpi::collectives

#define HERALD_PARAMETER(z, index, describe)                                                \
  std::tuple_element_t<index, decltype(collectives::parameters_of(&collectives::describe))> \
      a##index,

/// Defines `Name`, `Iname` and `Name_init` from a description with `count` parameters of MPI's.
#define HERALD_COLLECTIVE(Name, Iname, describe, count)                              \
  void Name(BOOST_PP_REPEAT(count, HERALD_PARAMETER, describe) MPI_Comm comm) {      \
    collectives::run_blocking<collectives::describe>(                                \
        comm BOOST_PP_ENUM_TRAILING_PARAMS(count, a));                               \
  }                                                                                  \
  void Iname(BOOST_PP_REPEAT(count, HERALD_PARAMETER, describe) MPI_Comm comm,       \
             MPI_Request* request) {                                                 \
    collectives::make_request<collectives::describe>(                                \
        comm, std::nullopt, request BOOST_PP_ENUM_TRAILING_PARAMS(count, a));        \
  }                                                                                  \
  void Name##_init(BOOST_PP_REPEAT(count, HERALD_PARAMETER, describe) MPI_Comm comm, \
                   MPI_Info info, MPI_Request* request) {                            \
    collectives::make_request<collectives::describe>(                                \
        comm, info, request BOOST_PP_ENUM_TRAILING_PARAMS(count, a));                \
  }
