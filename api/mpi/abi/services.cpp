#include "api/mpi/abi/services.hpp"

#include "api/mpi/collectives/operator.hpp"
#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/dynamic/dynamic.hpp"
#include "api/mpi/errors/boundary.hpp"
#include "api/mpi/topologies/topology.hpp"

namespace herald::abi {
namespace {

template <class Handle, class Key = mpi::attribute_key<Handle>>
int create_key_for(const char* call, typename Key::copier* copy, typename Key::deleter* drop,
                   int* keyval, std::shared_ptr<void>& state) {
  return mpi::named_boundary(call, MPI_COMM_NULL, [&] {
    int& result = mpi::required(keyval, "keyval");
    result = mpi::attribute_set<Handle>::create_key(copy, drop, state.get(), state);
  });
}

} // namespace

int refuse(const char* call, int error_class, const char* message) {
  return mpi::boundary(call, MPI_COMM_NULL, [&] { mpi::fail(error_class, "{}", message); });
}

int create_op(const char* call, void (*adapter)(void*, void*, MPI_Count, MPI_Datatype, void*),
              void* user_fn, MPI_Count max_count, int commute, MPI_Op* op) {
  return mpi::named_boundary(call, MPI_COMM_NULL, [&] {
    mpi::add_operator({adapter, user_fn, max_count, commute != 0}, op);
  });
}

int create_handler(const char* call, mpi::object_kind kind, void (*adapter)(void*, int*, void*),
                   void* user_fn, MPI_Errhandler* errhandler) {
  return mpi::named_boundary(call, MPI_COMM_NULL, [&] {
    mpi::add_handler({kind, adapter, user_fn}, "errhandler_fn", errhandler);
  });
}

int create_key(const char* call, MPI_Comm_copy_attr_function* copy,
               MPI_Comm_delete_attr_function* drop, int* keyval, std::shared_ptr<void> state) {
  return create_key_for<MPI_Comm>(call, copy, drop, keyval, state);
}

int create_key(const char* call, MPI_Type_copy_attr_function* copy,
               MPI_Type_delete_attr_function* drop, int* keyval, std::shared_ptr<void> state) {
  return create_key_for<MPI_Datatype>(call, copy, drop, keyval, state);
}

int create_key(const char* call, MPI_Win_copy_attr_function* copy,
               MPI_Win_delete_attr_function* drop, int* keyval, std::shared_ptr<void> state) {
  return create_key_for<MPI_Win>(call, copy, drop, keyval, state);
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
