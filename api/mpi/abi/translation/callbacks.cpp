// The program's callbacks, which libherald reaches through adapters.

#include <limits>

#include "api/mpi/abi/translation/callback_support.hpp"
#include "api/mpi/abi/translation/special_cases.hpp"

namespace herald::abi::translation {
namespace {

using mpi::object_kind;

template <class Count>
int adapt_op(const char* call, void (*user_fn)(void*, void*, Count*, Datatype*), int commute,
             MPI_Op* op) {
  const auto adapter = [](void* in, void* inout, MPI_Count count, MPI_Datatype type, void* user) {
    auto length = static_cast<Count>(count);
    auto handle = from_standard<Datatype>(type);
    reinterpret_cast<decltype(user_fn)>(user)(in, inout, &length, &handle);
  };
  return create_op(call, adapter, reinterpret_cast<void*>(user_fn),
                   std::numeric_limits<Count>::max(), commute, op);
}

template <class Handle>
int adapt_handler(const char* call, object_kind kind, void (*user_fn)(Handle*, Error*, ...),
                  MPI_Errhandler* errhandler) {
  const auto adapter = [](void* object, int* code, void* user) {
    auto handle = from_standard<Handle>(static_cast<standard<Handle>>(object));
    auto told = from_standard<Error>(*code);
    // Some handlers look for a message after the two, in a list that ends with a null.
    reinterpret_cast<decltype(user_fn)>(user)(&handle, &told, nullptr, nullptr);
    *code = to_standard(told);
  };
  return create_handler(call, kind, adapter, reinterpret_cast<void*>(user_fn), errhandler);
}

template <class Handle>
struct key_callbacks {
  static int on_copy(standard<Handle> owner, int keyval, void* self, void* value, void* copied,
                     int* flag) {
    const auto& user = *static_cast<key_callbacks*>(self);
    return to_standard(user.copy(from_standard<Handle>(owner), from_standard<Keyval>(keyval),
                                 user.state, value, copied, flag));
  }

  static int on_delete(standard<Handle> owner, int keyval, void* value, void* self) {
    const auto& user = *static_cast<key_callbacks*>(self);
    return to_standard(
        user.drop(from_standard<Handle>(owner), from_standard<Keyval>(keyval), value, user.state));
  }

  int create(const char* call, int* keyval) const {
    return create_key(call, copy != nullptr ? on_copy : nullptr,
                      drop != nullptr ? on_delete : nullptr, keyval,
                      std::make_shared<key_callbacks>(*this), mpi::language::c);
  }

  copy_function<Handle>* copy;
  delete_function<Handle>* drop;
  void* state;
};

struct request_callbacks {
  static int on_query(void* self, MPI_Status* status) {
    const auto& user = *static_cast<request_callbacks*>(self);
    if (user.query == nullptr) return MPI_SUCCESS;
    return let_fill(*status, [&](Status* seen) { return user.query(user.state, seen); });
  }

  static int on_cancel(void* self, int complete) {
    const auto& user = *static_cast<request_callbacks*>(self);
    return user.cancel != nullptr ? to_standard(user.cancel(user.state, complete)) : MPI_SUCCESS;
  }

  static int on_free(void* self) {
    const std::unique_ptr<request_callbacks> user(static_cast<request_callbacks*>(self));
    return user->release != nullptr ? to_standard(user->release(user->state)) : MPI_SUCCESS;
  }

  Grequest_query_function* query;
  Grequest_free_function* release;
  Grequest_cancel_function* cancel;
  void* state;
};

/// These last as long as the process, as a representation does.
template <class Count>
struct datarep_callbacks {
  template <conversion_function<Count>* datarep_callbacks::* convert>
  static int on_convert(void* userbuf, MPI_Datatype type, Count count, void* filebuf,
                        MPI_Offset position, void* self) {
    const auto& user = *static_cast<datarep_callbacks*>(self);
    return to_standard((user.*convert)(userbuf, from_standard<Datatype>(type), count, filebuf,
                                       position, user.state));
  }

  static int on_extent(MPI_Datatype type, MPI_Aint* bytes, void* self) {
    const auto& user = *static_cast<datarep_callbacks*>(self);
    return to_standard(user.extent(from_standard<Datatype>(type), bytes, user.state));
  }

