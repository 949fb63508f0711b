#pragma once

// All use of CAF's scheduler interfaces is in this folder, since its releases differ in them.

#include <dlfcn.h>
#include <link.h>

#include <caf/config.hpp>
#include <fmt/core.h>

#ifdef CAF_VERSION_MAJOR // Only 1.x has it.
#include "actors/kernel/caf/release_1.hpp"
#else
#include "actors/kernel/caf/release_0_17.hpp"
#endif

namespace herald::actors {

/// CAF keeps a `thread_local` with a destructor, and glibc ends the process if memory is short at
/// the first use of that. So the runtime's threads get it over with as they start. Throws
/// `std::bad_alloc` if a trial allocation shows that it would end the process now.
inline void prepare_thread_for_caf() {
  constexpr std::size_t trial_bytes = 64;
  ::operator delete(::operator new(trial_bytes));
  caf::logger::current_logger();
}

/// Throws `std::runtime_error` if the process has another release of CAF than Herald's. The two use
/// the same names, so each would call into the other and crash.
struct sole_release {
  sole_release() {
    constexpr const char* in_both = "_ZN3caf12actor_systemD1Ev";
    constexpr const char* only_in_1 = "_ZN3caf7version9get_majorEv";
    constexpr const char* only_in_0_17 = "_ZN3caf16atom_from_stringENS_11string_viewE";
    constexpr bool is_1 = caf_release.starts_with("1");
    const std::string_view ours = file_with(is_1 ? only_in_1 : only_in_0_17);
    for (const char* symbol : {in_both, is_1 ? only_in_0_17 : only_in_1}) {
      const std::string_view other = file_with(symbol);
      if (other.empty() || other == ours) continue;
      throw std::runtime_error(fmt::format(
          "this Herald was built with CAF {}, but the process also has another release of CAF, "
          "in {}; build Herald with the program's, by naming its prefix in CMAKE_PREFIX_PATH",
          caf_release, other));
    }
  }

private:
  /// `dladdr` would take 0.1 ms of each start, since it searches the file's symbols.
  static std::string_view file_with(const char* symbol) {
    dl_find_object found{};
    void* const address = ::dlsym(RTLD_DEFAULT, symbol);
    if (address == nullptr || ::_dl_find_object(address, &found) != 0) return "";
    const std::string_view name = found.dlfo_link_map->l_name;
    return name.empty() ? "the program" : name;
  }
};

} // namespace herald::actors
