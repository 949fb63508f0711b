// What users have stored with a release opens in every later one. Never make these files anew.

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace herald::test {
namespace {

TEST_CASE("a checkpoint in format 1 gives back its states and messages", "[stored_formats]") {
  const finished job = shell(R"sh(
    mpiexec --restart "$SOURCE/tests/survival/checkpoint-format-1" format_1_job | sort -s -k 1,1)sh");
  INFO(job.error);
  CHECK(job.out ==
        "0 has 'the state of rank 0'\n"
        "0 from 1, tag 0: 'back'\n"
        "1 has ''\n"
        "1 from 0, tag 5: 'first'\n"
        "1 from 0, tag 2147483647: ''\n"
        "1 from 0, tag 5: '" +
            std::string(300, 'x') +
            "second'\n"
            "1 from 1, tag 9: 'to itself'\n");
}

} // namespace
} // namespace herald::test
