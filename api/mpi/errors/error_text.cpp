// Error classes in words.

#include "api/mpi/errors/error_text.hpp"

#include <array>
#include <map>

#include "api/mpi/common/arguments.hpp"
#include "api/mpi/errors/user_errors.hpp"
#include "memory/os/per_thread.hpp"

namespace herald::mpi {
namespace {

struct description {
  std::string_view name;
  std::string_view meaning;
};

/// Indexed by class.
constexpr std::array<description, MPI_ERR_ABI + 1> classes{{
    {"MPI_SUCCESS", "no error"},
    {"MPI_ERR_BUFFER", "invalid buffer"},
    {"MPI_ERR_COUNT", "invalid count"},
    {"MPI_ERR_TYPE", "invalid datatype"},
    {"MPI_ERR_TAG", "invalid tag"},
    {"MPI_ERR_COMM", "invalid communicator"},
    {"MPI_ERR_RANK", "invalid rank"},
    {"MPI_ERR_REQUEST", "invalid request"},
    {"MPI_ERR_ROOT", "invalid root"},
    {"MPI_ERR_GROUP", "invalid group"},
    {"MPI_ERR_OP", "invalid operator"},
    {"MPI_ERR_TOPOLOGY", "invalid topology"},
    {"MPI_ERR_DIMS", "invalid dimensions"},
    {"MPI_ERR_ARG", "invalid argument"},
    {"MPI_ERR_UNKNOWN", "unknown error"},
    {"MPI_ERR_TRUNCATE", "message truncated"},
    {"MPI_ERR_OTHER", "error"},
    {"MPI_ERR_INTERN", "internal error"},
    {"MPI_ERR_PENDING", "request still pending"},
    {"MPI_ERR_IN_STATUS", "error in a status"},
    {"MPI_ERR_ACCESS", "permission denied"},
    {"MPI_ERR_AMODE", "invalid access mode"},
    {"MPI_ERR_ASSERT", "invalid assertion"},
    {"MPI_ERR_BAD_FILE", "invalid file name"},
    {"MPI_ERR_BASE", "invalid base address"},
    {"MPI_ERR_CONVERSION", "data conversion failed"},
    {"MPI_ERR_DISP", "invalid displacement"},
    {"MPI_ERR_DUP_DATAREP", "data representation already registered"},
    {"MPI_ERR_FILE_EXISTS", "file exists"},
    {"MPI_ERR_FILE_IN_USE", "file in use"},
    {"MPI_ERR_FILE", "invalid file handle"},
    {"MPI_ERR_INFO_KEY", "invalid info key"},
    {"MPI_ERR_INFO_NOKEY", "no such info key"},
    {"MPI_ERR_INFO_VALUE", "invalid info value"},
    {"MPI_ERR_INFO", "invalid info object"},
    {"MPI_ERR_IO", "input or output failed"},
    {"MPI_ERR_KEYVAL", "invalid attribute key"},
    {"MPI_ERR_LOCKTYPE", "invalid lock type"},
    {"MPI_ERR_NAME", "no such service name"},
    {"MPI_ERR_NO_MEM", "out of memory"},
    {"MPI_ERR_NOT_SAME", "arguments differ between ranks"},
    {"MPI_ERR_NO_SPACE", "no space left"},
    {"MPI_ERR_NO_SUCH_FILE", "no such file"},
    {"MPI_ERR_PORT", "invalid port name"},
    {"MPI_ERR_QUOTA", "quota exceeded"},
    {"MPI_ERR_READ_ONLY", "read-only file"},
    {"MPI_ERR_RMA_ATTACH", "memory cannot be attached"},
    {"MPI_ERR_RMA_CONFLICT", "conflicting window accesses"},
    {"MPI_ERR_RMA_RANGE", "access outside the window"},
    {"MPI_ERR_RMA_SHARED", "memory cannot be shared"},
    {"MPI_ERR_RMA_SYNC", "wrong window synchronisation"},
    {"MPI_ERR_SERVICE", "invalid service name"},
    {"MPI_ERR_SIZE", "invalid size"},
    {"MPI_ERR_SPAWN", "processes could not be started"},
    {"MPI_ERR_UNSUPPORTED_DATAREP", "unsupported data representation"},
    {"MPI_ERR_UNSUPPORTED_OPERATION", "unsupported operation"},
    {"MPI_ERR_WIN", "invalid window"},
    {"MPI_ERR_RMA_FLAVOR", "wrong kind of window"},
    {"MPI_ERR_PROC_ABORTED", "a peer has ended"},
    {"MPI_ERR_VALUE_TOO_LARGE", "value too large"},
    {"MPI_ERR_SESSION", "invalid session"},
    {"MPI_ERR_ERRHANDLER", "invalid error handler"},
    {"MPI_ERR_ABI", "incompatible ABI"},
}};

/// The return codes of the tools interface, in order.
constexpr std::array<description, MPI_T_ERR_PVAR_NO_ATOMIC - MPI_T_ERR_CANNOT_INIT + 1> tool_codes{{
    {"MPI_T_ERR_CANNOT_INIT", "the tools interface cannot start"},
    {"MPI_T_ERR_NOT_ACCESSIBLE", "not accessible now"},
    {"MPI_T_ERR_NOT_INITIALIZED", "the tools interface is not initialized"},
    {"MPI_T_ERR_NOT_SUPPORTED", "not supported"},
    {"MPI_T_ERR_MEMORY", "out of memory"},
    {"MPI_T_ERR_INVALID", "invalid argument"},
    {"MPI_T_ERR_INVALID_INDEX", "invalid index"},
    {"MPI_T_ERR_INVALID_ITEM", "invalid item"},
    {"MPI_T_ERR_INVALID_SESSION", "invalid performance session"},
    {"MPI_T_ERR_INVALID_HANDLE", "invalid handle"},
    {"MPI_T_ERR_INVALID_NAME", "invalid name"},
    {"MPI_T_ERR_OUT_OF_HANDLES", "no handles left"},
    {"MPI_T_ERR_OUT_OF_SESSIONS", "no performance sessions left"},
    {"MPI_T_ERR_CVAR_SET_NOT_NOW", "the variable cannot be set now"},
    {"MPI_T_ERR_CVAR_SET_NEVER", "the variable can no longer be set"},
    {"MPI_T_ERR_PVAR_NO_WRITE", "the variable cannot be written or reset"},
    {"MPI_T_ERR_PVAR_NO_STARTSTOP", "the variable cannot be started or stopped"},
    {"MPI_T_ERR_PVAR_NO_ATOMIC", "the variable cannot be read and reset at once"},
}};

constexpr std::array<description, 2> extension_classes{{
    {"MPIX_ERR_PROC_FAILED_PENDING", "a peer has failed, and the receive is still pending"},
    {"MPIX_ERR_REVOKED", "revoked"},
}};

std::map<int, std::string>& latest_errors() {
  return memory::per_thread<std::map<int, std::string>>();
}

const description* find_description(int code) {
  if (code >= MPI_T_ERR_CANNOT_INIT && code <= MPI_T_ERR_PVAR_NO_ATOMIC)
    return &tool_codes[static_cast<std::size_t>(code - MPI_T_ERR_CANNOT_INIT)];
  if (code == MPIX_ERR_PROC_FAILED_PENDING || code == MPIX_ERR_REVOKED)
    return &extension_classes[static_cast<std::size_t>(code - MPIX_ERR_PROC_FAILED_PENDING)];
  return code >= 0 && code < std::ssize(classes) ? &classes[static_cast<std::size_t>(code)]
                                                 : nullptr;
}

/// The class of a code that the program has not added. A callback may fail with any number, and
/// whoever gets that from a call will ask about it.
int standard_class_of(int errorcode) {
  if (find_description(errorcode) != nullptr) return errorcode;
  if (latest_errors().contains(errorcode)) return MPI_ERR_UNKNOWN;
  fail(MPI_ERR_ARG, "errorcode is {}, which is no error code", errorcode);
}

} // namespace

std::string name_of_error(int code) {
  if (const description* known = find_description(code)) return std::string(known->name);
  const std::string text = find_user_error(code).value_or(user_error{}).text.value_or("");
  return fmt::format("error code {}{}{}", code, text.empty() ? "" : ": ", text);
}

void remember_error(int error_class, std::string text) {
  latest_errors()[error_class] = std::move(text);
}

void Error_class(int errorcode, int* errorclass) {
  const std::optional<user_error> added = find_user_error(errorcode);
  required(errorclass, "errorclass") = added ? added->error_class : standard_class_of(errorcode);
}

void Error_string(int errorcode, char* string, int* resultlen) {
  std::string text;
  if (const std::optional<user_error> added = find_user_error(errorcode)) {
    text = added->text.value_or("");
  } else {
    text = find_description(standard_class_of(errorcode))->meaning;
    if (const auto latest = latest_errors().find(errorcode); latest != latest_errors().end())
      text += ": " + latest->second;
  }
  give_text(text, string, "string", MPI_MAX_ERROR_STRING, resultlen);
}

} // namespace herald::mpi
