// Any frames from one peer, to a runtime that is busy with it. No actor may fail, and once the peer
// has gone, all that needed it must have ended.

#include "actors/protocols/checkpoint/recording.hpp"
#include "actors/protocols/matching/wire.hpp"
#include "actors/protocols/recovery/agreement.hpp"
#include "actors/protocols/recovery/failure_detector.hpp"
#include "actors/protocols/recovery/revocation_actor.hpp"
#include "actors/protocols/rma/wire.hpp"
#include "actors/protocols/rpc/server.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/simulator/transfer.hpp"

/// A peer may announce more than can be allocated, and Herald must then get null, as from malloc.
[[gnu::visibility("default")]] const char* sanitizer_options() asm("__asan_default_options");
const char* sanitizer_options() {
  return "allocator_may_return_null=1";
}

namespace herald::test::fuzz {
namespace {

using namespace simulator;
namespace own_context = actors::own_context;

constexpr int forger = 1;
constexpr std::size_t escape = 0xff;

/// Mostly one that means something, since no search would find those among 2^64.
std::uint64_t take_word(std::string_view& input) {
  constexpr std::array<std::uint64_t, 5> special{
      own_context::markers, own_context::checkpoint_notices, own_context::checkpoints, 1 << 20,
      ~std::uint64_t{0}};
  const std::size_t choice = take_byte(input);
  if (choice < escape - special.size()) return choice;
  if (choice != escape) return special[escape - 1 - choice];
  std::uint64_t word = 0;
  take_bytes(input, sizeof word).copy(reinterpret_cast<char*>(&word), sizeof word);
  return word;
}

namespace rpc = actors::rpc;

/// A server for the handler "h", which holds one call and answers the rest, and a call of its own
/// with a stream and a region.
struct calls {
  void start(actors::core& core, const actors::communicator& world) {
    server = std::make_shared<rpc::server>(world.context, nullptr, rpc::server::limits{2, 2});
    core.add_server(*server);
    core.add_handler(*server, server->handlers.emplace_back(rpc::handler_slot{"h", nullptr}));
    core.start_rpc(accept, action::accept_call, server.get());
    made->flags = rpc::wire::has_stream;
    made->region = std::make_shared<rpc::lent_region>(rpc::lent_region{lent, {}});
    made->extras = {0, lent.size(), rpc::wire::options::may_read | rpc::wire::options::may_write};
    reply.peer = world.members.peer(forger);
    core.start_rpc(reply, action::call, static_cast<rpc::call*>(made.get()));
    core.start_rpc(item, action::read_item, static_cast<rpc::call*>(made.get()));
  }

  void serve(actors::core& core) {
    while (accept.settled()) {
      if (rpc::incoming_call* earlier = std::exchange(held, server->accepted)) {
        earlier->reply = rpc::owned_data::copy_of(earlier->arguments.text());
        core.finish(*earlier);
      }
      core.start_rpc(accept, action::accept_call, server.get());
    }
  }

  ~calls() {
    delete[] reply.data.base;
    delete[] item.data.base;
  }

