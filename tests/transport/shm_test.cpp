#include <sys/socket.h>
#include <sys/wait.h>

#include <catch2/catch.hpp>

#include "memory/segment.hpp"
#include "transport/bootstrap/pmi_wire.hpp"
#include "transport/shm/socket.hpp"

namespace herald::transport {
namespace {

TEST_CASE("a greeting carries its ring, and one of another version ends the socket",
          "[transport]") {
  const std::uint64_t version = GENERATE(shm::greeting::current_version, 1U);
  const shm::listener door;
  const memory::segment ring = memory::segment::create("test", 4096, 4096);
  auto dialled = shm::link_socket::dial(door.address(), {version, {5, 0}}, ring.file());
  shm::greeting hello;
  memory::descriptor file;
  const auto state = door.accept().value().read_greeting(hello, file);
  CHECK((state == shm::link_socket::state::greeted) == (version == shm::greeting::current_version));
  CHECK(hello.sender.index == 5);
  CHECK_FALSE(dialled.drain());
}

TEST_CASE("a process of another user is turned away at both ends", "[transport]") {
  if (::geteuid() != 0) {
    WARN("Only root can become another user, so this case is not checked.");
    return;
  }
  const shm::listener door;
  const memory::segment ring = memory::segment::create("test", 4096, 4096);
  const pid_t child = ::fork();
  if (child == 0) {
    try {
      if (::setuid(65534) == 0) shm::link_socket::dial(door.address(), {}, ring.file());
    } catch (const std::system_error& refusal) {
      ::_exit(refusal.code().value());
    }
    ::_exit(0);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  CHECK(WEXITSTATUS(status) == EPERM);
  CHECK_FALSE(door.accept());
}

TEST_CASE("a peer table tells generations apart", "[transport]") {
  peer_table<int> table;
  table.obtain({3, 0}, 30);
  CHECK(table.find({3, 1}) == nullptr);
  table.erase({3, 1});
  CHECK(*table.find({3, 0}) == 30);
  table.erase({3, 0});
  CHECK(table.obtain({3, 1}, 31) == 31);
  CHECK(table.find({3, 0}) == nullptr);
}

TEST_CASE("PMI lines are cut at newlines, and an endless one is refused", "[transport]") {
  std::array<int, 2> ends{};
  REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
  const memory::descriptor in(ends[0]);
  const memory::descriptor out(ends[1]);
  pmi::send_line(out.get(), "cmd=put  keys=no key=a value=b=c rc=-1\n" + std::string(9000, 'x'));
  pmi::line_reader reader;
  reader.fill(in.get());
  const pmi::line first = reader.next().value();
  CHECK(first.command() == "put");
  CHECK(first.find("key") == "a");
  CHECK(first.find("value") == "b=c");
  CHECK(first.integer("rc") == -1);
  CHECK_FALSE(first.integer("key"));
  CHECK_FALSE(reader.next());
  reader.fill(in.get());
  CHECK_THROWS_WITH(reader.next(), Catch::Contains("longer than"));
}

} // namespace
} // namespace herald::transport
