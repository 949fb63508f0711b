// The accumulate family, with fetch-and-op and compare-and-swap.

#include "api/mpi/windows/accesses.hpp"
#include "api/mpi/windows/arithmetic.hpp"

namespace herald::mpi {
namespace windows {
namespace {

constexpr data_names result_data{"result_addr", "result_count", "result_datatype"};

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
  if (const auto there = to.type->dense
                             ? subject.memory.map_directly(verb::update, target.rank, where)
                             : actors::region::mapped_bytes()) {
    return subject.memory.update(there, {how, operand, expected, old});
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
