// The main function of tests that run on every rank of a job.

#define CATCH_CONFIG_RUNNER
#include "tests/support/job_main.hpp"

#include <catch2/catch.hpp>

int main(int argc, char** argv) {
  Catch::Session session;
  session.configData().abortAfter = 1; // The other ranks would wait for one that has fallen behind.
  session.configData().reporterName = "compact";
  if (const int status = session.applyCommandLine(argc, argv)) return status;
  herald::test::join_job();
  const int failures = session.run();
  if (failures == 0) herald::test::leave_job();
  return failures;
}
