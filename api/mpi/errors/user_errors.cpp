// The error classes, codes and strings that a program adds. They outlive MPI_Finalize.

#include "api/mpi/errors/user_errors.hpp"

#include <map>
#include <mutex>

#include "api/mpi/common/arguments.hpp"
#include "api/mpi/errors/error_text.hpp"

namespace herald::mpi {
namespace {

std::mutex user_errors_mutex;
int largest_class = MPI_ERR_LASTCODE;

/// Never destroyed, since exit handlers may ask for it.
std::map<int, user_error>& user_errors() {
  static auto* const all = new std::map<int, user_error>;
  return *all;
}

/// Ranks that add and remove in the same order get the same numbers.
int next_error_number() {
  const int last = user_errors().empty() ? MPI_ERR_LASTCODE : user_errors().rbegin()->first;
  if (last == std::numeric_limits<int>::max()) fail(MPI_ERR_OTHER, "no error code is left");
  return last + 1;
}

user_error& added_error(int code, const char* name) {
  const auto found = user_errors().find(code);
  if (found == user_errors().end())
    fail(MPI_ERR_ARG, "{} is {}, which the program has not added", name, code);
  return found->second;
}

void require_added_class(int errorclass) {
  if (added_error(errorclass, "errorclass").error_class != errorclass)
    fail(MPI_ERR_ARG, "errorclass is {}, which is a code and not a class", errorclass);
}

void remove_error(int code, const char* name) {
  if (added_error(code, name).text)
    fail(MPI_ERR_ARG, "{} is {}, whose string must be removed first", name, code);
  user_errors().erase(code);
}

} // namespace

std::optional<user_error> find_user_error(int code) {
  const std::scoped_lock lock(user_errors_mutex);
  const auto found = user_errors().find(code);
  return found != user_errors().end() ? std::optional(found->second) : std::nullopt;
}

const int& last_used_error_class() {
  return largest_class;
}

void Add_error_class(int* errorclass) {
  int& result = required(errorclass, "errorclass");
  const std::scoped_lock lock(user_errors_mutex);
  const int number = next_error_number();
  user_errors().emplace(number, user_error{number});
  result = largest_class = number;
}

void Add_error_code(int errorclass, int* errorcode) {
  int& result = required(errorcode, "errorcode");
  const std::scoped_lock lock(user_errors_mutex);
  const bool is_predefined = (errorclass > MPI_SUCCESS && errorclass <= MPI_ERR_ABI) ||
                             errorclass == MPIX_ERR_PROC_FAILED_PENDING ||
                             errorclass == MPIX_ERR_REVOKED;
  if (!is_predefined) require_added_class(errorclass);
  result = user_errors().emplace(next_error_number(), user_error{errorclass}).first->first;
  if (errorclass > MPI_ERR_LASTCODE) ++user_errors().at(errorclass).codes;
}

void Add_error_string(int errorcode, const char* string) {
  const std::string_view text = &required(string, "string");
  if (text.size() > MPI_MAX_ERROR_STRING) {
    fail(MPI_ERR_ARG, "string has {} characters, but may have {}", text.size(),
         int{MPI_MAX_ERROR_STRING});
  }
  const std::scoped_lock lock(user_errors_mutex);
  added_error(errorcode, "errorcode").text = text;
}

void Remove_error_class(int errorclass) {
  const std::scoped_lock lock(user_errors_mutex);
  std::map<int, user_error>& all = user_errors();
  require_added_class(errorclass);
  if (const int codes = all.at(errorclass).codes; codes != 0)
    fail(MPI_ERR_ARG, "errorclass is {}, whose {} codes must be removed first", errorclass, codes);
  remove_error(errorclass, "errorclass");
  const auto last = std::find_if(all.rbegin(), all.rend(), [](const auto& each) {
    return each.second.error_class == each.first;
  });
  largest_class = last != all.rend() ? last->first : MPI_ERR_LASTCODE;
}

void Remove_error_code(int errorcode) {
  const std::scoped_lock lock(user_errors_mutex);
  const int errorclass = added_error(errorcode, "errorcode").error_class;
  if (errorclass == errorcode)
    fail(MPI_ERR_ARG, "errorcode is {}, which is a class; call MPI_Remove_error_class", errorcode);
  remove_error(errorcode, "errorcode");
  if (errorclass > MPI_ERR_LASTCODE) --user_errors().at(errorclass).codes;
}

void Remove_error_string(int errorcode) {
  const std::scoped_lock lock(user_errors_mutex);
  if (!std::exchange(added_error(errorcode, "errorcode").text, std::nullopt))
    fail(MPI_ERR_ARG, "errorcode is {}, which has no string", errorcode);
}

} // namespace herald::mpi
