// What a peer may send to the verbs and ofi transports.

#include <map>

#include "tests/fuzz/listener.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/support/data.hpp"
#include "transport/ofi/frame_reader.hpp"
#include "transport/verbs/datagram_stream.hpp"
#include "transport/verbs/streamed_frames.hpp"

namespace herald::test::fuzz {
namespace {

namespace ofi = transport::ofi;
using transport::verbs::streamed_frames;

void run_datagrams(std::string_view input) {
  using transport::verbs::datagram_stream;
  constexpr std::uint32_t first = ~0U - 3; // So that the counts wrap round.
  const auto take_number = [&] {
    return first + static_cast<std::uint32_t>(static_cast<std::int8_t>(take_byte(input)));
  };
  datagram_stream stream(first);
  datagram_stream::time_point now;
  std::uint32_t delivered = first;
  while (!input.empty()) {
    const std::size_t choices = take_byte(input);
    if ((choices & 1) != 0 && !stream.is_window_full()) stream.append({std::byte{1}}, false, now);
    if ((choices & 2) != 0) stream.on_time(now += std::chrono::milliseconds(choices));
    stream.transmit([&](const datagram_stream::outgoing& /*each*/) { return (choices & 4) == 0; });
    const std::uint32_t number = take_number();
    const std::uint32_t acknowledged = take_number();
    const auto flags = static_cast<std::uint32_t>(take_byte(input) << (choices & 24));
    const auto frame = std::as_bytes(std::span(&number, (choices & 32) != 0 ? 1 : 0));
    stream.receive({0, number, acknowledged, flags}, frame, now, [&](datagram_stream::frame got) {
      require(std::ranges::equal(got, std::as_bytes(std::span(&delivered, 1))),
              "a frame is out of order");
      if ((choices & 64) == 0) ++delivered;
      return (choices & 64) == 0;
    });
    require(stream.written() - stream.acknowledged() <= datagram_stream::most_in_flight,
            "more has been acknowledged than was sent");
  }
}

std::vector<std::string> sample_datagrams() {
  return {std::string("\x21\0\0\0\x21\2\1\4\x23\1\2\1\x61\3\3\0\x22\3\4\1", 20)};
}

std::string payloads_streamed(std::string_view input, std::size_t moods, std::size_t piece_bytes) {
  listener owner(moods);
  streamed_frames stream;
  const auto deliver = [&](const transport::frame_header& header,
                           std::span<const std::byte> payload) {
    return owner.deliver({}, header, payload);
  };
  allowing<transport::broken_protocol>([&] {
    while (!input.empty()) {
      stream.append(take_bytes(input, piece_bytes));
      while (!stream.take(deliver)) continue;
    }
  });
  return owner.heard;
}

void run_streamed(std::string_view input) {
  const std::size_t moods = take_byte(input);
  const std::size_t piece_bytes = 1 + take_byte(input);
  require(payloads_streamed(input, moods, piece_bytes) == payloads_streamed(input, 0, input.size()),
          "a control link's frames depend on its pieces");
}

std::vector<std::string> sample_streamed() {
  std::string bytes = "\1\12";
  for (const std::size_t size : {0U, 8U, 33U, 300U})
    bytes += streamed_frames::encode(noise(sizeof(transport::frame_header) + size, 0));
  return {bytes};
}

constexpr std::size_t numbers_before_the_first = 16; // So that some messages are stale.

/// Each message is its number, its length and its bytes. The frames must be the same as if the
/// messages had come once each, in order, to a host that refuses none.
void run_messages(std::string_view input) {
  ofi::frame_reader::directory readers;
  listener moody(take_byte(input));
  ofi::frame_reader shuffled(moody, readers, {});
  std::map<std::uint32_t, bytes> by_number;
  while (!input.empty()) {
    const auto number = static_cast<std::uint32_t>(take_byte(input) - numbers_before_the_first);
    const std::size_t length = take_byte(input);
    const auto typed = std::as_bytes(std::span<const char>(take_bytes(input, length)));
    const bytes message(typed.begin(), typed.end());
    while (!shuffled.receive(number, message)) continue;
    if (!message.empty()) by_number.try_emplace(number, message);
  }
  listener willing(0);
  ofi::frame_reader in_order(willing, readers, {});
  for (std::uint32_t number = 0; by_number.contains(number); ++number)
    in_order.receive(number, by_number[number]);
  require(shuffled.delivered() == in_order.delivered() && moody.heard == willing.heard,
          "a link's frames depend on the order of its messages");
}

std::vector<std::string> sample_messages() {
  std::string all = "\1";
  for (const std::size_t number : {2U, 0U, 3U, 1U, 2U}) {
    bytes payload = noise(number * 9, number);
    std::array<std::byte, 255> room{};
    std::size_t length = 0;
    for (const std::size_t size : {payload.size(), payload.size() / 2})
      length += ofi::lay_out(&room[length], {number}, {payload.data(), payload.size()}, 0, size);
    all += {static_cast<char>(number + numbers_before_the_first), static_cast<char>(length)};
    all.append(reinterpret_cast<const char*>(room.data()), length);
  }
  return {all};
}

} // namespace

const target datagrams{"datagrams", run_datagrams, sample_datagrams};
const target streamed{"streamed", run_streamed, sample_streamed};
const target messages{"messages", run_messages, sample_messages};

} // namespace herald::test::fuzz
