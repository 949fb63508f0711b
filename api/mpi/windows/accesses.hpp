#pragma once

// What puts, gets and the accumulate family share: checking a target, and setting an access off.

#include "api/mpi/requests/request.hpp"
#include "api/mpi/windows/window.hpp"

namespace herald::mpi::windows {

using actors::access;
using actors::verb;

inline constexpr data_names origin_data{"origin_addr", "origin_count", "origin_datatype"};

/// The four arguments that say where an access goes.
struct target_arguments {
  int rank;
  MPI_Aint disp;
  MPI_Count count;
  MPI_Datatype type;
};

/// The same, checked. There is nothing to do unless it `exists`.
struct checked_target {
  checked_target(window& subject, const target_arguments& given) {
    // Any address will do for the checks of a count and a type.
    const typed_data data =
        data_of(&subject, given.count, given.type, {"", "target_count", "target_datatype"});
    type = data.type;
    where.size = data.view.size;
    exists = subject.has_target(given.rank, "target_rank");
    if (!exists) return;
    if (given.disp < 0 && subject.flavor != MPI_WIN_FLAVOR_DYNAMIC) [[unlikely]]
      fail(MPI_ERR_DISP, "target_disp is {}, but must not be negative", given.disp);
    if (__builtin_mul_overflow(given.disp, subject.memory.unit_of(current_call, given.rank),
                               &where.offset)) [[unlikely]]
      fail(MPI_ERR_RMA_RANGE, "target_disp is {}, which makes more than 2^63 bytes", given.disp);
    where.shape = data.view.shape;
    if (where.shape != nullptr) [[unlikely]]
      where = where.simplified();
    subject.sync.admit(given.rank);
  }

  actors::area where;
  const datatype* type;
  bool exists;
};

inline void require_room(std::size_t bytes, const char* from, std::size_t room, const char* to) {
  if (bytes > room) [[unlikely]]
    fail(MPI_ERR_TRUNCATE, "the {} has {} bytes, but the {} only {}", from, bytes, to, room);
}

inline memory::buffer start_of(const typed_data& room, std::size_t bytes) {
  return memory::buffer{room.view.base, bytes, room.view.shape}.simplified();
}

[[noreturn, gnu::noinline]] inline void fail_to_launch(window& subject, const access& what,
                                                       const actors::access_fault& fault) {
  const auto& part = subject.memory.exact_part(current_call, what.rank);
  const std::optional<actors::area::bounds> reach = what.where.reach();
  if (fault.result != actors::outcome::out_of_bounds || part.is_dynamic || !reach)
    fail_access(fault);
  fail(MPI_ERR_RMA_RANGE, "the target spans bytes {} to {}, but rank {} has {} bytes in win",
       reach->low, reach->high - 1, what.rank, part.bytes);
}

/// How a call does its access. This is for those that return no request.
struct until_epoch_ends {
  [[gnu::noinline]] void operator()(window& subject, const access& what) const {
    if (const actors::access_fault fault = subject.memory.launch(what)) [[unlikely]]
      fail_to_launch(subject, what, fault);
  }
};

/// The request's receipt stays done unless the access needs an RMA target.
class access_task final : public task {
public:
  void start(actors::operation& /*receipt*/) override {}

  void describe(MPI_Status* /*status*/) override {
    under_handler_of(errors, [&] { check(fault); });
  }

  void abandon(bool /*is_active*/) override {}

  actors::access_fault fault;
  std::shared_ptr<window_errors> errors;
};

/// Makes a request of whatever access `call` has its argument do.
template <class Call>
void with_request(MPI_Request* request, Call call) {
  new_request made(request, nullptr);
  auto owned = std::make_unique<access_task>();
  access_task& job = *owned;
  made.assign(std::move(owned));
  call([&](window& subject, const access& what) {
    job.errors = subject.errors;
    if (const actors::access_fault refusal = subject.memory.start(what, made->work, job.fault))
      fail_to_launch(subject, what, refusal);
  });
  made.start();
}

} // namespace herald::mpi::windows
