#include "memory/counter_page.hpp"

#include <sys/wait.h>

#include <csignal>

#include <catch2/catch.hpp>

namespace herald::memory {
namespace {

TEST_CASE("another process reads the counters of a stopped one, with their names", "[memory]") {
  const pid_t child = ::fork();
  if (child == 0) {
    counter_page page;
    page.add("shm", "frames").add(41);
    page.add("handler", "queued", counter_kind::level).set(7);
    std::raise(SIGSTOP);
    ::_exit(0);
  }
  ::waitpid(child, nullptr, WUNTRACED);
  const auto pages = read_counter_pages(child);
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);

  REQUIRE(pages.size() == 1);
  REQUIRE(pages[0].size() == 2);
  CHECK(pages[0][0].owner == "shm");
  CHECK(pages[0][0].name == "frames");
  CHECK(pages[0][0].value == 41);
  CHECK(pages[0][1].kind == counter_kind::level);
  CHECK(pages[0][1].value == 7);
}

} // namespace
} // namespace herald::memory
