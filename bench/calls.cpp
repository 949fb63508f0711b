// mpiexec --bind-to none -n 2 calls: requests and replies of 8 bytes, through Herald's request
// handlers and through CAF's remote actors over loopback, with 1 and with 64 under way.

#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/io/middleman.hpp>
#include <herald/herald.hpp>

#include "samples.hpp"

namespace {

constexpr std::chrono::seconds length{2};

struct run {
  bool goes_on() const { return bench::clock::now() < start + length; }

  void note(bench::clock::time_point sent) {
    end = bench::clock::now();
    times.add(end - sent);
    ++count;
  }

  double rate() const {
    return static_cast<double>(count) / std::chrono::duration<double>(end - start).count();
  }

  void print(const char* name, int window) {
    std::printf("%-7s %2d under way  %9.0f calls/s   p50 %8.2f us   p99 %8.2f us\n", name, window,
                rate(), times.percentile(0.5), times.percentile(0.99));
  }

  bench::clock::time_point start = bench::clock::now();
  bench::clock::time_point end;
  bench::samples times;
  long count = 0;
};

herald::task<> keep_calling(herald::communicator world, run& record) {
  for (std::array<std::int64_t, 1> number{}; record.goes_on(); ++number[0]) {
    const bench::clock::time_point sent = bench::clock::now();
    const herald::result<herald::message> reply = co_await world.async_call(1, "next", number);
    if (reply->as<std::int64_t>()[0] != number[0] + 1) throw std::runtime_error("a wrong reply");
    record.note(sent);
  }
}

run with_herald(const herald::communicator& world, int window) {
  herald::completion_queue queue = herald::completion_queue::open(world).value();
  herald::server server(world, queue);
  server.handle("next", [](const herald::message& number) {
    return std::array{number.as<std::int64_t>()[0] + 1};
  });
  run record;
  std::vector<herald::task<>> callers;
  for (int i = 0; i < window && world.rank() == 0; ++i)
    callers.push_back(keep_calling(world, record));
  queue.run(herald::when_all(std::move(callers)));
  queue.run(herald::when_all(world.async_barrier()));
  return record;
}

void request(caf::event_based_actor* self, const caf::actor& server, run* record,
             std::int64_t number) {
  const bench::clock::time_point sent = bench::clock::now();
  self->request(server, caf::infinite, number).then([=](std::int64_t reply) {
    if (reply != number + 1) throw std::runtime_error("a wrong reply");
    record->note(sent);
    if (record->goes_on()) request(self, server, record, reply);
  });
}

run with_caf(const herald::communicator& world, int window, caf::atom_value policy) {
  caf::actor_system_config config;
  config.load<caf::io::middleman>().set("scheduler.policy", policy);
  caf::actor_system system(config);
  run record;
  if (world.rank() == 1) {
    const caf::actor server =
        system.spawn([] { return caf::behavior{[](std::int64_t number) { return number + 1; }}; });
    world.send(std::array{*system.middleman().publish(server, 0, "127.0.0.1")}, {.to = 0}).value();
    world.async_barrier().wait().value();
    caf::anon_send_exit(server, caf::exit_reason::user_shutdown);
    return record;
  }
  const caf::actor server =
      *system.middleman().remote_actor("127.0.0.1", world.receive()->as<std::uint16_t>()[0]);
  record = {};
  system.spawn([&](caf::event_based_actor* self) {
    for (int i = 0; i < window; ++i) request(self, server, &record, 0);
  });
  system.await_all_actors_done();
  world.async_barrier().wait().value();
  return record;
}

} // namespace

int main() {
  const herald::runtime runtime = herald::runtime::start().value();
  const herald::communicator world = runtime.world();
  if (world.size() != 2) return std::fputs("calls needs 2 ranks\n", stderr), 2;
  for (const int window : {1, 64}) {
    run herald = with_herald(world, window);
    // CAF gets the better of its two schedulers.
    run stealing = with_caf(world, window, caf::atom("stealing"));
    run sharing = with_caf(world, window, caf::atom("sharing"));
    if (world.rank() != 0) continue;
    run& caf = stealing.rate() > sharing.rate() ? stealing : sharing;
    caf.print("CAF", window);
    herald.print("Herald", window);
    std::printf("ratio %.1f\n", herald.rate() / caf.rate());
  }
}
