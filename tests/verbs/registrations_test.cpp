// What is registered, for how long, and what happens when its pages change.

#include <sys/wait.h>

#include "memory/os/mapping.hpp"
#include "tests/verbs/verbs_job.hpp"
#include "transport/verbs/memory_domain.hpp"
#include "transport/verbs/route.hpp"

namespace herald::test {
namespace {

constexpr std::size_t span_bytes = 512 << 10;

/// What the kernel keeps for processes, such as each "mr" or "qp". This is the only one in the
/// guest.
std::string kernel_list(const std::string& kind) {
  return shell("rdma resource show " + kind + " | grep ' pid '").out;
}

/// The child keeps its share of the pages while `meanwhile` writes to them.
void with_forked_child(const std::function<void()>& meanwhile) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(60);
    ::pause();
  }
  meanwhile();
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
}

/// Sends from `place` and receives into it.
void use_both_ways(verbs_job& job, std::byte* place, std::size_t seed) {
  bytes other(span_bytes);
  std::ranges::copy(noise(span_bytes, seed), place);
  job.pass({place, span_bytes}, {other.data(), span_bytes});
  REQUIRE((other == noise(span_bytes, seed)));
  other = noise(span_bytes, ~seed);
  job.pass({other.data(), span_bytes}, {place, span_bytes});
  REQUIRE(std::equal(other.begin(), other.end(), place));
}

TEST_CASE("an address whose pages have changed is never served from the old ones", "[.verbs]") {
  verbs_job job(2, {{"HERALD_LARGE_PATH", GENERATE("pull", "push")}});
  const memory::mapping pages(span_bytes);
  std::byte* place = pages.data();
  const auto fresh = [](void* at, int flags) {
    return ::mmap(at, span_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1,
                  0);
  };
  use_both_ways(job, place, 1);

  REQUIRE(::munmap(place, span_bytes) == 0);
  REQUIRE(fresh(place, MAP_FIXED_NOREPLACE) == place);
  use_both_ways(job, place, 2);

  REQUIRE(::mremap(fresh(nullptr, MAP_POPULATE), span_bytes, span_bytes,
                   MREMAP_MAYMOVE | MREMAP_FIXED, place) == place);
  use_both_ways(job, place, 3);

  REQUIRE(::madvise(place, span_bytes, MADV_DONTNEED) == 0);
  use_both_ways(job, place, 4);

  with_forked_child([&] { use_both_ways(job, place, 5); });
  CHECK(verbs_count("registration_cache_hits") == 0);
  CHECK(verbs_count("staged_out_bytes") == 0);
}

TEST_CASE("Herald's own memory stays registered until it is freed", "[.verbs]") {
  verbs_job job(2, {{"HERALD_VERBS_RAILS", "1"}});
  for (std::size_t round = 0; round < 2; ++round) {
    {
      const memory::shared_heap::span one = job[0].heap()->allocate(span_bytes);
      const memory::shared_heap::span other = job[1].heap()->allocate(span_bytes);
      const auto pass = [&](std::size_t seed) {
        std::ranges::copy(noise(span_bytes, seed), one.data());
        job.pass({one.data(), span_bytes}, {other.data(), span_bytes});
        REQUIRE(std::ranges::equal(noise(span_bytes, seed), std::span(other.data(), span_bytes)));
      };
      pass(1);
      const growth registrations("registrations");
      for (std::byte* each : {one.data(), other.data()})
        REQUIRE(::madvise(each, span_bytes, MADV_DONTNEED) == 0);
      pass(2);
      with_forked_child([&] { pass(3); });
      CHECK(registrations() == 0);
      CHECK(verbs_count("staged_out_bytes") == 0);
      CHECK(verbs_count("registered_bytes") == 2 * span_bytes);
    }
    CHECK(verbs_count("registered_bytes") == 0);
  }
}

TEST_CASE("no more stays registered than the setting allows", "[.verbs]") {
  verbs_job job(2, {{"HERALD_VERBS_RAILS", "1"}, {"HERALD_VERBS_CACHE", "1MiB"}});
  std::deque<memory::shared_heap::span> spans;
  for (std::size_t round = 0; round < 4; ++round)
    use_both_ways(job, spans.emplace_back(job[1].heap()->allocate(span_bytes)).data(), round);
  CHECK(verbs_count("registered_bytes") == 2 * span_bytes);
}

TEST_CASE("a send's own bytes are open to its peer, and only until it ends", "[.verbs]") {
  verbs_job job;
  bytes data(3 * span_bytes);
  bytes into(span_bytes + 1);
  const std::string open = "mrlen " + std::to_string(into.size()) + " ";
  for (const bool is_cancelled : {false, true}) {
    operation& send = job.start(action::send, {data.data() + 5, into.size()});
    job.catch_up(0, 1);
    CHECK_THAT(kernel_list("mr"), Catch::Contains(open));
    if (is_cancelled) {
      job[0].cancel(send);
    } else {
      job.finish(job.start(action::receive, {into.data(), into.size()}));
    }
    CHECK(job.finish(send) == (is_cancelled ? outcome::cancelled : outcome::success));
    CHECK_THAT(kernel_list("mr"), !Catch::Contains(open));
  }
}

