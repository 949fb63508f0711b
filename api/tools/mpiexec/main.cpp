#include <fcntl.h>

#include <cstdio>

#include "api/tools/mpiexec/job.hpp"

namespace {

/// A closed standard stream would lend its number to the next pipe.
void fill_standard_streams() {
  for (int stream = 0; stream < 3; ++stream) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
}

} // namespace

int main(int argc, char** argv) {
  using namespace herald::launcher;
  fill_standard_streams();
  try {
    job_request request = parse_command_line(std::span(argv + 1, argv + argc));
    if (request.what == job_request::purpose::run) return run_job(std::move(request));
    std::fputs(request.what == job_request::purpose::help ? usage
                                                          : "mpiexec (Herald) " HERALD_VERSION "\n",
               stdout);
    return 0;
  } catch (const usage_error& failure) {
    std::fprintf(stderr, "mpiexec: %s; see mpiexec --help\n", failure.what());
    return 2;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "mpiexec: %s\n", failure.what());
    return 1;
  }
}
