#include "api/mpi/windows/arithmetic.hpp"

namespace herald::mpi::windows {
namespace {

using actors::arithmetic;

// A type with no name has another handle in each process. So a type is known by its index among the
// named ones, and a pair with no name by this mark and the indexes of its two halves.
constexpr std::uint32_t unnamed_pair_mark = 1 << 16;

MPI_Datatype named_type_at(std::uint32_t index) {
  return reinterpret_cast<MPI_Datatype>(number_in(MPI_DATATYPE_NULL) + (index & 0xff));
}

[[gnu::noinline]] std::uint32_t number_for_unnamed(const type_definition& type);

std::uint32_t number_for(const type_definition& type) {
  if (find_predefined(type.handle) == nullptr) [[unlikely]]
    return number_for_unnamed(type);
  return static_cast<std::uint32_t>(number_in(type.handle) - number_in(MPI_DATATYPE_NULL));
}

/// One that is no pair is a Fortran kind, and so the twin of a named type.
std::uint32_t number_for_unnamed(const type_definition& type) {
  if (!type.is_basic())
    return unnamed_pair_mark | number_for(*type.parts[0].type) << 8 |
           number_for(*type.parts[1].type);
  const auto* twin = std::ranges::find_if(predefined_types, [&](const datatype* each) {
    return each != nullptr && each->kernels == type.kernels && each->size == type.layout.size();
  });
  return static_cast<std::uint32_t>(twin - predefined_types.begin());
}

arithmetic::instruction instruction_for(const type_definition& element, MPI_Op op) {
  using enum arithmetic::instruction;
  const std::size_t bytes = element.layout.size();
  if (!element.is_basic() || element.format.is >= scalar_format::kind::ieee ||
      bytes > sizeof(std::uint64_t) || !std::has_single_bit(bytes))
    return none;
  if (op == MPI_SUM) return add;
  if (op == MPI_REPLACE || op == MPI_NO_OP) return exchange;
  return op == MPI_BAND ? bit_and : op == MPI_BOR ? bit_or : op == MPI_BXOR ? bit_xor : loop;
}

/// Its effect is to combine with no kernel if the two do not go together.
arithmetic describe_update(const type_definition& element, std::uint32_t number, MPI_Op op) {
  arithmetic how{.called = {number, static_cast<std::uint32_t>(number_in(op))},
                 .element = &element.layout,
                 .atomic = instruction_for(element, op)};
  if (op == MPI_REPLACE) {
    how.does = arithmetic::effect::replace;
  } else if (op != MPI_NO_OP) {
    how.does = arithmetic::effect::combine;
    how.combine = element.kernels != nullptr ? element.kernels(op) : nullptr;
  }
  return how;
}

bool is_possible(const arithmetic& how) {
  return how.does != arithmetic::effect::combine || how.combine != nullptr;
}

} // namespace

arithmetic arithmetic_for(const type_definition& element, MPI_Op op) {
  const arithmetic how = describe_update(element, number_for(element), op);
  if (!is_possible(how)) [[unlikely]] {
    fail(MPI_ERR_OP, "op is no predefined operator that applies to {}",
         find_predefined(element.handle) != nullptr ? type_of(element.handle).name : "this type");
  }
  return how;
}

std::optional<arithmetic> find_arithmetic(arithmetic::name called) try {
  MPI_Datatype type = named_type_at(called.type);
  if ((called.type & unnamed_pair_mark) != 0)
    Type_get_value_index(named_type_at(called.type >> 8), type, &type);
  const arithmetic how = describe_update(*type_of(type).definition, called.type,
                                         reinterpret_cast<MPI_Op>(std::uintptr_t{called.op}));
  return is_possible(how) ? std::optional(how) : std::nullopt;
} catch (const failure&) {
  return std::nullopt;
}

} // namespace herald::mpi::windows
