// The main function of tests that run on every rank of a job.
//
// Catch's library has a main function already, and compiling Catch anew without it is slow. So the
// linker's `--wrap=main` puts this one around it.

#include "tests/support/job_main.hpp"

#include <vector>

int catch_main(int argc, const char* const* argv) asm("__real_main");
int job_main(int argc, const char* const* argv) asm("__wrap_main");

int job_main(int argc, const char* const* argv) {
  std::vector<const char*> words(argv, argv + argc);
  words.push_back("--abort"); // The other ranks would wait for one that has fallen behind.
  words.push_back("--order=decl");
  words.push_back("--reporter=compact");
  herald::test::join_job();
  const int failures = catch_main(static_cast<int>(words.size()), words.data());
  if (failures == 0) herald::test::leave_job();
  return failures;
}
