// Reduction operators.

#include "api/mpi/collectives/operator.hpp"

#include <limits>

namespace herald::mpi {
namespace {

constinit handle_table<MPI_Op, bound_operator::user_function> operators;

bool is_predefined(MPI_Op op) {
  const auto all = {MPI_SUM,  MPI_MIN, MPI_MAX,  MPI_PROD,   MPI_BAND,   MPI_BOR,     MPI_BXOR,
                    MPI_LAND, MPI_LOR, MPI_LXOR, MPI_MINLOC, MPI_MAXLOC, MPI_REPLACE, MPI_NO_OP};
  return std::ranges::find(all, op) != all.end();
}

using reducer = actors::collective_signature::reducer;

/// By the low bits of a predefined handle, in which the ABI gives each family a row of eight.
constexpr std::array<std::array<reducer, 8>, 4> reducers{
    {{reducer::none, reducer::sum, reducer::minimum, reducer::maximum, reducer::product},
     {reducer::bitwise_and, reducer::bitwise_or, reducer::bitwise_xor},
     {reducer::logical_and, reducer::logical_or, reducer::logical_xor},
     {reducer::minimum_location, reducer::maximum_location}}};

const bound_operator::user_function& user_function_of(MPI_Op op) {
  const bound_operator::user_function* found = operators.find(op);
  if (found == nullptr) fail_handle(MPI_ERR_OP, "op", op == MPI_OP_NULL, "MPI_OP_NULL");
  return *found;
}

template <class Count>
void create(void (*user_fn)(void*, void*, Count*, MPI_Datatype*), int commute, MPI_Op* op) {
  const auto call = [](void* in, void* inout, MPI_Count count, MPI_Datatype type, void* function) {
    auto length = static_cast<Count>(count);
    reinterpret_cast<decltype(user_fn)>(function)(in, inout, &length, &type);
  };
  add_operator(
      {call, reinterpret_cast<void*>(user_fn), std::numeric_limits<Count>::max(), commute != 0},
      op);
}

} // namespace

bound_operator::bound_operator(MPI_Op op, MPI_Datatype handle) : handle_(handle) {
  const datatype& type = type_of(handle);
  reduction_.element = type.layout.get();
  if (type.kernels != nullptr) reduction_.apply = type.kernels(op);
  if (reduction_.apply != nullptr) {
    reduction_.name = reducers[number_in(op) / 8 % 4][number_in(op) % 8];
    // The bitwise operators give the same for any type.
    if (reduction_.name <= reducer::product) reduction_.numbers = type.numbers;
    return;
  }
  if (is_predefined(op)) {
    fail(MPI_ERR_OP, "op is not defined on {}",
         find_predefined(handle) != nullptr ? type.name : "derived datatypes");
  }
  user_ = user_function_of(op);
  reduction_ = {call_user,
                this,
                type.layout.get(),
                user_.commutative,
                true,
                may_call_user,
                user_.commutative ? reducer::users : reducer::users_in_order};
}

void bound_operator::outlast_call() {
  if (!reduction_.users_code) return; // The others work on predefined types only.
  type_ = hold_type(handle_);
  starter_ = std::this_thread::get_id();
}

/// Other threads wait in the core too, for the C++ interface or for the library itself. Below
/// MPI_THREAD_MULTIPLE, they must not run the program's MPI callbacks.
bool bound_operator::may_call_user(const void* self) {
  return (*current_call != '\0' && !on_library_thread) ||
         static_cast<const bound_operator*>(self)->starter_ == std::this_thread::get_id();
}

void bound_operator::call_user(const void* left, void* right, std::size_t count, const void* self) {
  const auto& bound = *static_cast<const bound_operator*>(self);
  const auto total = static_cast<MPI_Count>(count);
  for (MPI_Count done = 0, part = 0; done < total; done += part) {
    part = std::min(total - done, bound.user_.max_count);
    const std::ptrdiff_t offset = done * bound.reduction_.element->extent();
    bound.user_.call(static_cast<std::byte*>(const_cast<void*>(left)) + offset,
                     static_cast<std::byte*>(right) + offset, part, bound.handle_,
                     bound.user_.context);
  }
}

void add_operator(const bound_operator::user_function& function, MPI_Op* op) {
  MPI_Op& result = required(op, "op");
  required(static_cast<char*>(function.context), "user_fn");
  result = operators.add(function).handle;
}

void close_operators() {
  operators.clear();
}

void Op_create(MPI_User_function* user_fn, int commute, MPI_Op* op) {
  create(user_fn, commute, op);
}
void Op_create(MPI_User_function_c* user_fn, int commute, MPI_Op* op) {
  create(user_fn, commute, op);
}

void Op_free(MPI_Op* op) {
  MPI_Op& handle = required(op, "op");
  if (is_predefined(handle)) fail(MPI_ERR_OP, "op is predefined, and cannot be freed");
  user_function_of(handle);
  operators.remove(std::exchange(handle, MPI_OP_NULL));
}

void Op_commutative(MPI_Op op, int* commute) {
  required(commute, "commute") =
      is_predefined(op) ? op != MPI_REPLACE && op != MPI_NO_OP : user_function_of(op).commutative;
}

} // namespace herald::mpi
