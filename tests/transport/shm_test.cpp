#include <sys/socket.h>
#include <sys/wait.h>

#include <deque>
#include <set>

#include "memory/shared/segment.hpp"
#include "tests/support/catch.hpp"
#include "transport/bootstrap/pmi_wire.hpp"
#include "transport/peer_map.hpp"
#include "transport/shm/segment_relay.hpp"

namespace herald::transport {
namespace {

TEST_CASE("a greeting carries its file, and one of another version or secret ends the socket",
          "[transport]") {
  const std::uint64_t version = GENERATE(shm::greeting::current_version, 1U);
  const bool knows_secret = GENERATE(true, false);
  const shm::listener listener;
  const memory::segment ring = memory::segment::create("test", 4096, 4096);
  const std::string& address = listener.address();
  auto dialled =
      shm::link_socket::dial(knows_secret ? address : address.substr(0, address.find('.')));
  dialled.greet({version, {5, 0}}, std::array{ring.file().get()});
  shm::greeting hello;
  shm::fd_message got;
  const auto state = listener.accept().value().read_greeting(hello, got);
  const bool is_sound = knows_secret && version == shm::greeting::current_version;
  CHECK((state == shm::link_socket::state::greeted) == is_sound);
  CHECK(got.files.size() == 1);
  CHECK(hello.sender.index == 5);
  CHECK(dialled.receive(shm::bytes_in(hello)).bytes == 0);
}

TEST_CASE("a client's address lets it in under its own id, and under no other", "[transport]") {
  const peer_id client{7, 1};
  const peer_id claimed =
      GENERATE(peer_id{7, 1}, peer_id{8, 1}, peer_id{0, 0}, peer_id{0, peer_id::external_mark});
  const shm::listener listener;
  const auto dialled = shm::link_socket::dial(shm::address_for_client(listener.address(), client));
  dialled.greet({.sender = claimed}, {});
  shm::greeting hello;
  shm::fd_message got;
  const auto state = listener.accept().value().read_greeting(hello, got);
  CHECK((state == shm::link_socket::state::greeted) == (claimed == client));
}

TEST_CASE("each member of a relay gets the descriptors of its own host's members", "[transport]") {
  const std::size_t size = GENERATE(3U, 70U, 130U);
  const auto host_of = [](std::size_t member) { return member % 10 == 9 ? 0 : 1 + member % 2; };
  std::deque<shm::segment_relay> relays;
  std::vector<shm::segment_relay::contact> contacts;
  std::vector<memory::segment> given;
  for (std::size_t member = 0; member < size; ++member) {
    contacts.push_back(relays.emplace_back(host_of(member)).own());
    *given.emplace_back(memory::segment::create("test", 1, 1)).data() = std::byte(member);
  }
  for (std::size_t member = 0; member < size; ++member)
    relays[member].send(contacts, member != 4 ? &given[member].file() : nullptr);
  for (shm::segment_relay& each : relays) each.forward();
  for (std::size_t member = 0; member < size; ++member) {
    std::multiset<std::size_t> expected;
    for (std::size_t other = 0; other < size; ++other) {
      if (host_of(member) != 0 && host_of(other) == host_of(member) && other != 4)
        expected.insert(other);
    }
    if (expected == std::multiset{member}) expected.clear(); // It is alone on its host.
    std::multiset<std::size_t> got;
    relays[member].receive([&](const memory::descriptor& file) {
      got.insert(std::size_t(*memory::segment::attach(file, memory::segment::access::read).data()));
    });
    REQUIRE(got == expected);
  }
}

TEST_CASE("a process of another user is turned away at both ends", "[transport]") {
  if (::geteuid() != 0) {
    WARN("Only root can become another user, so this case is not checked.");
    return;
  }
  const shm::listener listener;
  const pid_t child = ::fork();
  if (child == 0) {
    try {
      if (::setuid(65534) == 0) shm::link_socket::dial(listener.address());
    } catch (const std::system_error& refusal) {
      ::_exit(refusal.code().value());
    }
    ::_exit(0);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  CHECK(WEXITSTATUS(status) == EPERM);
  CHECK_FALSE(listener.accept());
}

TEST_CASE("a peer table tells generations apart", "[transport]") {
  peer_map<int> table;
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
