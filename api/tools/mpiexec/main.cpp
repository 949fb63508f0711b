#include <fcntl.h>

#include <cstdio>

#include "api/tools/mpiexec/abi.hpp"
#include "api/tools/mpiexec/hand_off.hpp"
#include "api/tools/mpiexec/job.hpp"
#include "api/tools/mpiexec/job_control.hpp"
#include "api/tools/mpiexec/output.hpp"
#include "api/tools/mpiexec/plan.hpp"
#include "api/tools/mpiexec/process.hpp"
#include "api/tools/mpiexec/remote_rank.hpp"

namespace {

using namespace herald::launcher;

/// A closed standard stream would lend its number to the next pipe.
void fill_standard_streams() {
  for (int stream = 0; stream < 3; ++stream) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
}

int run(const job_request& request, const plan& where) {
  record_collector records(request, where.is_local);
  const int status = where.is_local ? run_job(request, records) : hand_off(request, where.map);
  try {
    const std::string words = records.finish();
    if (status >= timeout_status) { // It was told to end.
      say_without_blocking(words);
    } else {
      std::fputs(words.c_str(), stderr);
    }
    return status;
  } catch (const std::system_error& failure) {
    std::fprintf(stderr, "mpiexec: %s\n", failure.what());
    return status != 0 ? status : 1;
  }
}

int run(job_request& request) {
  const plan where = make_plan(request);
  if (!request.dry_run) {
    suit_programs_to_abi(request);
    return run(request, where);
  }
  if (std::fputs(where.map.text().c_str(), stdout) < 0 || std::fflush(stdout) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot write the map");
  return 0;
}

} // namespace

int main(int argc, char** argv) {
  fill_standard_streams();
  try {
    const std::span words(argv + 1, argv + argc);
    supervise_rank_if_asked(words);
    job_request request = parse_command_line(words);
    if (request.what == job_request::purpose::run) return run(request);
    std::fputs(request.what == job_request::purpose::help ? usage
                                                          : "mpiexec (Herald) " HERALD_VERSION "\n",
               stdout);
    return 0;
  } catch (const usage_error& failure) {
    std::fprintf(stderr, "mpiexec: %s; see mpiexec --help\n", failure.what());
    return 2;
  } catch (const launch_error& failure) {
    std::fprintf(stderr, "mpiexec: %s\n", failure.what());
    return failure.status;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "mpiexec: %s\n", failure.what());
    return 1;
  }
}
