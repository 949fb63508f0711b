#include <poll.h>

#include <filesystem>
#include <random>

#include "actors/protocols/matching/wire.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/local_job.hpp"
#include "transport/tcp/handshake.hpp"
#include "transport/tcp/stream.hpp"
#include "transport/tcp/tls_context.hpp"

namespace herald::test {
namespace {

namespace tcp = transport::tcp;
using Catch::Contains;

config::text_map over_tcp(const std::string& mode) {
  return {{"HERALD_TRANSPORTS", "tcp"}, {"HERALD_PROGRESS", mode}};
}

TEST_CASE("addresses are read with their ports, and bad ones are named", "[tcp]") {
  for (const std::string text : {"127.0.0.1:7000", "[::1]:0", "[fd00::2]:65535"})
    CHECK(transport::ip_address::resolve(text).front().text() == text);
  for (const std::string text :
       {"", "7000", ":7000", "127.0.0.1", "127.0.0.1:65536", "::1:7000", "127.0.0.1:7 "})
    CHECK_THROWS_WITH(transport::ip_address::resolve(text), Contains("is no address"));
}

TEST_CASE("interfaces are chosen by name or subnet, and ports by range", "[tcp]") {
  for (const char* list : {"lo", "nothing, 127.0.0.0/9"})
    CHECK(tcp::interface_choice(list).addresses(false).at(0).text() == "127.0.0.1:0");
  CHECK(tcp::interface_choice("127.128.0.0/9").addresses(false).empty());
  CHECK(tcp::interface_choice().addresses(true).size() == 1);
  CHECK(tcp::interface_choice(" All").addresses(true).size() == 1);
  CHECK(tcp::port_range("ANY ").last == 0);
  for (const char* list : {"a,,b", "10.0.0.0/33", "name/8"})
    CHECK_THROWS_WITH(config::load({{"HERALD_TCP_INTERFACES", list}}),
                      Contains("eth0,10.1.0.0/16"));
  for (const char* range : {"0", "9-8", "1-65536", "low"})
    CHECK_THROWS_WITH(config::load({{"HERALD_TCP_PORTS", range}}), Contains("7000-7099"));
}

TEST_CASE("ranks that all dial each other at once get one link for each pair", "[tcp]") {
  constexpr int size = 4;
  local_job job(size, over_tcp(EACH_MODE));
  const bytes data = noise(100, 1);
  std::vector<const operation*> sends;
  for (int round = 0; round < 3; ++round) {
    for (int pair = 0; pair < size * size; ++pair)
      sends.push_back(&job.send(pair / size, pair % size, static_cast<unsigned>(round), data));
  }
  bytes into(data.size());
  for (std::size_t i = 0; i < sends.size(); ++i) {
    const auto pair = static_cast<int>(i % (std::size_t{size} * size));
    const operation& receive = job.receive(pair % size, pair / size, 0, into, ~0ULL);
    REQUIRE(job.finish(receive) == outcome::success);
    REQUIRE(receive.bits == i / size / size);
  }
  CHECK(local_job::count("tcp", "links_made") == size * (size - 1UL));
}

TEST_CASE("idle links past the budget are closed, and made again with nothing lost or reordered",
          "[tcp]") {
  constexpr int size = 4;
  config::text_map settings = over_tcp(EACH_MODE);
  settings.insert({{"HERALD_TCP_LINKS", "1"}, {"HERALD_TCP_IDLE", "1ms"}});
  std::deque<bytes> messages;
  local_job job(size, settings);
  dice random(1);
  bytes into(70'000);
  std::deque<std::pair<int, int>> unreceived;
  for (std::size_t round = 0; round < 200 || local_job::count("tcp", "links_paused") < 100;
       ++round) {
    for (std::size_t left = random.below(6); left != 0; --left) {
      const auto [from, to] = unreceived.emplace_back(random.below(size), random.below(size));
      const bytes& data =
          messages.emplace_back(noise(random.below(into.size()) >> random.below(12), round));
      job.send(from, to, 0, data);
    }
    const auto resume =
        std::chrono::steady_clock::now() + std::chrono::microseconds(random.below(3000));
    job.run_until([&] { return std::chrono::steady_clock::now() > resume; });
  }
  for (const bytes& data : messages) {
    const auto [from, to] = unreceived.front();
    unreceived.pop_front();
    const operation& receive = job.receive(to, from, 0, into);
    REQUIRE(job.finish(receive) == outcome::success);
    REQUIRE(std::ranges::equal(std::span(into).first(receive.size), data));
  }
}

/// The kernel would otherwise let them grow to many megabytes for a reader that is held up.
void fix_receive_buffers() {
  constexpr int size = 128 << 10;
  for (const auto& each : std::filesystem::directory_iterator("/proc/self/fd"))
    ::setsockopt(std::stoi(each.path().filename()), SOL_SOCKET, SO_RCVBUF, &size, sizeof size);
}

TEST_CASE("a stopping runtime waits for a rank to take its completed sends, however late",
          "[tcp]") {
  const bytes data = noise(60'000, 1);
  local_job job(2, over_tcp("manual"), [](unsigned /*rank*/, actors::core_options& options) {
    options.stop_timeout = std::chrono::milliseconds(10);
  });
  bytes into(data.size());
  for (int i = 0; i < 200; ++i) { // That earns rank 0 more credit than the sockets hold.
    job.send(0, 1, 0, data);
    job.finish(job.receive(1, 0, 0, into));
    if (i == 0) fix_receive_buffers();
  }
  job.catch_up(0, 1);
  int completed = 0;
  while (job.send(0, 1, 0, data).settled()) ++completed;
  std::atomic<bool> has_stopped = false;
  const std::jthread stopper([&] {
    job[0].stop();
    has_stopped = true;
  });
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  CHECK_FALSE(has_stopped);
  for (int i = 0; i < completed; ++i) {
    const operation& receive = job.receive(1, 0, 0, into);
    job[1].wait_for("receive", receive);
    REQUIRE(receive.result == outcome::success);
  }
  while (!has_stopped) job[1].poll();
}

TEST_CASE("a burst shares its writes, and arrives though its sender never calls again", "[tcp]") {
  local_job job(2, over_tcp("auto"));
  job.catch_up(0, 1);
  const bytes data = noise(8, 1);
  const std::uint64_t before = local_job::count("tcp", "writes");
  for (int i = 0; i < 1000; ++i) job.send(0, 1, 0, data);
  bytes into(8);
  for (int i = 0; i < 1000; ++i) {
    const operation& receive = job.receive(1, 0, 0, into);
    REQUIRE(job[1].wait(actors::purpose("test"), [&] { return receive.settled(); }));
  }
  CHECK(local_job::count("tcp", "writes") - before < 500);
}

TEST_CASE("a large message is read straight into its buffer", "[tcp]") {
  local_job job(2, over_tcp("manual"));
  const bytes data = noise(4'000'000, 1);
  bytes into(data.size());
  job.send(0, 1, 0, data);
  job.finish(job.receive(1, 0, 0, into));
  CHECK((into == data));
  CHECK(local_job::count("tcp", "read_in_place_bytes") > 3'500'000);
}

TEST_CASE("a link does without TLS only if both ends allow it", "[tcp]") {
  CHECK(tcp::clear_grounds{0, 1}.agrees_with({0, 1}));
  CHECK_FALSE(tcp::clear_grounds{0, 1}.agrees_with({0, 0}));
  CHECK_FALSE(tcp::clear_grounds{0, 0}.agrees_with({0, 0}));
  CHECK_FALSE(tcp::clear_grounds{7, 0}.agrees_with({8, 0})); // Each sees a tunnel's end.
  for (const auto& [setting, links] : {std::pair{"auto", 0U}, {"off", 0U}, {"always", 2U}}) {
    local_job job(2, {{"HERALD_TRANSPORTS", "tcp"}, {"HERALD_ENCRYPTION", setting}});
    job.catch_up(0, 1);
    CHECK(local_job::count("tcp", "links_encrypted") == links);
  }
}

TEST_CASE("what a rank sent before it stopped reaches a peer that was not reading", "[tcp]") {
  local_job job(2, over_tcp("manual"));
  job.catch_up(0, 1);
  const bytes data = noise(1000, 1);
  for (int i = 0; i < 20; ++i) job.send(0, 1, 0, data);
  job[0].stop();
  for (int i = 0; i < 3; ++i) job.send(1, 0, 0, data); // These reset the connection.
  bytes into(data.size());
  for (int i = 0; i < 20; ++i) REQUIRE(job.finish(job.receive(1, 0, 0, into)) == outcome::success);
  CHECK(job.finish(job.receive(1, 0, 0, into)) == outcome::peer_closed);
}

TEST_CASE("a rank that was away while it dialled still gets through", "[tcp]") {
  local_job job(2, {{"HERALD_TRANSPORTS", "tcp"}, {"HERALD_CONNECT_TIMEOUT", "500ms"}},
                [](unsigned rank, actors::core_options& options) {
                  if (rank == 0) options.progress.mode = actors::progress_mode::manual;
                });
  const operation& send = job.send(0, 1, 0, {});
  while (local_job::count("tcp", "connections_rejected") == 0)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  CHECK(job.finish(send) == outcome::success);
}

TEST_CASE("a rank that is away when it is dialled is waited for", "[tcp]") {
  local_job job(2, {{"HERALD_TRANSPORTS", "tcp"}, {"HERALD_CONNECT_TIMEOUT", "100ms"}},
                [](unsigned rank, actors::core_options& options) {
                  if (rank == 1) options.progress.mode = actors::progress_mode::manual;
                });
  const operation& send = job.send(0, 1, 0, {});
  std::this_thread::sleep_for(std::chrono::milliseconds(350));
  CHECK(job.finish(send) == outcome::success);
}

/// Stands in for rank 2 at rank 0's port.
struct stranger {
  stranger() {
    job.catch_up(0, 1);
    const std::string addresses = job[0].job().addresses_of(0);
    const std::size_t start = addresses.find("tcp:/") + 5;
    secret = transport::secret_key::from_hex(addresses.substr(start, 64));
    where = addresses.substr(start + 65, addresses.size() - start - 66);
  }

  memory::socket connect() const {
    memory::socket socket = tcp::dial(transport::ip_address::resolve(where).front());
    pollfd entry{socket.get(), POLLOUT, 0};
    ::poll(&entry, 1, -1);
    return socket;
  }

  tcp::handshake prove(const transport::secret_key& key) const {
    tcp::handshake talk(connect(), {key}, tcp::tls_session::role::dialer,
                        tcp::encryption::automatic);
    while (!talk.await_proof()) await(talk.fd());
    return talk;
  }

  static void await(int fd) {
    pollfd entry{fd, POLLIN, 0};
    ::poll(&entry, 1, -1);
  }

  memory::socket join(const transport::secret_key& key) const {
    tcp::handshake talk = prove(key);
    talk.send(tcp::connect_request{2, {}});
    while (!talk.await_reply()) await(talk.fd());
    return talk.take_connection().socket; // On one host, it goes on in the clear.
  }

  static void send(const memory::socket& to, std::span<const std::byte> data) {
    REQUIRE(::send(to.get(), data.data(), data.size(), MSG_NOSIGNAL) == std::ssize(data));
  }

  /// Waits until the other side has hung up, and checks that the job goes on.
  void expect_end(const memory::socket& connection) {
    for (std::array<char, 256> input{};
         ::recv(connection.get(), input.data(), input.size(), 0) > 0 || errno == EAGAIN; errno = 0)
      await(connection.get());
    job.catch_up(0, 1);
  }

  local_job job{3, {{"HERALD_TRANSPORTS", "tcp"}, {"HERALD_CONNECT_TIMEOUT", "2s"}}};
  transport::secret_key secret;
  std::string where;
};

std::span<const std::byte> raw(const auto& record) {
  return std::as_bytes(std::span(&record, 1));
}

bytes hello_of_another_version() {
  const memory::socket silent(memory::open_socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK));
  tcp::tls_session session(silent.get(), {}, tcp::tls_session::role::dialer);
  session.shake_hands();
  bytes hello = session.output();
  const auto name = std::ranges::search(hello, std::as_bytes(std::span(tcp::protocol_name)));
  REQUIRE_FALSE(name.empty());
  name.back() = std::byte{'0'};
  return hello;
}

TEST_CASE_METHOD(stranger, "garbage, a wrong key or version, and silence each cost one connection",
                 "[tcp]") {
  const memory::socket silent = connect();
  const memory::socket noisy = connect();
  send(noisy, noise(500, 3));
  expect_end(noisy);
  const memory::socket other = connect();
  send(other, hello_of_another_version());
  expect_end(other);
  CHECK_THROWS_WITH(join(transport::secret_key::random()), "it has another key");
  expect_end(silent);
  CHECK(local_job::count("tcp", "connections_rejected") == 4);
  job.catch_up(0, 2);
}

TEST_CASE_METHOD(stranger, "a call from before a paused link does not become its successor",
                 "[tcp][clear]") {
  const memory::socket link = join(secret);
  send(link, raw(tcp::prefix{{}, 0, tcp::prefix::kind::pause}));
  expect_end(link);
  const auto answer_after = [&](std::uint64_t links_made) {
    tcp::handshake talk = prove(secret);
    talk.send(tcp::connect_request{2, {reinterpret_cast<char*>(&links_made), sizeof links_made}});
    for (;; await(talk.fd())) {
      if (const auto reply = talk.await_reply()) return reply->word;
    }
  };
  CHECK(answer_after(0) == tcp::answer::use_ours);
  CHECK(answer_after(1) == tcp::answer::accepted);
}

TEST_CASE_METHOD(stranger, "a crowd of stalled handshakes does not keep a rank out", "[tcp]") {
  std::vector<memory::socket> crowd;
  crowd.reserve(150);
  for (int i = 0; i < 150; ++i)
    crowd.push_back(tcp::dial(transport::ip_address::resolve(where).front()));
  CHECK(join(secret));
  CHECK(local_job::count("tcp", "connections_rejected") > 0);
}

TEST_CASE_METHOD(stranger, "a peer that sends an absurd length or a senseless frame loses its link",
                 "[tcp][clear]") {
  using kind = tcp::prefix::kind;
  using frame_kind = actors::frame::type;
  const auto [frame, cause] = GENERATE(table<tcp::prefix, std::string>(
      {{{{}, 0xffffffff, kind::frame}, "malformed"},
       {{{actors::max_protocols - 1}, 0, kind::frame}, "unknown kind"},
       {{actors::frame::make(8U, 0, 0), 0, kind::frame}, "malformed"},
       {{actors::frame::make(frame_kind::data, 0, 0), 0, kind::frame}, "not asked for"},
       {{actors::frame::make(frame_kind::clear_to_send, 12345, 0), 0, kind::frame}, "not sent"}}));
  bytes nothing;
  const operation& receive = job.receive(0, 2, 0, nothing);
  const memory::socket link = join(secret);
  send(link, raw(frame));
  expect_end(link);
  CHECK(job.finish(receive) == outcome::peer_failed);
  CHECK_THAT(receive.failure->cause, Contains(cause));
}

TEST_CASE_METHOD(stranger, "frames arrive whole, wherever the stream is cut", "[tcp][clear]") {
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  std::vector<bytes> messages;
  bytes stream;
  for (std::uint64_t i = 0; i < 60; ++i) {
    const bytes& data =
        messages.emplace_back(noise(random() % 3 == 0 ? random() % 3000 : random() % 40, i));
    const tcp::prefix start{{data.size() << 8 | 2ULL << 32, 0, i},
                            static_cast<std::uint32_t>(data.size()),
                            tcp::prefix::kind::frame};
    std::ranges::copy(raw(start), std::back_inserter(stream));
    std::ranges::copy(data, std::back_inserter(stream));
  }
  std::vector<bytes> into;
  into.reserve(messages.size());
  const operation* last = nullptr;
  for (const bytes& each : messages)
    last = &job.receive(0, 2, 0, into.emplace_back(each.size()), ~0ULL);
  const memory::socket link = join(secret);
  tcp::prepare(link, std::chrono::seconds(30));
  for (std::span<const std::byte> rest = stream; !rest.empty(); job[0].poll()) {
    const std::size_t part =
        std::min<std::size_t>(1 + random() % (random() % 4 == 0 ? 900 : 30), rest.size());
    send(link, std::exchange(rest, rest.subspan(part)).first(part));
  }
  CHECK(job.finish(*last) == outcome::success);
  CHECK((into == messages));
}

} // namespace
} // namespace herald::test
