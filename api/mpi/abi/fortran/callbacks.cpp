// The program's procedures, which libherald reaches through adapters. The three bindings pass their
// arguments alike.

#include <dlfcn.h>

#include <limits>

#include "api/mpi/abi/fortran/special_cases.hpp"
#include "api/mpi/abi/translation/callback_support.hpp"

namespace herald::abi::fortran {
namespace {

using mpi::object_kind;

template <class... Arguments>
void invoke(procedure user_fn, Arguments*... arguments) {
  reinterpret_cast<void (*)(Arguments*...)>(user_fn)(arguments...);
}

/// Passes `ierror` last, and returns it in the standard's form.
template <class... Arguments>
int invoke_for_code(procedure user_fn, Arguments*... arguments) {
  Error code = success;
  invoke(user_fn, arguments..., &code);
  return to_standard(code);
}

template <class Handle>
int as_integer(standard<Handle> value) {
  return to_fortran(from_standard<Handle>(value));
}

template <class Count>
Error adapt_op(const char* call, procedure user_fn, int commute, Op* op) {
  const auto adapter = [](void* in, void* inout, MPI_Count count, MPI_Datatype type, void* user) {
    auto length = static_cast<Count>(count);
    int handle = as_integer<Datatype>(type);
    invoke(reinterpret_cast<procedure>(user), in, inout, &length, &handle);
  };
  return from_standard<Error>(create_op(call, adapter, reinterpret_cast<void*>(user_fn),
                                        std::numeric_limits<Count>::max(), commute, out(op)));
}

template <class Handle>
Error adapt_handler(const char* call, object_kind kind, procedure user_fn, Errhandler* errhandler) {
  const auto adapter = [](void* object, int* code, void* user) {
    int handle = as_integer<Handle>(static_cast<standard<Handle>>(object));
    auto told = from_standard<Error>(*code);
    invoke(reinterpret_cast<procedure>(user), &handle, &told);
    *code = to_standard(told);
  };
  return from_standard<Error>(
      create_handler(call, kind, adapter, reinterpret_cast<void*>(user_fn), out(errhandler)));
}

struct request_procedures {
  static int on_query(void* self, MPI_Status* status) {
    const auto& user = *static_cast<request_procedures*>(self);
    return let_fill(*status, [&](Status* seen) {
      return from_standard<Error>(invoke_for_code(user.query, user.state, seen));
    });
  }

  static int on_cancel(void* self, int complete) {
    const auto& user = *static_cast<request_procedures*>(self);
    return invoke_for_code(user.cancel, user.state, &complete);
  }

  static int on_free(void* self) {
    const std::unique_ptr<request_procedures> user(static_cast<request_procedures*>(self));
    return invoke_for_code(user->release, user->state);
  }

  procedure query;
  procedure release;
  procedure cancel;
  MPI_Aint* state; ///< The program's own variable, as in other libraries. Procedures do change it.
};

/// A program that is not position-independent has an address of its own for each of the names.
bool is_conversion(procedure given) {
  for (const char* name : {"mpi_conversion_fn_null_", "mpi_conversion_fn_null_c_",
                           "__mpi_f08_callbacks_MOD_mpi_conversion_fn_null",
                           "__mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c"}) {
    if (::dlsym(RTLD_DEFAULT, name) == reinterpret_cast<void*>(given)) return false;
  }
  return given != no_conversion;
}

/// These last as long as the process, as a representation does.
template <class Count>
struct datarep_procedures {
  template <procedure datarep_procedures::* convert>
  static int on_convert(void* userbuf, MPI_Datatype type, Count count, void* filebuf,
                        MPI_Offset position, void* self) {
    auto& user = *static_cast<datarep_procedures*>(self);
    int handle = as_integer<Datatype>(type);
    return invoke_for_code(user.*convert, userbuf, &handle, &count, filebuf, &position,
                           &user.state);
  }

  static int on_extent(MPI_Datatype type, MPI_Aint* bytes, void* self) {
    auto& user = *static_cast<datarep_procedures*>(self);
    int handle = as_integer<Datatype>(type);
    return invoke_for_code(user.extent, &handle, bytes, &user.state);
  }

  template <class Entry>
  Error enrol(Entry entry, const char* datarep) const {
    return from_standard<Error>(hand_over(*this, [&](void* self) {
      return entry(datarep, is_conversion(read) ? on_convert<&datarep_procedures::read> : nullptr,
                   is_conversion(write) ? on_convert<&datarep_procedures::write> : nullptr,
                   on_extent, self);
    }));
  }

  procedure read;
  procedure write;
  procedure extent;
  MPI_Aint state;
};

struct completion_procedure {
  static void on_complete(MPI_Status* status, void* self) {
    const std::unique_ptr<completion_procedure> user(static_cast<completion_procedure*>(self));
    auto seen = from_standard<Status>(*status);
    invoke(user->call, &seen, &user->data);
  }

  procedure call;
  MPI_Aint data;
};

} // namespace

Error Op_create(procedure user_fn, int commute, Op* op) {
  return adapt_op<int>("MPI_Op_create", user_fn, commute, op);
}
Error Op_create_c(procedure user_fn, int commute, Op* op) {
  return adapt_op<MPI_Count>("MPI_Op_create_c", user_fn, commute, op);
}

Error Comm_create_errhandler(procedure user_fn, Errhandler* errhandler) {
  return adapt_handler<Comm>("MPI_Comm_create_errhandler", object_kind::communicator, user_fn,
                             errhandler);
}
Error File_create_errhandler(procedure user_fn, Errhandler* errhandler) {
  return adapt_handler<File>("MPI_File_create_errhandler", object_kind::file, user_fn, errhandler);
}
Error Session_create_errhandler(procedure user_fn, Errhandler* errhandler) {
  return adapt_handler<Session>("MPI_Session_create_errhandler", object_kind::session, user_fn,
                                errhandler);
}
Error Win_create_errhandler(procedure user_fn, Errhandler* errhandler) {
  return adapt_handler<Win>("MPI_Win_create_errhandler", object_kind::window, user_fn, errhandler);
}

Error Grequest_start(procedure query, procedure release, procedure cancel, MPI_Aint* state,
                     Request* request) {
  return from_standard<Error>(
      hand_over(request_procedures{query, release, cancel, state}, [&](void* self) {
        return abi::Grequest_start(request_procedures::on_query, request_procedures::on_free,
                                   request_procedures::on_cancel, self, out(request));
      }));
}

Error Register_datarep(const char* datarep, procedure read, procedure write, procedure extent,
                       const MPI_Aint* state) {
  return datarep_procedures<int>{read, write, extent, *state}.enrol(abi::Register_datarep, datarep);
}
Error Register_datarep_c(const char* datarep, procedure read, procedure write, procedure extent,
                         const MPI_Aint* state) {
  return datarep_procedures<MPI_Count>{read, write, extent, *state}.enrol(abi::Register_datarep_c,
                                                                          datarep);
}

Error Request_on_complete(Request* request, procedure callback, const MPI_Aint* data) {
  return from_standard<Error>(hand_over(completion_procedure{callback, *data}, [&](void* self) {
    return abi::Request_on_complete(inout(request), completion_procedure::on_complete, self);
  }));
}

} // namespace herald::abi::fortran
