// Protocols as peers above the channel. The one here is added without touching any other.

#include <future>

#include "tests/support/catch.hpp"
#include "tests/support/local_job.hpp"

namespace herald::test {
namespace {

namespace frame = actors::frame;

struct post_parcel {
  int to;
  const bytes* data;
};

/// Carries parcels of any size to other ranks, which keep their credit until they `open` them.
class parcel_service final : public actors::protocol {
public:
  static constexpr std::size_t max_eager_bytes = 100'000;

  using protocol::handle;
  using protocol::protocol;

  void handle(const post_parcel& message) {
    actors::link& to = channel_.to({static_cast<std::uint32_t>(message.to), 0});
    operation& send = transfers_.emplace_back();
    send.begin();
    send.done = false;
    send.peer = to.peer;
    send.number = transfers_.size();
    send.data = memory::buffer::of(message.data->data(), message.data->size());
    to.waiting.push_back(send);
    on_credit(to);
    note_unfinished();
  }

  void open_all() { credit_.release(std::exchange(unopened_bytes_, 0)); }
  bool is_idle() const { return std::ranges::all_of(transfers_, &operation::settled); }

  std::deque<bytes> parcels;
  std::optional<std::size_t> parcels_before_loss;

private:
  enum type : unsigned { eager, large = frame::message_types };

  void on_credit(actors::link& to) override {
    constexpr auto level = transport::urgency::urgent;
    while (operation* send = to.waiting.front()) {
      const std::size_t size = send->data.size;
      const bool is_large = size > max_eager_bytes;
      if (!is_large && !actors::flow_control::try_pay(to, std::int64_t(size)))
        return credit_.ask(to, std::int64_t(size));
      to.waiting.pop_front();
      if (is_large) {
        channel_.send_control(to, frame::make(large, send->number, 0), level,
                              frame::bytes_of(bulk_.expose(to, *send)));
      } else {
        channel_.send(to, frame::make(eager, 0, 0, size), send->data, level, send);
      }
    }
  }

  void on_frame(actors::link& from, const frame::header& header, frame::bytes payload) override {
    if (frame::type_of(header) == eager) {
      bytes& room = parcels.emplace_back(frame::size_of(header));
      credit_.charge(from, std::ssize(room));
      unopened_bytes_ += std::ssize(room);
      actors::channel::receive(from, {room.data(), room.size()}, room.size(), payload);
      return;
    }
    const actors::remote_buffer source = actors::bulk_transfer::read_request(from, payload);
    operation& sink = transfers_.emplace_back();
    sink.begin();
    sink.done = false;
    sink.number = frame::number_of(header);
    sink.data = {parcels.emplace_back(source.size).data(), sink.size = source.size};
    bulk_.fetch(from, sink, source.place);
  }

  void on_peer_lost(const actors::peer_lost& /*news*/, actors::link* /*with*/) override {
    parcels_before_loss = parcels.size();
  }

  std::deque<operation> transfers_;
  std::int64_t unopened_bytes_ = 0;
};

/// Holds an actor's turn on another thread, as a slow handler would.
class held_turn {
public:
  explicit held_turn(actors::actor& target)
      : holder_([&target, this] {
          const auto stay = [&] {
            taken_.set_value();
            released_.get_future().wait();
          };
          while (!target.lend(stay)) target.run();
        }) {
    taken_.get_future().wait();
  }
  held_turn(const held_turn&) = delete;
  held_turn& operator=(const held_turn&) = delete;
  ~held_turn() {
    released_.set_value();
    holder_.join();
  }

private:
  std::promise<void> taken_;
  std::promise<void> released_;
  std::thread holder_;
};

struct parcel_job {
  static constexpr std::size_t budget_bytes = 1 << 20;

  void post(const bytes& data) {
    job[0].progress().submit(actors::port<post_parcel>(services[0]), {1, &data});
    job[0].progress().leave();
  }

  void await_parcels(std::size_t count) {
    job.run_until([&] {
      return services[1]->parcels.size() == count && services[0]->is_idle() &&
             services[1]->is_idle();
    });
    job.catch_up(0, 1);
  }

