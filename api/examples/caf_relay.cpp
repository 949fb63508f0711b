// A CAF application. Each rank has an actor, and the actors pass a counter round the ranks.
// Herald's results reach them as ordinary messages, on CAF's own scheduler.

#include <iostream>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <herald/caf.hpp>

#ifdef CAF_VERSION_MAJOR // Only 1.x has it.
#include <caf/init_global_meta_objects.hpp>

CAF_BEGIN_TYPE_ID_BLOCK(relay, first_custom_type_id)
CAF_ADD_TYPE_ID(relay, (herald::result<herald::message>))
CAF_ADD_TYPE_ID(relay, (herald::result<herald::status>))
CAF_ADD_TYPE_ID(relay, (herald::result<void>))
CAF_END_TYPE_ID_BLOCK(relay)
#endif

namespace {

constexpr long laps = 100;

caf::behavior relay(caf::event_based_actor* self, const herald::communicator& world,
                    long* last_seen) {
  const herald::destination next{.to = (world.rank() + 1) % world.size()};
  const long end = laps * world.size();
  const auto fail = [self](const herald::error& cause) {
    std::cerr << cause.message() << '\n';
    self->quit(caf::sec::runtime_error);
  };
  if (world.rank() == 0) herald::deliver(world.async_send(std::array{1L}, next), self);
  herald::deliver(world.async_receive(), self);
  return {
      [=](const herald::result<herald::message>& received) {
        if (!received) return fail(received.error());
        const long counter = *last_seen = received->as<long>()[0];
        if (counter < end) herald::deliver(world.async_send(std::array{counter + 1}, next), self);
        if (counter + world.size() <= end) {
          herald::deliver(world.async_receive(), self);
        } else {
          herald::deliver(world.async_barrier(), self);
        }
      },
      [=](const herald::result<herald::status>& sent) {
        if (!sent) fail(sent.error());
      },
      [=](const herald::result<void>& /*everyone has finished*/) { self->quit(); },
  };
}

} // namespace

int main() try {
#ifdef CAF_VERSION_MAJOR // Only 1.x has it.
  caf::init_global_meta_objects<caf::id_block::relay>();
  caf::core::init_global_meta_objects();
#endif
  caf::actor_system_config config;
  caf::actor_system system(config);
  const herald::runtime runtime =
      herald::runtime::start().value(); // It stops before the system does.
  const herald::communicator world = runtime.world();
  long last_seen = 0;
  system.spawn(relay, world, &last_seen);
  system.await_all_actors_done();
  if (world.rank() == 0) std::cout << "the counter reached " << last_seen << '\n';
  return last_seen > (laps - 1) * world.size() ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