  std::array<std::byte, 100> lent{};
  std::shared_ptr<rpc::server> server;
  rpc::call_ptr<rpc::outgoing_call> made{new rpc::outgoing_call, false};
  rpc::incoming_call* held = nullptr;
  actors::operation accept;
  actors::operation reply;
  actors::operation item;
};

void run_frames(std::string_view input) {
  dice luck(0);
  std::deque<transfer> work;
  std::optional<actors::recording> log;
  std::optional<actors::agreement> call;
  actors::operation cut;
  actors::operation agreed;
  calls both_ways;
  cluster job({1, {}, {64, 4'000, 4, 1 << 20, actors::large_path::automatic, true, 1000}, 2}, luck);
  actors::core& core = job.core_of(0);
  const actors::communicator& world = job.world_of(0);
  const std::size_t choices = take_byte(input);
  if ((choices & 1) != 0)
    core.start(actors::checkpoint_step::cut, log.emplace(actors::recording{world}), cut);
  if ((choices & 2) != 0) core.start(call.emplace(world, 0), agreed);
  for (const std::size_t size : {8U, 200U}) {
    work.emplace_back().send(core, world, forger, 1, bytes(size), action::send_synchronous);
    work.emplace_back().receive(core, world, forger, size, size);
  }
  if ((choices & 4) != 0) core.cancel(work.front().work);
  both_ways.start(core, world);
  job.run();

  while (!input.empty()) {
    const std::size_t then = take_byte(input);
    const std::uint64_t first = take_byte(input) | take_byte(input) << 8 | take_word(input) << 32;
    const transport::frame_header header{first, take_word(input), take_word(input)};
    const auto payload = std::as_bytes(std::span(take_bytes(input, take_byte(input))));
    job.net.forge(forger, 0, header, {payload.begin(), payload.end()});
    if ((then & 1) != 0) job.run();
    both_ways.serve(core);
    if ((then & 2) != 0) work.emplace_back().receive(core, world, forger, header[2], 100);
  }
  job.run();
  job.net.kill(forger);
  job.run();
  for (const transfer& each : work) require(each.work.settled(), "an operation outlasts its peer");
  require(both_ways.reply.settled() && both_ways.item.settled(), "a call outlasts its peer");
}

std::vector<std::string> sample_frames() {
  enum protocol {
    matching = 0,
    rpc_actor = 4,
    rma_target = 6,
    recovery,
    revocation,
    agreement,
    checkpoint
  };
  const auto frame = [](protocol to, auto type, std::size_t size, int number, int value,
                        const std::string& payload = "") {
    return std::string{1,           char(to | int(type) << 4), char(size), forger, char(number),
                       char(value), char(payload.size())} +
           payload;
  };
  using kind = actors::wire::type;
  using own = actors::frame::type;
  using detector = actors::failure_detector::type;
  std::string request(sizeof(actors::remote_buffer), '\0');
  request[0] = 100;
  actors::rma_wire::header flush{};
  flush.what = actors::verb::flush;
  flush.traits = flush.wants_answer;
  const std::string agreement_message = actors::agreement_message{
      {actors::agreement_message::kind::estimate, forger, 0, 1, 0, 0},
      {1, 2, {2}, {2}}}.encode();
  const std::string messages =
      frame(matching, kind::eager, 8, 0, 8, "12345678") +
      frame(matching, kind::eager_sync, 6, 0, 3, "123") +
      frame(matching, kind::eager_sync, 6, 0, 3, "456") +
      frame(matching, kind::request_to_send, 0, 0, 200, request) +
      frame(matching, own::data, 0, 0, 0, std::string(100, 'x')) +
      frame(matching, kind::withdraw, 0, 0, 3, std::string("\1\0\0\0\0\0\0\0", 8));
  const std::string answers =
      frame(matching, own::done, 0, 0, 0) + frame(matching, own::clear_to_send, 0, 1, 9) +
      frame(matching, own::credit, 0, 0, 99) + frame(matching, own::need_credit, 0, 0, 99);
  const std::string news = frame(matching, kind::eager_sync, 0, escape - 1, 2) +
                           frame(checkpoint, 2, 0, 2, 0) +
                           frame(agreement, 0, agreement_message.size(), 0, 0, agreement_message) +
                           frame(recovery, detector::failure, 0, 2, 1) +
                           frame(revocation, actors::revocation_actor::type::pass_on, 0, 0, 1);
  using access = actors::rma_wire::to_target;
  const std::string accesses = frame(rma_target, access::put, 6, 0, 0, "123") +
                               frame(rma_target, access::put, 6, 0, 0, "456") +
                               frame(rma_target, access::request, sizeof flush, 1, 0,
                                     {reinterpret_cast<char*>(&flush), sizeof flush}) +
                               frame(rma_target, access::large_request, 0, 2, 0, request) +
                               frame(rma_target, own::data, 0, 0, 0, std::string(100, '\1'));
  const auto call_frame = [](auto type, rpc::wire::label label, const std::string& payload) {
    const std::uint64_t source = actors::frame::source_of(label.header({}, 0));
    return std::string{1, char(rpc_actor | int(type) << 4), char(payload.size()), char(escape)} +
           std::string(reinterpret_cast<const char*>(&source), sizeof source) +
           std::string{char(label.id), 0, char(payload.size())} + payload;
  };
  using form = rpc::wire::type;
  using part = rpc::wire::kind;
  const rpc::wire::options pull{0, 10, rpc::wire::options::may_read, 5, 1};
  const std::string calling =
      frame(rpc_actor, own::credit, 0, 0, 99) +
      call_frame(form::message, {part::request, 1, rpc::wire::has_stream, 1}, "123h") +
      call_frame(form::message, {part::callers_item, 1}, "456") +
      call_frame(form::announcement, {part::request, 2, 0, 1},
                 request + std::string(8, '\0') + "h") +
      frame(rpc_actor, own::data, 0, 0, 0, std::string(100, 'x')) +
      call_frame(form::message, {part::request, 3, rpc::wire::region_access, 0, sizeof pull},
                 {reinterpret_cast<const char*>(&pull), sizeof pull}) +
      frame(rpc_actor, form::cancel, 0, 2, 0) +
      call_frame(form::message, {part::callees_item, 1}, "7") +
      call_frame(form::message, {part::reply, 1}, "89");
  return {'\0' + calling, '\0' + messages,        '\1' + messages, '\0' + answers,
          '\4' + answers, '\3' + news + messages, '\0' + accesses};
}

} // namespace

const target frames{"frames", run_frames, sample_frames};

} // namespace herald::test::fuzz
