// Checks that the libraries in the process suit the ABI that serves it.

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <vector>

#include <fmt/core.h>

#include "api/mpi/abi/services.hpp"

namespace herald::abi {
namespace {

std::vector<std::filesystem::path> loaded_libraries() {
  std::vector<std::filesystem::path> all;
  const auto add = [](dl_phdr_info* library, std::size_t /*size*/, void* list) {
    if (*library->dlpi_name != '\0')
      static_cast<decltype(all)*>(list)->push_back(library->dlpi_name);
    return 0;
  };
  ::dl_iterate_phdr(add, &all);
  return all;
}

/// The library that has a symbol, as one that is loaded, or the whole program, would find it.
const void* home_of(void* searcher, const char* symbol) {
  Dl_info place{};
  const void* address = ::dlsym(searcher, symbol);
  return address != nullptr && ::dladdr(address, &place) != 0 ? place.dli_fbase : nullptr;
}

/// A library that `dlopen` has brought in comes after a preloaded one, whatever it was linked with.
bool is_bypassed_profiler(const std::filesystem::path& library) {
  const std::unique_ptr<void, int (*)(void*)> handle(
      ::dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD), ::dlclose);
  if (!handle) return false;
  const void* const herald = home_of(handle.get(), "PMPI_Finalize");
  Dl_info wrapper{};
  const void* const address = ::dlsym(handle.get(), "MPI_Finalize");
  return herald != nullptr && address != nullptr && ::dladdr(address, &wrapper) != 0 &&
         wrapper.dli_fbase != herald && wrapper.dli_fname == library &&
         home_of(RTLD_DEFAULT, "MPI_Finalize") == herald;
}

} // namespace

int check_loaded_libraries(const char* call, binary_interface served) {
  for (const std::filesystem::path& library : loaded_libraries()) {
    const std::string file = library.filename();
    const binary_interface its = abi_of_library(file).value_or(served);
    if (its != served || has_unknown_abi(file)) {
      const std::string reason =
          its != served
              ? fmt::format("which has another ABI; run it with --abi {}", option_for(its))
              : for_unknown_abi;
      return refuse(call, MPI_ERR_ABI,
                    fmt::format("the program has loaded {}, {}", file, reason).c_str());
    }
    if (is_bypassed_profiler(library)) {
      fmt::print(stderr,
                 "herald: {} wraps MPI's functions, but was loaded too late to get the program's "
                 "calls; put it in LD_PRELOAD\n",
                 library.string());
    }
  }
  return MPI_SUCCESS;
}

} // namespace herald::abi
