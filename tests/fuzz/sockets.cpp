// What a TCP connection may bring: before the key is proved, and after.

#include "memory/encoding/record_bytes.hpp"
#include "tests/fuzz/listener.hpp"
#include "tests/fuzz/targets.hpp"
#include "transport/tcp/handshake.hpp"
#include "transport/tcp/rank_address.hpp"
#include "transport/tcp/stream.hpp"

namespace herald::test::fuzz {
namespace {

namespace tcp = transport::tcp;

std::string payloads_in(std::string_view input, std::size_t moods, std::size_t piece_bytes) {
  listener owner(moods);
  const tcp::options settings{};
  tcp::transport_context context(owner, settings, tcp::counters(owner));
  socket_pair link;
  const tcp::connection ours{memory::socket(std::move(link.ours))};
  tcp::stream_reader reader(context, ours, {});
  tcp::stream_reader::scratch space;
  while (!reader.ending()) {
    feed(link.theirs.get(), take_bytes(input, piece_bytes));
    if (input.empty()) ::shutdown(link.theirs.get(), SHUT_WR);
    do reader.read(space);
    while (reader.stalled());
  }
  return owner.heard;
}

/// How the bytes are cut up and taken must make no difference.
void run_stream(std::string_view input) {
  const std::size_t moods = take_byte(input);
  const std::size_t piece_bytes = 1 + take_byte(input);
  input = input.substr(0, 16 << 10); // A socket has room for that.
  require(payloads_in(input, moods, piece_bytes) == payloads_in(input, 0, input.size()),
          "a stream's frames depend on its pieces");
}

std::vector<std::string> sample_streams() {
  std::string bytes = "\3\77";
  for (const std::uint32_t size : {0U, 8U, 33U, 1500U}) {
    memory::put(bytes, tcp::prefix{{1, 2, 3}, size, tcp::prefix::kind::frame});
    for (std::uint32_t i = 0; i < size; ++i) bytes += static_cast<char>(i);
  }
  memory::put(bytes, tcp::prefix{{}, 0, tcp::prefix::kind::goodbye});
  return {bytes};
}

/// Nobody without the key gets in, or adds to the connection of one who has it.
void run_handshake(std::string_view input) {
  static const transport::secret_key secret = transport::secret_key::random();
  const std::size_t role = take_byte(input) % 4;
  socket_pair link;
  const int other_end = link.theirs.get();
  using side = tcp::tls_session::role;
  tcp::handshake ours(memory::socket(std::move(link.ours)), {secret},
                      role == 0 ? side::dialer : side::acceptor, tcp::encryption::always);
  tcp::handshake theirs(memory::socket(std::move(link.theirs)), {secret}, side::dialer,
                        tcp::encryption::always);
  if (role == 2) {
    require(!theirs.await_proof() && !ours.await_request() && theirs.await_proof(),
            "the right key is not accepted");
  }
  if (role == 3) {
    allowing<std::invalid_argument>([&] { tcp::rank_address::parse(input); });
    require(!secret.unseal(input), "a forged text is unsealed");
  }
  allowing<tcp::handshake_failure>([&] {
    for (const std::size_t piece_bytes = 1 + take_byte(input); !input.empty();) {
      feed(other_end, take_bytes(input, piece_bytes));
      if (role == 0) {
        require(!ours.await_proof(), "a stranger passes for the acceptor");
      } else {
        require(!ours.await_request(), "a request passes that TLS has not protected");
      }
    }
  });
}

std::vector<std::string> sample_handshakes() {
  std::vector<std::string> all{std::string("\0\7", 2), "\1\7", "\2\7",
                               "\3" + std::string(64, 'a') + ",127.0.0.1:7000,[::1]:1"};
  const socket_pair link;
  tcp::tls_session stranger(link.ours.get(), {}, tcp::tls_session::role::dialer);
  stranger.shake_hands();
  for (const std::byte each : stranger.output()) all[1] += static_cast<char>(each);
  all[0] += all[1].substr(2);
  memory::put(all[2], tcp::connect_request(1, "shm:host/name#3.0;"));
  return all;
}

} // namespace

const target stream{"stream", run_stream, sample_streams};
const target handshake{"handshake", run_handshake, sample_handshakes};

} // namespace herald::test::fuzz
