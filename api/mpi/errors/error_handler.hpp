#pragma once

#include <cstdint>
#include <memory>

#include "api/mpi/common/failure.hpp"

namespace herald::mpi {

enum class object_kind : std::uint8_t { communicator, file, session, window };

/// A user's error handler. Its handle stays valid while any object or variable refers to it.
struct user_handler {
  object_kind kind;
  void (*call)(void* object, int* code, void* context);
  void* context;
};

/// Checks that the handler has a context, which is the program's own function, the argument `name`.
void add_handler(const user_handler& handler, const char* name, MPI_Errhandler* errhandler);

/// What an object does about errors.
struct error_policy {
  MPI_Errhandler handle = MPI_ERRORS_ARE_FATAL;
  std::shared_ptr<user_handler> user;
  bool chosen = false; ///< The program has set it, here or on the object's ancestor.
};

/// An object that has an error handler. Any thread may call it.
class error_owner {
public:
  error_owner(object_kind kind, error_policy policy) : kind_(kind), policy_(std::move(policy)) {}
  error_owner(const error_owner&) = delete;
  error_owner& operator=(const error_owner&) = delete;

  error_policy policy() const;
  void set_handler(MPI_Errhandler errhandler);

  /// Returns a handle, which the program frees.
  MPI_Errhandler get_handler() const;

  /// Calls the handler, as the program asks.
  void raise(int errorcode) const;

  /// The object's own handle, which a user's handler is given.
  virtual void* own_handle() const = 0;

protected:
  ~error_owner() = default;

private:
  object_kind kind_;
  error_policy policy_;
};

/// Checks a handler that is given for an object yet to be made.
error_policy policy_for(object_kind kind, MPI_Errhandler errhandler);

/// The exception in flight, with its error class.
failure current_failure();

/// Runs `body`, and sends its errors to the handler of `owner`. It is for calls whose arguments do
/// not name that object.
template <class Owner, class Body>
void under_handler_of(const std::shared_ptr<Owner>& owner, const Body& body) {
  try {
    body();
  } catch (...) {
    failure cause = current_failure();
    if (!cause.concerns) cause.concerns = owner;
    throw cause;
  }
}

} // namespace herald::mpi
