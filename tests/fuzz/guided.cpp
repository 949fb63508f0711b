// fuzz FOLDER [OPTION...]: libFuzzer, on the target that the folder is named after.

#include <filesystem>
#include <fstream>

#include "tests/fuzz/targets.hpp"

namespace {

const herald::test::fuzz::target* chosen = nullptr;

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's.

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::filesystem::path folder = *argc > 1 ? (*argv)[1] : "";
  chosen = &herald::test::fuzz::target_named(folder.filename().native());
  std::filesystem::create_directories(folder);
  for (int number = 0; const std::string& each : chosen->samples())
    std::ofstream(folder / fmt::format("sample-{}", number++), std::ios::binary) << each;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  chosen->run({data, size});
  return 0;
}

// NOLINTEND(readability-identifier-naming)
