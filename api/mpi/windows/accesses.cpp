// Puts, gets and the accumulate family.

#include "api/mpi/requests/request.hpp"
#include "api/mpi/windows/arithmetic.hpp"
#include "api/mpi/windows/window.hpp"

namespace herald::mpi {
namespace windows {
namespace {

using actors::access;
using actors::verb;

constexpr data_names origin_data{"origin_addr", "origin_count", "origin_datatype"};
constexpr data_names result_data{"result_addr", "result_count", "result_datatype"};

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
    if (__builtin_mul_overflow(given.disp, subject.memory.part(given.rank).unit, &where.offset))
        [[unlikely]]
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

void require_room(std::size_t bytes, const char* from, std::size_t room, const char* to) {
  if (bytes > room) [[unlikely]]
    fail(MPI_ERR_TRUNCATE, "the {} has {} bytes, but the {} only {}", from, bytes, to, room);
}

memory::buffer start_of(const typed_data& room, std::size_t bytes) {
  return memory::buffer{room.view.base, bytes, room.view.shape}.simplified();
}

[[noreturn, gnu::noinline]] void fail_to_launch(const window& subject, const access& what,
                                                const actors::access_fault& fault) {
  const auto& part = subject.memory.part(what.rank);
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

/// The request's receipt stays done unless the access needs a data server.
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

/// Where a small access can be done on the spot. One with a request is not worth that.
template <class Launch>
actors::region::spot spot_for(const window& subject, int rank, const actors::area& where,
                              const typed_data& origin) {
  if (!std::is_same_v<Launch, until_epoch_ends> || !origin.view.contiguous()) return {};
  return subject.memory.spot_for(rank, where);
}

template <class Launch>
void put(const typed_data& origin, const target_arguments& target, MPI_Win win, Launch launch) {
  window& subject = window_of(win);
  checked_target to(subject, target);
  if (!to.exists) return;
  require_room(origin.view.size, "origin", to.where.size, "target");
  to.where.size = origin.view.size;
  if (const auto there = spot_for<Launch>(subject, target.rank, to.where, origin))
    return memory::copy_bytes(there.data, origin.view.base, to.where.size);
  launch(subject, {.what = verb::put,
                   .rank = target.rank,
                   .where = to.where,
                   .source = origin.view.simplified()});
}

template <class Launch>
void get(const typed_data& origin, const target_arguments& target, MPI_Win win, Launch launch) {
  window& subject = window_of(win);
  const checked_target from(subject, target);
  if (!from.exists) return;
  require_room(from.where.size, "target", origin.view.size, "origin");
  if (const auto there = spot_for<Launch>(subject, target.rank, from.where, origin))
    return memory::copy_bytes(origin.view.base, there.data, from.where.size);
  launch(subject, {.what = verb::get,
                   .rank = target.rank,
                   .where = from.where,
                   .result = start_of(origin, from.where.size)});
}

const type_definition& element_in(const datatype& type, const char* name) {
  const type_definition* element = type.definition->sole_predefined();
  if (element == nullptr) [[unlikely]]
    fail(MPI_ERR_TYPE, "{} consists of more than one predefined type", name);
  return *element;
}

/// Types such as `long` and `int64_t` pass for each other.
void require_element(const typed_data& data, const type_definition& wanted, const char* name) {
  if (data.view.size == 0) return;
  const type_definition& element = element_in(*data.type, name);
  if (element.kernels != wanted.kernels || element.layout.size() != wanted.layout.size())
      [[unlikely]]
    fail(MPI_ERR_TYPE, "{} and target_datatype consist of different predefined types", name);
}

/// `MPI_NO_OP` ignores the origin's arguments.
typed_data operands_of(const void* base, MPI_Count count, MPI_Datatype type, MPI_Op op) {
  return op == MPI_NO_OP ? typed_data{} : data_of(base, count, type, origin_data);
}

/// With no `result`, only as much of the target counts as the origin has data for.
template <class Launch>
void accumulate(const typed_data& origin, const std::optional<typed_data>& result,
                const target_arguments& target, MPI_Op op, MPI_Win win, Launch launch) {
  window& subject = window_of(win);
  checked_target to(subject, target);
  if (!to.exists) return;
  require_room(origin.view.size, "origin", to.where.size, "target");
  if (!result) to.where.size = origin.view.size;
  if (to.where.size == 0) return;
  const type_definition& element = element_in(*to.type, "target_datatype");
  const actors::arithmetic how = arithmetic_for(element, op);
  require_element(origin, element, origin_data.type);
  if (result) require_element(*result, element, result_data.type);
  if (result) require_room(to.where.size, "target", result->view.size, "result");
  launch(subject, {.what = verb::update,
                   .rank = target.rank,
                   .where = to.where,
                   .source = origin.view.simplified(),
                   .result = result ? start_of(*result, to.where.size) : memory::buffer(),
                   .how = &how});
}

/// An update of one element of a predefined type, which gives the old value.
void exchange(const void* origin_addr, const void* compare_addr, void* result_addr,
              const target_arguments& target, MPI_Op op, MPI_Win win) {
  window& subject = window_of(win);
  const checked_target to(subject, target);
  const type_definition& element = *to.type->definition;
  if (!element.is_predefined()) [[unlikely]]
    fail(MPI_ERR_TYPE, "datatype is derived, but must be predefined");
  const actors::arithmetic how = arithmetic_for(element, op);
  if (!to.exists) return;
  const auto* operand = op != MPI_NO_OP
                            ? &required(static_cast<const std::byte*>(origin_addr), "origin_addr")
                            : nullptr;
  const auto* expected = static_cast<const std::byte*>(compare_addr);
  std::byte* old = &required(static_cast<std::byte*>(result_addr), "result_addr");
  const actors::area& where = to.where;
  if (const auto there =
          to.type->dense ? subject.memory.spot_for(target.rank, where) : actors::region::spot()) {
    const std::unique_lock held = subject.memory.hold(*there.updates);
    return actors::update_element(how, there.data, operand, expected, old);
  }
  until_epoch_ends()(subject, {.what = verb::update,
                               .rank = target.rank,
                               .where = where,
                               .source = memory::buffer::of(
                                   operand, operand != nullptr ? where.size : 0, where.shape),
                               .result = {old, where.size, where.shape},
                               .how = &how,
                               .expected = expected});
}

} // namespace
} // namespace windows

using windows::origin_data;
using windows::result_data;

[[gnu::flatten]] void Fetch_and_op(const void* origin_addr, void* result_addr,
                                   MPI_Datatype datatype, int target_rank, MPI_Aint target_disp,
                                   MPI_Op op, MPI_Win win) {
  type_of(datatype);
  windows::exchange(origin_addr, nullptr, result_addr, {target_rank, target_disp, 1, datatype}, op,
                    win);
}

[[gnu::flatten]] void Compare_and_swap(const void* origin_addr, const void* compare_addr,
                                       void* result_addr, MPI_Datatype datatype, int target_rank,
                                       MPI_Aint target_disp, MPI_Win win) {
  const type_definition& element = *type_of(datatype).definition;
  if (!element.is_basic() || element.format.is >= scalar_format::kind::ieee)
    fail(MPI_ERR_TYPE, "datatype must be a predefined integer, logical or byte type");
  if (target_rank != MPI_PROC_NULL)
    required(static_cast<const char*>(compare_addr), "compare_addr");
  windows::exchange(origin_addr, compare_addr, result_addr, {target_rank, target_disp, 1, datatype},
                    MPI_REPLACE, win);
}

[[gnu::flatten]] void Put(const void* origin_addr, MPI_Count origin_count,
                          MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp,
                          MPI_Count target_count, MPI_Datatype target_datatype, MPI_Win win) {
  windows::put(data_of(origin_addr, origin_count, origin_datatype, origin_data),
               {target_rank, target_disp, target_count, target_datatype}, win,
               windows::until_epoch_ends());
}

void Rput(const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
          int target_rank, MPI_Aint target_disp, MPI_Count target_count,
          MPI_Datatype target_datatype, MPI_Win win, MPI_Request* request) {
  windows::with_request(request, [&](auto launch) {
    windows::put(data_of(origin_addr, origin_count, origin_datatype, origin_data),
                 {target_rank, target_disp, target_count, target_datatype}, win, launch);
  });
}

[[gnu::flatten]] void Get(void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                          int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                          MPI_Datatype target_datatype, MPI_Win win) {
  windows::get(data_of(origin_addr, origin_count, origin_datatype, origin_data),
               {target_rank, target_disp, target_count, target_datatype}, win,
               windows::until_epoch_ends());
}

void Rget(void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, int target_rank,
          MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Win win,
          MPI_Request* request) {
  windows::with_request(request, [&](auto launch) {
    windows::get(data_of(origin_addr, origin_count, origin_datatype, origin_data),
                 {target_rank, target_disp, target_count, target_datatype}, win, launch);
  });
}

void Accumulate(const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                MPI_Datatype target_datatype, MPI_Op op, MPI_Win win) {
  windows::accumulate(windows::operands_of(origin_addr, origin_count, origin_datatype, op),
                      std::nullopt, {target_rank, target_disp, target_count, target_datatype}, op,
                      win, windows::until_epoch_ends());
}

void Raccumulate(const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                 int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                 MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request* request) {
  windows::with_request(request, [&](auto launch) {
    windows::accumulate(windows::operands_of(origin_addr, origin_count, origin_datatype, op),
                        std::nullopt, {target_rank, target_disp, target_count, target_datatype}, op,
                        win, launch);
  });
}

void Get_accumulate(const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                    void* result_addr, MPI_Count result_count, MPI_Datatype result_datatype,
                    int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                    MPI_Datatype target_datatype, MPI_Op op, MPI_Win win) {
  windows::accumulate(windows::operands_of(origin_addr, origin_count, origin_datatype, op),
                      data_of(result_addr, result_count, result_datatype, result_data),
                      {target_rank, target_disp, target_count, target_datatype}, op, win,
                      windows::until_epoch_ends());
}

void Rget_accumulate(const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                     void* result_addr, MPI_Count result_count, MPI_Datatype result_datatype,
                     int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                     MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request* request) {
  windows::with_request(request, [&](auto launch) {
    windows::accumulate(windows::operands_of(origin_addr, origin_count, origin_datatype, op),
                        data_of(result_addr, result_count, result_datatype, result_data),
                        {target_rank, target_disp, target_count, target_datatype}, op, win, launch);
  });
}

} // namespace herald::mpi
