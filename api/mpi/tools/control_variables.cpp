#include "api/mpi/tools/control_variables.hpp"

#include <cstdlib>
#include <cstring>
#include <limits>

#include "api/mpi/tools/enumerations.hpp"
#include "api/mpi/tools/interface.hpp"

namespace herald::mpi {
namespace {

using number = unsigned long long;

/// With the terminator. A variable has more room if the environment gives it a longer text.
constexpr std::size_t text_capacity = 1024;

/// How a setting's text appears to tools. A type that is not known here stays text.
enum class form { text, flag, choice, size, count, time };

form form_of(const config::setting& row) {
  if (row.type == "size") return form::size;
  if (row.type == "count") return form::count;
  if (row.type == "time") return form::time;
  if (row.type == "on|off") return form::flag;
  return row.type.find('|') != std::string_view::npos ? form::choice : form::text;
}

MPI_Datatype datatype_of(form shape) {
  if (shape == form::text) return MPI_CHAR;
  return shape == form::flag || shape == form::choice ? MPI_INT : MPI_UNSIGNED_LONG_LONG;
}

std::vector<std::string_view> choices_of(const config::setting& row) {
  if (form_of(row) == form::flag) return {"off", "on"};
  std::vector<std::string_view> choices;
  for (std::size_t start = 0; start < row.type.size(); start += choices.back().size() + 1)
    choices.push_back(row.type.substr(start, row.type.find('|', start) - start));
  return choices;
}

/// These say how ranks talk to each other. The other groups concern one rank.
bool is_shared(const config::setting& row) {
  return row.group == "protocol" || row.group == "transports";
}

std::string description_of(const config::setting& row) {
  const form shape = form_of(row);
  return fmt::format("{}{}{} It can be set until MPI_Init{}.", row.help,
                     shape == form::size ? " In bytes." : "",
                     shape == form::time ? " In nanoseconds." : "",
                     is_shared(row) ? ", to one value on all ranks" : "");
}

struct control_handle {
  const config::setting* row;
  std::size_t count;
};

tool_handles<MPI_T_cvar_handle, control_handle> handles;
std::map<std::string_view, MPI_T_enum> known_enumerations;

/// What tools have written, and once MPI_Init has sealed it every other value too.
config::text_map fixed;
bool sealed = false;

MPI_T_enum enumeration_of(const config::setting& row) {
  if (datatype_of(form_of(row)) != MPI_INT) return MPI_T_ENUM_NULL;
  MPI_T_enum& made = known_enumerations[row.name];
  if (made == MPI_T_ENUM_NULL) made = add_enumeration(row.name, choices_of(row));
  return made;
}

/// A variable's description must never change, so its scope is that of the first inquiry.
int scope_of(const config::setting& row) {
  static std::map<std::string_view, int> given;
  const int open = is_shared(row) ? MPI_T_SCOPE_ALL_EQ : MPI_T_SCOPE_LOCAL;
  return given.try_emplace(row.name, sealed ? MPI_T_SCOPE_READONLY : open).first->second;
}

std::string text_of(const config::setting& row) {
  const std::string name(row.name);
  if (const auto found = fixed.find(name); found != fixed.end()) return found->second;
  const char* given = std::getenv(name.c_str());
  return std::string(given != nullptr && *given != '\0' ? given : row.default_value);
}

void check(const config::setting& row, const std::string& text) {
  try {
    config::configuration scratch;
    row.apply(scratch, text);
  } catch (const config::bad_value& accepted) {
    fail(MPI_T_ERR_INVALID, "{} is \"{}\", but must be {}", row.name, text, accepted.what());
  }
}

void to_buffer(const control_handle& variable, const std::string& text, void* buf) {
  const auto put = [&]<class T>(T value) { std::memcpy(buf, &value, sizeof value); };
  switch (form_of(*variable.row)) {
    case form::text: return copy_text(text, buf, variable.count);
    case form::flag: return put(int{config::parse_flag(text)});
    case form::choice:
      return put(static_cast<int>(config::parse_choice(text, choices_of(*variable.row))));
    case form::size:
      return put(number{config::parse_size(text, std::numeric_limits<std::size_t>::max())});
    case form::count: return put(number{config::parse_count(text)});
    case form::time: return put(static_cast<number>(config::parse_duration(text).count()));
  }
}

std::string from_buffer(const control_handle& variable, const void* buf) {
  const form shape = form_of(*variable.row);
  if (shape == form::text) {
    const auto* text = static_cast<const char*>(buf);
    if (::strnlen(text, variable.count) == variable.count)
      fail(MPI_T_ERR_INVALID, "buf has more than {} characters", variable.count - 1);
    return text;
  }
  if (datatype_of(shape) != MPI_INT)
    return fmt::format("{}{}", *static_cast<const number*>(buf), shape == form::time ? "ns" : "");
  const std::vector<std::string_view> choices = choices_of(*variable.row);
  const int chosen = *static_cast<const int*>(buf);
  if (chosen < 0 || chosen >= size_of(choices)) {
    fail(MPI_T_ERR_INVALID, "{} is {}, but must be 0 to {}", variable.row->name, chosen,
         choices.size() - 1);
  }
  return std::string(choices[static_cast<std::size_t>(chosen)]);
}

const config::setting& row_at(int cvar_index) {
  const std::span<const config::setting> rows = config::all_settings();
  return item_at(rows, cvar_index, "cvar_index");
}

} // namespace

config::text_map seal_control_variables() {
  const tool_lock lock = lock_tools();
  config::text_map written = fixed;
  for (const config::setting& row : config::all_settings()) fixed.emplace(row.name, text_of(row));
  sealed = true;
  return written;
}

void close_control_handles() {
  handles.clear();
}

void T_cvar_get_num(int* num_cvar) {
  const tool_lock lock = enter_tools();
  required(num_cvar, "num_cvar") = size_of(config::all_settings());
}

void T_cvar_get_index(const char* name, int* cvar_index) {
  const tool_lock lock = enter_tools();
  required(cvar_index, "cvar_index") = index_named(config::all_settings(), name);
}

void T_cvar_get_info(int cvar_index, char* name, int* name_len, int* verbosity,
                     MPI_Datatype* datatype, MPI_T_enum* enumtype, char* desc, int* desc_len,
                     int* bind, int* scope) {
  const tool_lock lock = enter_tools();
  const config::setting& row = row_at(cvar_index);
  set_text_if_wanted(row.name, name, name_len);
  set_if_wanted(verbosity, MPI_T_VERBOSITY_USER_BASIC);
  set_if_wanted(datatype, datatype_of(form_of(row)));
  set_if_wanted(enumtype, enumeration_of(row));
  set_text_if_wanted(description_of(row), desc, desc_len);
  set_if_wanted(bind, MPI_T_BIND_NO_OBJECT);
  set_if_wanted(scope, scope_of(row));
}

void T_cvar_handle_alloc(int cvar_index, void* /*obj_handle*/, MPI_T_cvar_handle* handle,
                         int* count) {
  const tool_lock lock = enter_tools();
  const config::setting& row = row_at(cvar_index);
  MPI_T_cvar_handle& result = required(handle, "handle");
  const std::size_t elements =
      form_of(row) == form::text ? std::max(text_capacity, text_of(row).size() + 1) : 1;
  required(count, "count") = static_cast<int>(elements);
  result = handles.add({&row, elements});
}

void T_cvar_handle_free(MPI_T_cvar_handle* handle) {
  const tool_lock lock = enter_tools();
  handles.get(required(handle, "handle"), "handle");
  handles.erase(std::exchange(*handle, MPI_T_CVAR_HANDLE_NULL));
}

void T_cvar_read(MPI_T_cvar_handle handle, void* buf) {
  const tool_lock lock = enter_tools();
  const control_handle& variable = handles.get(handle, "handle");
  const std::string text = text_of(*variable.row);
  // Before MPI_Init, a value from the environment has not been checked yet.
  check(*variable.row, text);
  to_buffer(variable, text, buffer_of(buf, "buf"));
}

void T_cvar_write(MPI_T_cvar_handle handle, const void* buf) {
  const tool_lock lock = enter_tools();
  const control_handle& variable = handles.get(handle, "handle");
  if (sealed) fail(MPI_T_ERR_CVAR_SET_NEVER, "{} was fixed by MPI_Init", variable.row->name);
  std::string text = from_buffer(variable, buffer_of(buf, "buf"));
  check(*variable.row, text);
  fixed[std::string(variable.row->name)] = std::move(text);
}

} // namespace herald::mpi
