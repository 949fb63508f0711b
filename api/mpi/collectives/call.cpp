#include "api/mpi/collectives/call.hpp"

namespace herald::mpi::collectives {
namespace {

/// In integers, since `base` may be `MPI_BOTTOM`.
std::byte* displaced(const void* base, MPI_Count units, std::ptrdiff_t unit_bytes,
                     const char* name) {
  std::ptrdiff_t bytes = 0;
  if (__builtin_mul_overflow(units, unit_bytes, &bytes))
    fail(MPI_ERR_ARG, "{} holds {}, which makes more than 2^63 bytes", name, units);
  return reinterpret_cast<std::byte*>(number_in(base) + static_cast<std::uintptr_t>(bytes));
}

MPI_Count count_at(const numbers& counts, int index, const char* name) {
  const MPI_Count count = counts.at(index, name);
  if (count < 0) fail(MPI_ERR_COUNT, "{}[{}] is {}, but must not be negative", name, index, count);
  return count;
}

} // namespace

rooted call::root_of(int root) const {
  if (is_inter() && root == MPI_ROOT) return {algorithm::root_is_here, true, false};
  if (is_inter() && root == MPI_PROC_NULL) return {algorithm::root_is_beside, false, false};
  if (!comm.core_comm.members.contains(root)) fail_rank(comm, MPI_ERR_ROOT, "root", root);
  return {root, !is_inter() && root == rank(), true};
}

parts call::equal_parts(const void* base, MPI_Count count, MPI_Datatype type,
                        const data_names& names, std::optional<int> size) {
  const typed_data first = checked(base, count, type, names);
  const parts all{first.view, count * first.type->layout->extent()};
  if (neighbours_ == nullptr) {
    const auto each = static_cast<std::size_t>(size.value_or(comm.size()));
    show({first.view.base, first.view.size * each, first.view.shape}, *first.type, names);
  } else {
    for (int index = 0; index < size.value_or(0); ++index)
      show_part(index, all[index], *first.type, names);
  }
  return all;
}

void call::show_part(int index, const buffer& data, const datatype& type, const data_names& names) {
  if (neighbours_ == nullptr ||
      (names.is_written ? neighbours_->sources
                        : neighbours_->destinations)[static_cast<std::size_t>(index)] >= 0)
    show(data, type, names);
}

parts call::listed_parts(int size, const void* base, numbers counts,
                         std::optional<numbers> displacements, MPI_Datatype type,
                         const list_names& names) {
  const std::span<buffer> list = plan.scratch().array<buffer>(size);
  MPI_Count end = 0;
  for (int index = 0; buffer& each : list) {
    const MPI_Count count = count_at(counts, index, names.data.count);
    const typed_data part = checked(base, count, type, names.data);
    const MPI_Count start = displacements ? displacements->at(index, names.displacements)
                                          : std::exchange(end, end + count);
    each = part.view;
    each.base = displaced(base, start, part.type->layout->extent(), names.displacements);
    show_part(index, each, *part.type, names.data);
    ++index;
  }
  return parts::of(list);
}

parts call::typed_parts(int size, const void* base, numbers counts, numbers displacements,
                        const MPI_Datatype* types, const list_names& names) {
  const std::span<buffer> list = plan.scratch().array<buffer>(size);
  for (int index = 0; buffer& each : list) {
    if (const MPI_Count count = count_at(counts, index, names.data.count); count != 0) {
      const MPI_Count offset =
          base != MPI_IN_PLACE ? displacements.at(index, names.displacements) : 0;
      // The entry point holds no handle from an array, so even a blocking call keeps the layouts.
      MPI_Datatype type = (&required(types, names.data.type))[index];
      const argument_holds held(type);
      const typed_data part =
          data_of(displaced(base, offset, 1, names.displacements), count, type, names.data);
      if (!part.view.contiguous()) keep(part.type->layout);
      each = part.view;
      show_part(index, each, *part.type, names.data);
    }
    ++index;
  }
  return parts::of(list);
}

void call::reduce_with(MPI_Op op, MPI_Datatype type) {
  bound_operator& bound = op_.emplace(op, type);
  if (lasts_) bound.outlast_call();
  plan.reduce_with(bound.reduction());
}

/// The checks also have the signature say what the data consists of, if that is one thing.
void call::show_to_observer(const buffer& data, const datatype& type, const data_names& names) {
  current_observer->note(data, buffer_observer::use{names.is_written});
  if (!calls_are_checked || data.size == 0) return;
  numbers_ = numbers_.value_or(type.numbers) == type.numbers
                 ? type.numbers
                 : actors::collective_signature::scalar::any;
  plan.set_numbers(*numbers_);
}

void call::keep(const std::shared_ptr<const memory::layout>& shape) {
  if (shapes_.empty() || shapes_.back() != shape) shapes_.push_back(shape);
}

} // namespace herald::mpi::collectives
