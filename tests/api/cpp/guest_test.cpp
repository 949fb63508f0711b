// What a program may count on when it takes Herald in.

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <set>

#include "tests/api/cpp/ranks.hpp"
#include "tests/support/catch.hpp"

namespace herald::test {
namespace {

namespace fs = std::filesystem;

std::set<int> numbers_in(const char* folder) {
  std::set<int> found;
  for (const fs::directory_entry& each : fs::directory_iterator(folder))
    found.insert(std::stoi(each.path().filename()));
  return found;
}

std::set<int> open_descriptors() {
  std::set<int> found = numbers_in("/proc/self/fd");
  std::erase_if(found, [](int fd) { return ::fcntl(fd, F_GETFD) < 0; });
  return found;
}

/// The lines of a file that contain `word`.
std::string lines_with(const fs::path& path, std::string_view word) {
  std::string found;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.find(word) != std::string::npos) found += line + '\n';
  }
  return found;
}

/// Opens links, a queue's bells and the callback thread.
void use_everything(ranks& job) {
  std::promise<void> called;
  job.world.async_barrier().then(background, [&](const result<>&) { called.set_value(); });
  called.get_future().get();
  job.queue.run(when_all(job.world.async_receive(),
                         job.world.async_send(std::string(200'000, 'x'), {.to = job.next})));
  job.meet_in_loop();
}

TEST_CASE("runtimes come and go, and leave no descriptor, mapping or signal handler behind") {
  {
    ranks first; // A sanitizer takes what it needs with the first thread.
    use_everything(first);
  }
  const std::set<int> descriptors = open_descriptors();
  for (int round = 0; round < 5; ++round) {
    const std::string handlers =
        lines_with("/proc/self/status", "SigCgt") + lines_with("/proc/self/status", "SigIgn");
    ranks job;
    use_everything(job);
    for (const int fd : open_descriptors())
      CHECK((descriptors.contains(fd) || (::fcntl(fd, F_GETFD) & FD_CLOEXEC) != 0));
    CHECK(lines_with("/proc/self/status", "SigCgt") + lines_with("/proc/self/status", "SigIgn") ==
          handlers);
    operation given_up = job.world.async_call(job.next, "nobody");
    given_up.cancel();
    job.meet();
    job.job.stop();
  }
  CHECK(open_descriptors() == descriptors);
  CHECK(lines_with("/proc/self/maps", "memfd:herald").empty());
}

TEST_CASE_METHOD(ranks, "Herald's threads take none of the program's signals") {
  use_everything(*this);
  int threads = 0;
  for (const int id : numbers_in("/proc/self/task")) {
    const fs::path status = fs::path("/proc/self/task") / std::to_string(id) / "status";
    if (lines_with(status, "Name:\therald").empty()) continue;
    ++threads;
    const std::uint64_t blocked = std::stoull(lines_with(status, "SigBlk").substr(8), nullptr, 16);
    for (const int signal : {SIGINT, SIGTERM, SIGCHLD, SIGALRM, SIGUSR1})
      CHECK((blocked >> (signal - 1) & 1) == 1);
  }
  CHECK(threads == (has_background_thread() ? 2 : 1));
}

TEST_CASE_METHOD(ranks, "an idle runtime with a queue, a server and deadlines never wakes") {
  use_everything(*this);
  const server service(world, queue);
  world.async_receive().expires_after(1h).then(background, [](const auto&) {});
  meet_in_loop();
  const auto switches = [] {
    rusage all{};
    rusage mine{};
    ::getrusage(RUSAGE_SELF, &all);
    ::getrusage(RUSAGE_THREAD, &mine);
    return all.ru_nvcsw - mine.ru_nvcsw;
  };
  cool_down();
  const long before = switches();
  int wakes = 0;
  for (; readable(300ms); ++wakes) queue.poll();
  CHECK(wakes <= 2); // A slower rank may still connect, and a sanitizer has a thread of its own.
  CHECK(switches() - before <= 10);
  CHECK(runtime::start()); // No rank sends again until all have looked.
}

TEST_CASE_METHOD(ranks, "two runtimes in one process keep their messages apart") {
  ranks other(settings{{"HERALD_PROGRESS", "thread"}});
  other.world.send("other"sv, {.to = next}).value();
  world.send("this"sv, {.to = next}).value();
  CHECK(world.receive()->text() == "this");
  meet();
  job.stop();
  CHECK(other.world.receive()->text() == "other");
}

TEST_CASE("a runtime answers new peers while its process waits to start another") {
  if (!has_background_thread()) return;
  ranks job;
  operation receive = job.world.async_receive();
  if (job.world.rank() == 0) job.world.send("x"sv, {.to = 1, .synchronous = true}).value();
  CHECK(runtime::start());
}

TEST_CASE("warnings go to the program's sink") {
  std::vector<std::string> lines;
  ::setenv("HERALD_PROGRES", "auto", 1);
  runtime job =
      runtime::start({}, [&](std::string_view line) { lines.emplace_back(line); }).value();
  ::unsetenv("HERALD_PROGRES");
  CHECK(lines.size() == (job.world().rank() == 0 ? 1 : 0));
  job.world().async_receive().then(background,
                                   [](const auto&) { throw std::logic_error("careless"); });
  job.stop();
  CHECK_THAT(lines.back(), Catch::Contains("careless"));
}

TEST_CASE("a forked child gets errors and may unwind, and its parent is unharmed") {
  std::optional<ranks> job(std::in_place);
  use_everything(*job);
  const std::string data(200'000, 'x');
  std::optional<server> service(std::in_place, job->world, job->queue);
  operation receive = job->world.async_receive({.tag = 1});
  operation send = job->world.async_send(data, {.to = job->next, .tag = 2});
  if (const pid_t child = ::fork(); child != 0) {
    int status = -1;
    ::waitpid(child, &status, 0);
    CHECK(status == 0);
  } else {
    const bool refused = job->world.send(data, {.to = 0}) == errc::stopped &&
                         receive.wait() == errc::stopped && job->job.snapshot() == errc::stopped &&
                         job->world.async_barrier().wait() == errc::stopped &&
                         job->queue.poll() == 0 && runtime::start() == errc::start_failed;
    receive = {};
    send = {};
    service.reset();
    job.reset();
    ::_exit(refused ? 0 : 1);
  }
  job->meet();
  job->world.send("after"sv, {.to = job->next, .tag = 1}).value();
  CHECK(receive.wait()->text() == "after");
  CHECK(job->world.receive({.tag = 2})->size() == data.size());
  CHECK(send.wait());
}

TEST_CASE_METHOD(ranks, "a rank's stop is noticed while its child still holds its sockets") {
  meet();
  std::array<int, 2> leash{};
  REQUIRE(::pipe(leash.data()) == 0);
  const pid_t child = ::fork();
  ::close(leash[child == 0 ? 1 : 0]);
  if (char nothing = 0; child == 0) ::_exit(static_cast<int>(::read(leash[0], &nothing, 1)));
  if (world.rank() == 1) CHECK(world.receive({.from = 0}) == errc::peer_closed);
  job.stop();
  CHECK(runtime::start());
  ::close(leash[1]);
  ::waitpid(child, nullptr, 0);
}

} // namespace
} // namespace herald::test