/// Reads one byte by RDMA, as a peer would that has this key.
bool can_read(transport::verbs::memory_domain& domain, const memory::remote_address& place) {
  using namespace transport::verbs;
  const auto& at = domain.port_of(0);
  std::byte into{};
  const auto landing = domain.pin(0, {&into, 1}, IBV_ACCESS_LOCAL_WRITE);
  const owned<ibv_cq> queue(ibv().create_cq(at.context.get(), 4, nullptr, nullptr, 0));
  ibv_qp_init_attr attributes{};
  attributes.send_cq = attributes.recv_cq = queue.get();
  attributes.cap = {1, 1, 1, 1, 0};
  attributes.qp_type = IBV_QPT_RC;
  const std::array<owned<ibv_qp>, 2> ends{
      owned<ibv_qp>(ibv().create_qp(domain.domain_of(0), &attributes)),
      owned<ibv_qp>(ibv().create_qp(domain.domain_of(0), &attributes))};
  for (const unsigned end : {0U, 1U}) {
    connect_reliably(ends.at(end).get(), at, {{}, std::chrono::seconds(8), address_of(at)}, {},
                     {ends.at(1 - end)->qp_num, 0});
  }
  ibv_sge entry{reinterpret_cast<std::uintptr_t>(&into), 1, landing->lkey};
  ibv_send_wr request{};
  request.sg_list = &entry;
  request.num_sge = 1;
  request.opcode = IBV_WR_RDMA_READ;
  request.send_flags = IBV_SEND_SIGNALED;
  request.wr.rdma = {place.address, place.keys[0]};
  ibv_send_wr* refused = nullptr;
  REQUIRE(ibv_post_send(ends[0].get(), &request, &refused) == 0);
  ibv_wc done{};
  while (ibv_poll_cq(queue.get(), 1, &done) == 0) std::this_thread::yield();
  return done.status == IBV_WC_SUCCESS;
}

TEST_CASE("a key to a part of Herald's own memory opens no byte around it", "[.verbs]") {
  verbs_job job(2, {{"HERALD_VERBS_RAILS", "1"}});
  auto& domain = static_cast<transport::verbs::memory_domain&>(*job[0].net().registrar());
  const memory::shared_heap::span memory = job[0].heap()->allocate(3 * span_bytes);
  memory::remote_key key = domain.expose_message({memory.data() + span_bytes, span_bytes});
  const memory::remote_address place = key.place;
  CHECK(can_read(domain, place + (span_bytes - 1)));
  CHECK_FALSE(can_read(domain, place + span_bytes));
  CHECK_FALSE(can_read(domain, {place.address - 1, place.keys}));
  key = {};
  CHECK_FALSE(can_read(domain, place));
}

/// Soft-RoCE gets a window only for a whole registration.
TEST_CASE("a key to Herald's own memory opens one message, and ends with it", "[.verbs]") {
  verbs_job job(2, {{"HERALD_VERBS_RAILS", "1"}});
  auto& domain = static_cast<transport::verbs::memory_domain&>(*job[0].net().registrar());
  const memory::shared_heap::span memory = job[0].heap()->allocate(span_bytes);
  ibv_context_ops& device = domain.port_of(0).context->ops;
  static const auto providers_bind = device.bind_mw;
  static ibv_mw_bind_info bound;
  device.bind_mw = [](ibv_qp* pair, ibv_mw* window, ibv_mw_bind* request) {
    bound = request->bind_info;
    return providers_bind(pair, window, request);
  };
  for (int round = 0; round < 2; ++round) {
    memory::remote_key key = domain.expose_message({memory.data(), span_bytes});
    const memory::remote_address place = key.place;
    CHECK(can_read(domain, place));
    CHECK(can_read(domain, place + (span_bytes - 1)));
    CHECK((bound.addr == place.address && bound.length == span_bytes));
    CHECK_FALSE(can_read(domain, {place.address, {bound.mr->rkey}}));
    key = {};
    CHECK_FALSE(can_read(domain, place));
  }
  CHECK(verbs_count("registration_cache_hits") == 1);
}

// jobs_test.cpp runs these two with other_adapters.cpp.

TEST_CASE("with no memory windows, each send from Herald's own memory is registered",
          "[.no_windows]") {
  verbs_job job(2, {{"HERALD_VERBS_RAILS", "1"}});
  const memory::shared_heap::span memory = job[0].heap()->allocate(span_bytes);
  bytes into(span_bytes);
  job.pass({memory.data(), span_bytes}, {into.data(), span_bytes});
  CHECK(verbs_count("pulled_bytes") == span_bytes);
  CHECK(verbs_count("registered_bytes") == 0);
}

TEST_CASE("an adapter that pages on demand reads into memory that is not registered", "[.paging]") {
  const std::string setting = GENERATE("on", "off");
  verbs_job job(2, {{"HERALD_VERBS_RAILS", "1"}, {"HERALD_VERBS_ON_DEMAND_PAGING", setting}});
  job.pass(span_bytes);
  CHECK(verbs_count("pulled_bytes") == span_bytes);
  CHECK(verbs_count("registrations") == (setting == "on" ? 1 : 2));
}

/// The kernel refuses to destroy an object that another still uses, and a leaked one keeps its
/// device open.
TEST_CASE("a runtime that ends gives everything back, even in the middle of transfers",
          "[.verbs]") {
  bytes data(8 * span_bytes);
  bytes into(data.size());
  {
    verbs_job job(2, {{"HERALD_PROGRESS", EACH_MODE}});
    CHECK_THAT(kernel_list("qp"), Catch::Contains("RTS"));
    job.send(0, 1, 1, data);
    job.send(1, 0, 2, data);
    job.finish(job.look(1, 0, 1, action::probe));
    job.receive(1, 0, 1, into);
  }
  for (const char* kind : {"qp", "cq", "mr", "srq", "pd", "ctx"}) CHECK(kernel_list(kind).empty());
}

} // namespace
} // namespace herald::test