  std::array<parcel_service*, 2> services{};
  local_job job{2,
                {{"HERALD_PROGRESS", "manual"},
                 {"HERALD_KEEP_TURNS", "off"},
                 {"HERALD_TRANSPORTS", GENERATE("shm", "tcp")}},
                [this](unsigned rank, actors::core_options& options) {
                  options.add_protocols = [this, rank](actors::actor_system& system) {
                    services[rank] =
                        &system.add_protocol<parcel_service>("parcels", {{budget_bytes, 2}});
                  };
                }};
};

TEST_CASE_METHOD(parcel_job, "a new protocol gets frames, credit and bulk transfers", "[channel]") {
  std::deque<bytes> sent;
  for (const std::size_t size : {0U, 32U, 33U, 90'000U, 90'000U, 3'000'000U, 5U})
    post(sent.emplace_back(noise(size, size)));
  await_parcels(sent.size());
  CHECK((services[1]->parcels == sent));
  CHECK(local_job::count("parcels", "lent_messages") >= 2 * sent.size());
}

TEST_CASE_METHOD(parcel_job, "a protocol that is out of credit holds up no other", "[channel]") {
  const bytes data = noise(50'000, 1);
  constexpr std::size_t count = 30;
  for (std::size_t i = 0; i < count; ++i) post(data);
  for (int round = 0; round < 100; ++round) job.catch_up(0, 1);
  const std::size_t arrived = services[1]->parcels.size();
  CHECK((arrived > count / 2 && arrived * data.size() <= budget_bytes));

  REQUIRE(services[1]->lend([&] { services[1]->open_all(); }));
  await_parcels(count);
}

TEST_CASE_METHOD(parcel_job,
                 "a slow protocol holds up no other, and gets a peer's frames before its end",
                 "[channel]") {
  const bytes data = noise(100, 2);
  post(data);
  await_parcels(1);
  {
    const held_turn slow(*services[1]);
    for (int i = 0; i < 20; ++i) post(data);
    job.catch_up(0, 1); // These messages lie behind the parcels, on the same link.
    job[0].stop();
    for (int step = 0; step < 1000; ++step) job[1].poll();
  }
  job.run_until([&] { return services[1]->parcels_before_loss.has_value(); });
  CHECK(services[1]->parcels_before_loss == 21);
}

TEST_CASE("threads on different communicators share no request handler", "[channel]") {
  local_job job(2, {{"HERALD_PROGRESS", "manual"}, {"HERALD_KEEP_TURNS", "off"}});
  const auto handler_of = [&](int rank, std::uint64_t context) -> actors::actor& {
    return job[rank]
        .actors()
        .requests.each[actors::request_handlers::index_for(context)]
        .start.target();
  };
  std::set<const actors::actor*> used{&handler_of(0, actors::world_context)};
  std::uint64_t context = 0;
  while (used.size() < actors::shard_count)
    REQUIRE(used.insert(&handler_of(0, context = job[0].new_context())).second);

  const held_turn busy_sender(handler_of(0, actors::world_context));
  const held_turn busy_receiver(handler_of(1, actors::world_context));
  const bytes data = noise(GENERATE(8U, 500'000U), 3);
  bytes into(data.size());
  operation send;
  send.data = memory::buffer::of(data.data(), data.size());
  actors::communicator{actors::group(2), 0, context}.aim(send, 1, 7);
  operation receive;
  receive.kind = action::receive;
  receive.data = {into.data(), into.size()};
  actors::communicator{actors::group(2), 1, context}.expect(receive, 0, 7, 0);
  job[0].start(send);
  job[1].start(receive);
  CHECK((job.finish(receive) == outcome::success && job.finish(send) == outcome::success));
  CHECK((into == data));
}

TEST_CASE("a request handler that has refused credit gives it once another has made room",
          "[channel]") {
  local_job job(2, {{"HERALD_PROGRESS", "manual"}, {"HERALD_UNEXPECTED_BUDGET", "1MiB"}});
  const bytes data(10'000);
  constexpr int flood = 200;
  for (int i = 0; i < flood; ++i) job.send(0, 1, 1, data);
  job.catch_up(0, 1);

  const actors::communicator other{actors::group(2), 0, job[0].new_context()};
  std::deque<operation> sends;
  const auto goes_eagerly = [&] {
    operation& send = sends.emplace_back();
    send.data = memory::buffer::of(data.data(), data.size());
    other.aim(send, 1, 0);
    job[0].start(send);
    for (int round = 0; round < 5; ++round) job.catch_up(0, 1);
    return send.settled();
  };
  while (goes_eagerly()) REQUIRE(sends.size() < flood);
  bytes into(data.size());
  for (int i = 0; i < flood; ++i) job.finish(job.receive(1, 0, 1, into));
  job.catch_up(0, 1);
  CHECK(goes_eagerly());
  for (const int rank : {0, 1}) job[rank].stop();
}

TEST_CASE("a program with one caller keeps to the first request handler", "[channel]") {
  local_job job(1, {{"HERALD_PROGRESS", "manual"}});
  job[0].set_one_caller(true);
  for (std::uint64_t i = 0; i < actors::shard_count; ++i)
    CHECK(actors::request_handlers::index_for(job[0].new_context()) == 0);
}

} // namespace
} // namespace herald::test
