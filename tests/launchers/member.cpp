// member [MODE]: joins its job with no transport, checks every rank's address list, and prints its
// place.
//
//   together   keeps a second membership while it uses the first
//   again      joins once more after it has left
//   too_late   joins once more after it has left for good
//   abort      rank 1 aborts with status 42, while the others wait
//   vanish     ends with _exit after it has left for good

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <future>
#include <ranges>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "transport/bootstrap/bootstrap.hpp"

namespace {

using herald::transport::bootstrap;
using herald::transport::join_job;

/// As long as an address list may be, and full of what protocols might trip over.
std::string addresses(unsigned rank, unsigned round) {
  std::string text = fmt::format("secret:{}/{}", rank, round);
  while (text.size() < 1023) text += ";;tcp:[fe80::1%eth0],%s/%3B;";
  text.resize(1022);
  return text + ';';
}

void check_address_lists(bootstrap& job, unsigned round) {
  for (unsigned rank = 0; rank < job.place().size; ++rank) {
    if (job.addresses_of(rank) != addresses(rank, round))
      throw std::runtime_error(fmt::format("card {} of rank {} is damaged", round, rank));
  }
}

std::unique_ptr<bootstrap> join(unsigned round) {
  std::unique_ptr<bootstrap> job = join_job();
  job->exchange(addresses(job->place().rank, round));
  check_address_lists(*job, round);
  return job;
}

/// Rank 0 reads address lists while its other thread is in a barrier, which rank 1 is late for.
void join_beside(bootstrap& first) {
  if (first.place().rank == 1) ::usleep(100'000);
  auto second = std::async(std::launch::async, join, 1);
  do {
    check_address_lists(first, 0);
  } while (second.wait_for(std::chrono::milliseconds(5)) != std::future_status::ready);
  second.get()->finish();
  check_address_lists(first, 0);
}

} // namespace

int main(int argc, char** argv) try {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  const std::unique_ptr<bootstrap> job = join(0);
  const herald::transport::job_place place = job->place();
  if (place.ranks_on_host != place.size &&
      (std::cmp_not_equal(place.hosts.size(), place.size) ||
       std::ranges::count_if(std::views::iota(0, place.hosts.size()), [&](int rank) {
         return place.hosts[rank] == place.hosts[static_cast<int>(place.rank)];
       }) != place.ranks_on_host))
    throw std::runtime_error("the map of hosts is missing or wrong");
  if (mode == "together") join_beside(*job);
  if (mode == "abort") {
    if (place.rank != 1) ::pause();
    job->abort(42, false);
    ::_exit(42);
  }
  if (mode == "again" && place.rank == 1) ::usleep(100'000); // The others are back by then.
  job->finish();
  for (unsigned round = 1; mode == "again" && round < 3; ++round) join(round)->finish();
  if (mode == "vanish" || mode == "too_late") herald::transport::expect_no_more_runtimes();
  if (mode == "too_late") join(1)->finish();
  if (mode == "vanish" && place.rank != 0) ::usleep(200'000);
  fmt::print("{}/{} program {}, {} here, {}\n", place.rank, place.size, place.program,
             place.ranks_on_host, place.spans_hosts ? "spread" : "local");
  std::fflush(stdout);
  if (mode == "vanish") ::_exit(0);
} catch (const std::exception& failure) {
  fmt::print(stderr, "member: {}\n", failure.what());
  return 1;
}
