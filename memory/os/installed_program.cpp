#include "memory/os/installed_program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "memory/os/code_place.hpp"
#include "memory/os/descriptor.hpp"

namespace herald::memory {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> all;
  all.reserve(words.size() + 1);
  for (std::string& each : words) all.push_back(each.data());
  all.push_back(nullptr);
  return all;
}

descriptor scratch_file() {
  return descriptor::open([] { return ::memfd_create("herald-helper", MFD_CLOEXEC); });
}

} // namespace

std::filesystem::path installed_program(const char* name) {
  const code_place here = code_place::of(reinterpret_cast<std::uintptr_t>(&pointers_to));
  std::error_code unreadable;
  return std::filesystem::weakly_canonical(here.file, unreadable).parent_path().parent_path() /
         "bin" / name;
}

std::vector<std::string> helper_environment() {
  const char* libraries = std::getenv("LD_LIBRARY_PATH");
  if (libraries == nullptr) return {};
  return {std::string("LD_LIBRARY_PATH=") + libraries};
}

std::optional<std::string> run_herald(std::vector<std::string> arguments, std::string_view input) {
  const descriptor in = scratch_file();
  const descriptor out = scratch_file();
  if (!out || ::pwrite(in.get(), input.data(), input.size(), 0) != std::ssize(input))
    return std::nullopt;
  arguments.insert(arguments.begin(), installed_program("herald"));
  std::vector<std::string> environment = helper_environment();
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, in.get(), STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, out.get(), STDOUT_FILENO);
  pid_t child = 0;
  const int error = ::posix_spawn(&child, arguments[0].c_str(), &files, nullptr,
                                  pointers_to(arguments).data(), pointers_to(environment).data());
  ::posix_spawn_file_actions_destroy(&files);
  if (error != 0) return std::nullopt;
  int status = 0; // It stays so if the program has reaped the child.
  uninterrupted([&] { return ::waitpid(child, &status, 0); });
  std::string output(static_cast<std::size_t>(::lseek(out.get(), 0, SEEK_END)), '\0');
  if (status != 0 || ::pread(out.get(), output.data(), output.size(), 0) != std::ssize(output))
    return std::nullopt;
  return output;
}

} // namespace herald::memory
