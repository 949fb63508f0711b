// Info objects. They outlive MPI_Finalize.

#include "api/mpi/info/info.hpp"

#include <sys/utsname.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <fmt/format.h>

#include "api/mpi/common/arguments.hpp"
#include "api/mpi/common/handle_table.hpp"

namespace herald::mpi {
namespace {

std::mutex info_mutex; ///< Guards every object, since these calls are thread safe at any level.
constinit handle_table<MPI_Info, info_object> objects;

std::vector<std::string> own_command_line() {
  std::vector<std::string> words;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

info_object describe_start(const std::vector<std::string>& words) {
  info_object made;
  const auto set = [&](std::string_view key, std::string_view value) {
    if (!value.empty()) made.set(key, value.substr(0, MPI_MAX_INFO_VAL - 1));
  };
  if (!words.empty()) {
    set("command", words.front());
    set("argv", fmt::to_string(fmt::join(words.begin() + 1, words.end(), " ")));
  }
  // It must be the same before MPI_Init, so it is left out under a launcher that tells only then.
  const char* ranks = std::getenv("PMI_SIZE");
  set("maxprocs", ranks != nullptr ? ranks : std::getenv("PMIX_RANK") == nullptr ? "1" : "");
  utsname system{};
  ::uname(&system);
  set("host", system.nodename);
  set("arch", system.machine);
  std::error_code folder_is_gone;
  set("wdir", std::filesystem::current_path(folder_is_gone).native());
  set("mpi_initial_errhandler", "mpi_errors_are_fatal");
  return made;
}

/// Never destroyed, since exit handlers may ask for it.
const info_object& environment() {
  static const auto* const made = new info_object(describe_start(own_command_line()));
  return *made;
}

info_object& changeable(MPI_Info info) {
  if (info == MPI_INFO_ENV) fail(MPI_ERR_INFO, "info is MPI_INFO_ENV, which cannot be changed");
  info_object* found = objects.find(info);
  if (found == nullptr) fail_handle(MPI_ERR_INFO, "info", info == MPI_INFO_NULL, "MPI_INFO_NULL");
  return *found;
}

const info_object& readable(MPI_Info info) {
  return info == MPI_INFO_ENV ? environment() : changeable(info);
}

std::string_view text_of(const char* text, const char* name, int error_class, std::size_t limit) {
  if (text == nullptr) fail(error_class, "{} is a null pointer", name);
  const std::string_view whole = text;
  if (whole.size() > limit)
    fail(error_class, "{} has {} characters, but may have {}", name, whole.size(), limit);
  return whole;
}

std::string_view key_of(const char* key) {
  const std::string_view text = text_of(key, "key", MPI_ERR_INFO_KEY, MPI_MAX_INFO_KEY - 1);
  if (text.empty()) fail(MPI_ERR_INFO_KEY, "key is empty");
  return text;
}

const std::string* look_up(MPI_Info info, const char* key, int* flag) {
  const std::string* value = readable(info).find(key_of(key));
  required(flag, "flag") = value != nullptr;
  return value;
}

std::size_t length_of(int length, const char* name) {
  if (length < 0) fail(MPI_ERR_ARG, "{} is {}, but must not be negative", name, length);
  return static_cast<std::size_t>(length);
}

/// Writes up to `length` characters, and then a terminator.
void copy_out(std::string_view text, char* out, const char* name, std::size_t length) {
  const std::size_t copied = text.copy(&required(out, name), length);
  out[copied] = '\0';
}

} // namespace

const std::string* info_object::find(std::string_view key) const {
  const auto found = std::ranges::find(entries_, key, &entry::first);
  return found != entries_.end() ? &found->second : nullptr;
}

void info_object::set(std::string_view key, std::string_view value) {
  const auto found = std::ranges::find(entries_, key, &entry::first);
  if (found != entries_.end()) {
    found->second = value;
  } else {
    entries_.emplace_back(key, value);
  }
}

bool info_object::erase(std::string_view key) {
  return std::erase_if(entries_, [&](const entry& each) { return each.first == key; }) != 0;
}

info_object hints_in(MPI_Info info) {
  if (info == MPI_INFO_NULL) return {};
  const std::scoped_lock lock(info_mutex);
  return readable(info);
}

handle_hold hold(MPI_Info handle) {
  return objects.keep(handle); // Any thread may use an info object, at any thread level.
}

MPI_Info new_info(info_object content) {
  return objects.add(std::move(content)).handle;
}

void open_info() {
  environment();
}

void Info_create(MPI_Info* info) {
  MPI_Info& result = required(info, "info");
  result = new_info();
}

void Info_create_env(int argc, char* argv[], MPI_Info* info) {
  MPI_Info& result = required(info, "info");
  std::vector<std::string> words(length_of(argc, "argc"));
  for (std::size_t i = 0; i < words.size(); ++i)
    words[i] = &required((&required(argv, "argv"))[i], "an element of argv");
  result = new_info(words.empty() ? environment() : describe_start(words));
}

void Info_dup(MPI_Info info, MPI_Info* newinfo) {
  MPI_Info& result = required(newinfo, "newinfo");
  const std::scoped_lock lock(info_mutex);
  result = new_info(readable(info));
}

void Info_free(MPI_Info* info) {
  MPI_Info& handle = required(info, "info");
  const std::scoped_lock lock(info_mutex);
  changeable(handle);
  if (!objects.remove(handle)) fail(MPI_ERR_INFO, "info has been freed");
  handle = MPI_INFO_NULL;
}

void Info_set(MPI_Info info, const char* key, const char* value) {
  const std::scoped_lock lock(info_mutex);
  changeable(info).set(key_of(key), text_of(value, "value", MPI_ERR_INFO_VALUE, MPI_MAX_INFO_VAL));
}

void Info_delete(MPI_Info info, const char* key) {
  const std::scoped_lock lock(info_mutex);
  if (!changeable(info).erase(key_of(key)))
    fail(MPI_ERR_INFO_NOKEY, "key is \"{}\", which has no value", key);
}

void Info_get_string(MPI_Info info, const char* key, int* buflen, char* value, int* flag) {
  const std::size_t capacity = length_of(required(buflen, "buflen"), "buflen");
  const std::scoped_lock lock(info_mutex);
  if (const std::string* found = look_up(info, key, flag)) {
    if (capacity != 0) copy_out(*found, value, "value", capacity - 1);
    *buflen = static_cast<int>(found->size() + 1);
  }
}

void Info_get(MPI_Info info, const char* key, int valuelen, char* value, int* flag) {
  const std::size_t length = length_of(valuelen, "valuelen");
  const std::scoped_lock lock(info_mutex);
  if (const std::string* found = look_up(info, key, flag)) copy_out(*found, value, "value", length);
}

void Info_get_valuelen(MPI_Info info, const char* key, int* valuelen, int* flag) {
  int& result = required(valuelen, "valuelen");
  const std::scoped_lock lock(info_mutex);
  if (const std::string* found = look_up(info, key, flag)) result = static_cast<int>(found->size());
}

void Info_get_nkeys(MPI_Info info, int* nkeys) {
  const std::scoped_lock lock(info_mutex);
  required(nkeys, "nkeys") = static_cast<int>(readable(info).entries().size());
}

void Info_get_nthkey(MPI_Info info, int n, char* key) {
  const std::scoped_lock lock(info_mutex);
  const std::vector<info_object::entry>& entries = readable(info).entries();
  const std::size_t index = length_of(n, "n");
  if (index >= entries.size())
    fail(MPI_ERR_ARG, "n is {}, but info has {} keys", n, entries.size());
  copy_out(entries[index].first, key, "key", MPI_MAX_INFO_KEY - 1);
}

} // namespace herald::mpi
