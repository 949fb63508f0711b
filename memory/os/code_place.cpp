#include "memory/os/code_place.hpp"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

namespace herald::memory {

code_place code_place::of(std::uintptr_t address) {
  Dl_info symbol{};
  link_map* loaded = nullptr;
  if (::dladdr1(reinterpret_cast<void*>(address), &symbol, reinterpret_cast<void**>(&loaded),
                RTLD_DL_LINKMAP) == 0)
    return {"", address};
  std::error_code unreadable;
  return {*loaded->l_name != '\0' ? std::filesystem::absolute(loaded->l_name, unreadable)
                                  : std::filesystem::read_symlink("/proc/self/exe", unreadable),
          address - loaded->l_addr};
}

bool code_place::is_in_herald() const {
  const std::string name = std::filesystem::path(file).filename();
  return name.starts_with("libherald") || name.starts_with("libmpi_abi.so");
}

} // namespace herald::memory
