#include "tests/support/shell.hpp"

#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace herald::test {

finished shell(const std::string& script, int limit_seconds) {
  namespace fs = std::filesystem;
  std::string name = fs::temp_directory_path() / "herald-test-XXXXXX";
  const fs::path folder = ::mkdtemp(name.data());
  fs::create_directory(folder / "work");
  std::ofstream(folder / "script") << "BUILD='" BUILD_DIR "' SOURCE='" SOURCE_DIR "'\n"
                                   << "PATH=$BUILD/bin:$BUILD/tests:$BUILD/examples:$PATH\n"
                                   << script << '\n';
  const int status =
      std::system(("cd '" + name + "/work' && timeout -k 5 " + std::to_string(limit_seconds) +
                   " bash ../script </dev/null >../out 2>../error")
                      .c_str());
  const auto read = [&](const char* file) {
    return (std::ostringstream() << std::ifstream(folder / file).rdbuf()).str();
  };
  finished result{WEXITSTATUS(status), read("out"), read("error")};
  fs::remove_all(folder);
  return result;
}

} // namespace herald::test