  template <class Entry>
  int enrol(Entry entry, const char* datarep) const {
    return hand_over(*this, [&](void* self) {
      return entry(datarep, read != nullptr ? on_convert<&datarep_callbacks::read> : nullptr,
                   write != nullptr ? on_convert<&datarep_callbacks::write> : nullptr,
                   extent != nullptr ? on_extent : nullptr, self);
    });
  }

  conversion_function<Count>* read;
  conversion_function<Count>* write;
  Datarep_extent_function* extent;
  void* state;
};

struct completion_callback {
  static void on_complete(MPI_Status* status, void* self) {
    const std::unique_ptr<completion_callback> user(static_cast<completion_callback*>(self));
    auto seen = from_standard<Status>(*status);
    user->call(&seen, user->data);
  }

  MPIX_Completion_function* call;
  void* data;
};

} // namespace

int Op_create(User_function* user_fn, int commute, MPI_Op* op) {
  return adapt_op("MPI_Op_create", user_fn, commute, op);
}
int Op_create_c(User_function_c* user_fn, int commute, MPI_Op* op) {
  return adapt_op("MPI_Op_create_c", user_fn, commute, op);
}

int Comm_create_errhandler(Comm_errhandler_function* user_fn, MPI_Errhandler* errhandler) {
  return adapt_handler("MPI_Comm_create_errhandler", object_kind::communicator, user_fn,
                       errhandler);
}
int File_create_errhandler(File_errhandler_function* user_fn, MPI_Errhandler* errhandler) {
  return adapt_handler("MPI_File_create_errhandler", object_kind::file, user_fn, errhandler);
}
int Session_create_errhandler(Session_errhandler_function* user_fn, MPI_Errhandler* errhandler) {
  return adapt_handler("MPI_Session_create_errhandler", object_kind::session, user_fn, errhandler);
}
int Win_create_errhandler(Win_errhandler_function* user_fn, MPI_Errhandler* errhandler) {
  return adapt_handler("MPI_Win_create_errhandler", object_kind::window, user_fn, errhandler);
}

int Keyval_create(Copy_function* copy, Delete_function* drop, int* keyval, void* state) {
  return key_callbacks<Comm>{copy, drop, state}.create("MPI_Keyval_create", keyval);
}
int Comm_create_keyval(Copy_function* copy, Delete_function* drop, int* keyval, void* state) {
  return key_callbacks<Comm>{copy, drop, state}.create("MPI_Comm_create_keyval", keyval);
}
int Type_create_keyval(Type_copy_attr_function* copy, Type_delete_attr_function* drop, int* keyval,
                       void* state) {
  return key_callbacks<Datatype>{copy, drop, state}.create("MPI_Type_create_keyval", keyval);
}
int Win_create_keyval(Win_copy_attr_function* copy, Win_delete_attr_function* drop, int* keyval,
                      void* state) {
  return key_callbacks<Win>{copy, drop, state}.create("MPI_Win_create_keyval", keyval);
}

int Grequest_start(Grequest_query_function* query, Grequest_free_function* release,
                   Grequest_cancel_function* cancel, void* state, MPI_Request* request) {
  return hand_over(request_callbacks{query, release, cancel, state}, [&](void* self) {
    return abi::Grequest_start(request_callbacks::on_query, request_callbacks::on_free,
                               request_callbacks::on_cancel, self, request);
  });
}

int Register_datarep(const char* datarep, Datarep_conversion_function* read,
                     Datarep_conversion_function* write, Datarep_extent_function* extent,
                     void* state) {
  return datarep_callbacks<int>{read, write, extent, state}.enrol(abi::Register_datarep, datarep);
}
int Register_datarep_c(const char* datarep, Datarep_conversion_function_c* read,
                       Datarep_conversion_function_c* write, Datarep_extent_function* extent,
                       void* state) {
  return datarep_callbacks<MPI_Count>{read, write, extent, state}.enrol(abi::Register_datarep_c,
                                                                        datarep);
}

int Request_on_complete(MPI_Request* request, MPIX_Completion_function* callback, void* data) {
  return hand_over(completion_callback{callback, data}, [&](void* self) {
    return abi::Request_on_complete(
        request, callback != nullptr ? completion_callback::on_complete : nullptr, self);
  });
}

} // namespace herald::abi::translation
