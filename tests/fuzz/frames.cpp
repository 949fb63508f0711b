// Any frames from one peer, to a runtime that is busy with it. No actor may fail, and once the peer
// has gone, all that needed it must have ended.

#include "actors/checkpoint/recording.hpp"
#include "actors/recovery/agreement.hpp"
#include "actors/request_handler/wire.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/simulator/transfer.hpp"

namespace herald::test::fuzz {
namespace {

using namespace simulator;
namespace own_context = actors::own_context;

constexpr int forger = 1;
constexpr std::size_t escape = 0xff;

/// Mostly one that means something, since no search would find those among 2^64.
std::uint64_t take_word(std::string_view& input) {
  constexpr std::array<std::uint64_t, 6> special{own_context::markers,
                                                 own_context::motions,
                                                 own_context::wave_notices,
                                                 own_context::waves,
                                                 1 << 20,
                                                 ~std::uint64_t{0}};
  const std::size_t choice = take_byte(input);
  if (choice < escape - special.size()) return choice;
  if (choice != escape) return special[escape - 1 - choice];
  std::uint64_t word = 0;
  take_bytes(input, sizeof word).copy(reinterpret_cast<char*>(&word), sizeof word);
  return word;
}

void run_frames(std::string_view input) {
  dice luck(0);
  std::deque<transfer> work;
  std::optional<actors::recording> log;
  std::optional<actors::agreement> call;
  actors::operation cut;
  actors::operation agreed;
  cluster job({1, {}, {64, 4'000, 4, actors::large_path::automatic, true, 1000}, 2}, luck);
  actors::core& core = job.core_of(0);
  const actors::communicator& world = job.world_of(0);
  const std::size_t choices = take_byte(input);
  if ((choices & 1) != 0) {
    cut.kind = action::cut;
    cut.log = &log.emplace(actors::recording{world});
    core.start(cut);
  }
  if ((choices & 2) != 0) core.start(call.emplace(world, 0), agreed);
  for (const std::size_t size : {8U, 200U}) {
    work.emplace_back().send(core, world, forger, 1, bytes(size), action::send_synchronous);
    work.emplace_back().receive(core, world, forger, size, size);
  }
  if ((choices & 4) != 0) core.cancel(work.front().work);
  job.run();

  while (!input.empty()) {
    const std::size_t kind = take_byte(input);
    const std::uint64_t first = (kind & 0x3f) | take_byte(input) << 8 | take_word(input) << 32;
    const transport::frame_header header{first, take_word(input), take_word(input)};
    const auto payload = std::as_bytes(std::span(take_bytes(input, take_byte(input))));
    job.net.forge(forger, 0, header, {payload.begin(), payload.end()});
    if ((kind & 0x80) != 0) job.run();
    if ((kind & 0x40) != 0) work.emplace_back().receive(core, world, forger, header[2], 100);
  }
  job.run();
  job.net.kill(forger);
  job.run();
  for (const transfer& each : work) require(each.work.settled(), "an operation outlasts its peer");
}

std::vector<std::string> sample_frames() {
  using actors::wire::kind;
  const auto frame = [](kind what, int size, int number, int value, const std::string& payload) {
    return std::string{char(int(what) | 0x80), char(size),  forger,
                       char(number),           char(value), char(payload.size())} +
           payload;
  };
  std::string offer(sizeof(actors::wire::terms), '\0');
  offer[0] = 100;
  const std::string motion = actors::motion{
      {actors::motion::kind::estimate, forger, 0, 1, 0, 0},
      {1, 2, {2}, {2}}}.encode();
  const std::string messages =
      frame(kind::eager, 8, 0, 8, "12345678") + frame(kind::eager_sync, 6, 0, 3, "123") +
      frame(kind::eager_sync, 6, 0, 3, "456") + frame(kind::offer, 0, 0, 200, offer) +
      frame(kind::data, 0, 0, 0, std::string(100, 'x')) +
      frame(kind::withdraw, 0, 0, 3, std::string("\1\0\0\0\0\0\0\0", 8));
  const std::string answers = frame(kind::fetched, 0, 0, 0, "") + frame(kind::clear, 0, 1, 9, "") +
                              frame(kind::credit, 0, 0, 99, "") +
                              frame(kind::need_credit, 0, 0, 99, "");
  const std::string news = frame(kind::eager_sync, 0, escape - 1, 2, "") +
                           frame(kind::eager, int(motion.size()), escape - 2, 0, motion) +
                           frame(kind::obituary, 0, 2, 1, "") +
                           frame(kind::revocation, 0, 0, 0, "");
  return {'\0' + messages, '\1' + messages, '\0' + answers, '\4' + answers, '\3' + news + messages};
}

} // namespace

const target frames{"frames", run_frames, sample_frames};

} // namespace herald::test::fuzz
