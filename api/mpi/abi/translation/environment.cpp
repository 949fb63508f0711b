// Starting, and the answers that depend on the ABI.

#include <array>
#include <cstring>

#include "abi_special_cases.hpp"
#include "api/mpi/abi/translation/special_cases.hpp"

namespace herald::abi::translation {

int Init(int* argc, char*** argv) {
  const int code = check_loaded_libraries("MPI_Init", this_abi);
  return code != MPI_SUCCESS ? code : abi::Init(argc, argv);
}

int Init_thread(int* argc, char*** argv, int required, int* provided) {
  const int code = check_loaded_libraries("MPI_Init_thread", this_abi);
  return code != MPI_SUCCESS ? code : abi::Init_thread(argc, argv, required, provided);
}

int Session_init(MPI_Info info, MPI_Errhandler errhandler, MPI_Session* session) {
  const int code = check_loaded_libraries("MPI_Session_init", this_abi);
  return code != MPI_SUCCESS ? code : abi::Session_init(info, errhandler, session);
}

int Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler errhandler) {
  if (reinterpret_cast<std::intptr_t>(errhandler) != STANDARD_HERALD_THROW_EXCEPTIONS)
    return abi::Comm_set_errhandler(comm, errhandler);
  return refuse("MPI_Comm_set_errhandler", MPI_ERR_ERRHANDLER,
                "Herald lacks MPI::ERRORS_THROW_EXCEPTIONS; throw from a handler that "
                "MPI_Comm_create_errhandler has made");
}

// libherald has one class for a peer's death, and the ABI has two. See errors.hpp.

int Error_class(int code, int* error_class) {
  if (code != to_standard(Error{THEIR_ERR_PROC_ABORTED}) || error_class == nullptr)
    return abi::Error_class(code, error_class);
  *error_class = code;
  return MPI_SUCCESS;
}

int Error_string(int code, char* text, int* length) {
  const bool is_abort = code == to_standard(Error{THEIR_ERR_PROC_ABORTED});
  return abi::Error_string(is_abort ? MPI_ERR_PROC_ABORTED : code, text, length);
}

/// That is the answer for any ABI but the standard's. mpi4py chooses its module by it.
int Abi_get_version(int* major, int* minor) {
  const int code = abi::Abi_get_version(major, minor);
  if (code == MPI_SUCCESS) *major = *minor = -1;
  return code;
}

/// Herald's own names for ports fit every ABI, but a program may publish any text.
int Lookup_name(const char* service_name, MPI_Info info, char* port_name) {
  std::array<char, MPI_MAX_PORT_NAME> found{};
  const int code =
      abi::Lookup_name(service_name, info, port_name != nullptr ? found.data() : nullptr);
  if (code != MPI_SUCCESS) return code;
  const std::size_t bytes = std::strlen(found.data()) + 1;
  if (bytes > THEIR_MAX_PORT_NAME) {
    return refuse("MPI_Lookup_name", MPI_ERR_PORT,
                  "the port's name is longer than MPI_MAX_PORT_NAME allows");
  }
  std::memcpy(port_name, found.data(), bytes);
  return MPI_SUCCESS;
}

} // namespace herald::abi::translation
