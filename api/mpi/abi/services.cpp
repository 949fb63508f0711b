#include "api/mpi/abi/services.hpp"

#include "api/mpi/collectives/operator.hpp"
#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/dynamic/dynamic.hpp"
#include "api/mpi/errors/boundary.hpp"
#include "api/mpi/observers/observed_call.hpp"
#include "api/mpi/requests/request.hpp"
#include "api/mpi/topologies/topology.hpp"
#include "api/mpi/windows/window.hpp"

namespace herald::abi {
namespace {

/// For a service that does the work of one of the program's calls.
template <class Subject, class Body>
int serve(const char* call, Subject subject, const Body& body, const MPI_Op* made = nullptr) {
  if (!mpi::calls_are_observed) return mpi::named_boundary(call, subject, body);
  mpi::observers::observed_call it(call, __builtin_return_address(0));
  it.makes(mpi::observers::handle_kind::Op, made);
  it.begin();
  mpi::observer_is_calling = false;
  return it.end(mpi::named_boundary(call, subject, body));
}

template <class Handle, class Key = mpi::attribute_key<Handle>>
int create_key_for(const char* call, typename Key::copier* copy, typename Key::deleter* drop,
                   int* keyval, std::shared_ptr<void>& state, mpi::language of_callbacks) {
  return serve(call, MPI_COMM_NULL, [&] {
    int& result = mpi::required(keyval, "keyval");
    result = mpi::attribute_set<Handle>::create_key(copy, drop, state.get(), state, of_callbacks);
  });
}

auto& attributes_of(MPI_Comm owner) {
  return mpi::comm_of(owner)->attributes;
}
auto& attributes_of(MPI_Datatype owner) {
  return mpi::type_of(owner).attributes;
}
auto& attributes_of(MPI_Win owner) {
  return mpi::windows::window_of(owner).attributes;
}

/// `subject` is the object whose handler hears of errors.
template <class Subject, class Handle>
int set_integer_of(const char* call, Subject subject, Handle owner, int keyval, MPI_Aint value) {
  const mpi::argument_holds held(owner);
  return serve(call, subject, [&] {
    attributes_of(owner).set(owner, keyval, reinterpret_cast<void*>(value), mpi::language::fortran);
  });
}

template <class Subject, class Handle>
int get_integer_of(const char* call, Subject subject, Handle owner, int keyval, MPI_Aint& value,
                   int& flag) {
  const mpi::argument_holds held(owner);
  return serve(call, subject, [&] {
    const std::optional<void*> found = attributes_of(owner).get(keyval, mpi::language::fortran);
    flag = found.has_value();
    if (found) value = reinterpret_cast<MPI_Aint>(*found);
  });
}

} // namespace

int refuse(const char* call, int error_class, const char* message) {
  return mpi::boundary(call, MPI_COMM_NULL, [&] { mpi::fail(error_class, "{}", message); });
}

int create_op(const char* call, void (*adapter)(void*, void*, MPI_Count, MPI_Datatype, void*),
              void* user_fn, MPI_Count max_count, int commute, MPI_Op* op) {
  return serve(
      call, MPI_COMM_NULL,
      [&] { mpi::add_operator({adapter, user_fn, max_count, commute != 0}, op); }, op);
}

int create_handler(const char* call, mpi::object_kind kind, void (*adapter)(void*, int*, void*),
                   void* user_fn, MPI_Errhandler* errhandler) {
  return serve(call, MPI_COMM_NULL,
               [&] { mpi::add_handler({kind, adapter, user_fn}, "errhandler_fn", errhandler); });
}

int create_key(const char* call, MPI_Comm_copy_attr_function* copy,
               MPI_Comm_delete_attr_function* drop, int* keyval, std::shared_ptr<void> state,
               mpi::language of_callbacks) {
  return create_key_for<MPI_Comm>(call, copy, drop, keyval, state, of_callbacks);
}

int create_key(const char* call, MPI_Type_copy_attr_function* copy,
               MPI_Type_delete_attr_function* drop, int* keyval, std::shared_ptr<void> state,
               mpi::language of_callbacks) {
  return create_key_for<MPI_Datatype>(call, copy, drop, keyval, state, of_callbacks);
}

int create_key(const char* call, MPI_Win_copy_attr_function* copy,
               MPI_Win_delete_attr_function* drop, int* keyval, std::shared_ptr<void> state,
               mpi::language of_callbacks) {
  return create_key_for<MPI_Win>(call, copy, drop, keyval, state, of_callbacks);
}

int set_integer(const char* call, MPI_Comm owner, int keyval, MPI_Aint value) {
  return set_integer_of(call, owner, owner, keyval, value);
}
int set_integer(const char* call, MPI_Datatype owner, int keyval, MPI_Aint value) {
  return set_integer_of(call, MPI_COMM_NULL, owner, keyval, value);
}
int set_integer(const char* call, MPI_Win owner, int keyval, MPI_Aint value) {
  return set_integer_of(call, owner, owner, keyval, value);
}

int get_integer(const char* call, MPI_Comm owner, int keyval, MPI_Aint& value, int& flag) {
  return get_integer_of(call, owner, owner, keyval, value, flag);
}
int get_integer(const char* call, MPI_Datatype owner, int keyval, MPI_Aint& value, int& flag) {
  return get_integer_of(call, MPI_COMM_NULL, owner, keyval, value, flag);
}
int get_integer(const char* call, MPI_Win owner, int keyval, MPI_Aint& value, int& flag) {
  return get_integer_of(call, owner, owner, keyval, value, flag);
}

MPI_Datatype describe_section(const mpi::array_section& section, MPI_Count count,
                              MPI_Datatype type) try {
  const mpi::argument_holds held(type);
  return mpi::type_for_section(section, count, type);
} catch (const mpi::failure& cause) {
  if (cause.code == MPI_ERR_NO_MEM) throw std::bad_alloc();
  return MPI_DATATYPE_NULL;
}

void free_section_type(MPI_Datatype made) {
  mpi::boundary("MPI_Type_free", MPI_COMM_NULL, [&] { mpi::Type_free(&made); });
}

std::shared_ptr<mpi::section_copy> stage_section(const mpi::array_section& section,
                                                 bool is_written) {
  return std::make_shared<mpi::section_copy>(section, is_written);
}

void attach_section(MPI_Request request, std::shared_ptr<mpi::section_copy> copy) {
  mpi::request_of(request).more().staged.push_back(std::move(copy));
}

comm_outline outline_of(MPI_Comm comm) {
  const mpi::comm_ref* found = mpi::find_communicator(comm);
  if (found == nullptr) return {};
  comm_outline outline{(*found)->core_comm.rank, (*found)->size()};
  if (const mpi::topology* shape = (*found)->shape.get()) {
    outline.sources = static_cast<int>(shape->sources.size());
    outline.destinations = static_cast<int>(shape->destinations.size());
  }
  return outline;
}

std::size_t spawn_codes_written() {
  return mpi::latest_spawn_codes;
}

} // namespace herald::abi
