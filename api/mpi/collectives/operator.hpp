#pragma once

#include <thread>

#include "actors/protocols/collective/reduction.hpp"
#include "api/mpi/datatypes/datatype.hpp"

namespace herald::mpi {

/// A checked operator and datatype. It has its own copy of the operator.
class bound_operator {
public:
  bound_operator(MPI_Op op, MPI_Datatype handle);
  bound_operator(const bound_operator&) = delete;
  bound_operator& operator=(const bound_operator&) = delete;
  ~bound_operator() = default;

  const actors::reduction& reduction() const { return reduction_; }

  /// Prepares it for a collective that goes on after this call, and keeps the datatype.
  void outlast_call();

  /// A user's function, in the one form that covers both of MPI's.
  struct user_function {
    void (*call)(void* in, void* inout, MPI_Count count, MPI_Datatype type, void* context);
    void* context;
    MPI_Count max_count;
    bool commutative;
  };

private:
  static void call_user(const void* left, void* right, std::size_t count, const void* self);
  static bool may_call_user(const void* self);

  actors::reduction reduction_;
  MPI_Datatype handle_;
  user_function user_{};
  std::shared_ptr<const datatype> type_;
  std::thread::id starter_;
};

/// Checks that the function has a context, which is the program's own `user_fn`.
void add_operator(const bound_operator::user_function& function, MPI_Op* op);

void close_operators();

} // namespace herald::mpi
