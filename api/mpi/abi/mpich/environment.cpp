// Starting, and the answers that depend on the ABI.

#include <link.h>

#include <array>
#include <cstring>
#include <string>

#include "api/mpi/abi/libraries.hpp"
#include "api/mpi/abi/mpich/special_cases.hpp"

namespace herald::abi::mpich {
namespace {

/// This library is preloaded, so it also gets the calls of code that was built for another ABI.
/// Those would crash, after MPI_Init.
int check_other_libraries(const char* call) {
  std::string other;
  const auto look_at = [](dl_phdr_info* library, std::size_t /*size*/, void* found) {
    const char* slash = std::strrchr(library->dlpi_name, '/');
    const std::string_view file = slash != nullptr ? slash + 1 : library->dlpi_name;
    if (!is_open_mpi_library(file) && !is_standard_library(file)) return 0;
    *static_cast<std::string*>(found) =
        "the program has loaded " + std::string(file) + ", so " +
        (is_open_mpi_library(file)
             ? built_for_open_mpi
             : "it is built for the standard ABI; run it with --abi standard");
    return 1;
  };
  if (::dl_iterate_phdr(look_at, &other) == 0) return MPI_SUCCESS;
  return refuse(call, MPI_ERR_ABI, other.c_str());
}

} // namespace

int Init(int* argc, char*** argv) {
  const int code = check_other_libraries("MPI_Init");
  return code != MPI_SUCCESS ? code : abi::Init(argc, argv);
}

int Init_thread(int* argc, char*** argv, int required, int* provided) {
  const int code = check_other_libraries("MPI_Init_thread");
  return code != MPI_SUCCESS ? code : abi::Init_thread(argc, argv, required, provided);
}

int Session_init(MPI_Info info, MPI_Errhandler errhandler, MPI_Session* session) {
  const int code = check_other_libraries("MPI_Session_init");
  return code != MPI_SUCCESS ? code : abi::Session_init(info, errhandler, session);
}

int Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler errhandler) {
  if (from_standard<Errhandler>(errhandler) != Errhandler{0x54000002})
    return abi::Comm_set_errhandler(comm, errhandler);
  return refuse("MPI_Comm_set_errhandler", MPI_ERR_ERRHANDLER,
                "Herald lacks MPI::ERRORS_THROW_EXCEPTIONS; throw from a handler that "
                "MPI_Comm_create_errhandler has made");
}

// libherald has no class `process_failed`.

int Error_class(int code, int* error_class) {
  if (code != process_failed || error_class == nullptr) return abi::Error_class(code, error_class);
  *error_class = code;
  return MPI_SUCCESS;
}

int Error_string(int code, char* text, int* length) {
  return abi::Error_string(code == process_failed ? MPI_ERR_PROC_ABORTED : code, text, length);
}

/// That is the answer for any ABI but the standard's. mpi4py chooses its module by it.
int Abi_get_version(int* major, int* minor) {
  const int code = abi::Abi_get_version(major, minor);
  if (code == MPI_SUCCESS) *major = *minor = -1;
  return code;
}

/// Herald's own names for ports fit both ABIs, but a program may publish any text.
int Lookup_name(const char* service_name, MPI_Info info, char* port_name) {
  std::array<char, MPI_MAX_PORT_NAME> found{};
  const int code =
      abi::Lookup_name(service_name, info, port_name != nullptr ? found.data() : nullptr);
  if (code != MPI_SUCCESS) return code;
  const std::size_t bytes = std::strlen(found.data()) + 1;
  if (bytes > MPICH_MAX_PORT_NAME) {
    return refuse("MPI_Lookup_name", MPI_ERR_PORT,
                  "the port's name is longer than MPI_MAX_PORT_NAME allows");
  }
  std::memcpy(port_name, found.data(), bytes);
  return MPI_SUCCESS;
}

} // namespace herald::abi::mpich
