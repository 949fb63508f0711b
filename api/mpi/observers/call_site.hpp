#pragma once

// Where the program has made a call, and that place's totals for the profile.

#include "actors/metrics/profile_file.hpp"

namespace herald::mpi::observers {

/// It lasts as long as the process.
struct call_site {
  const char* function;
  memory::code_place where;
  std::uint32_t number;
};

struct visited_site {
  const call_site* site;
  actors::site_totals* totals; ///< This thread's own. They too last as long as the process.
};

/// `function` is a literal. If the return address lies in one of Herald's libraries, as for Fortran
/// and the other ABIs, the stack is unwound to the first that does not.
visited_site visit_site(const char* function, const void* return_address);

/// Has totals go to the launcher from now on. Throws `std::system_error`.
void open_profile(const std::string& folder, const transport::job_place& place);
void close_profile(std::int64_t now_ns);

} // namespace herald::mpi::observers
