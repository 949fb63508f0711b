#include <clocale>

#include "api/tools/herald/top/frame.hpp"
#include "api/tools/herald/top/heat_map.hpp"
#include "tests/api/tools/watched.hpp"
#include "tests/support/catch.hpp"

namespace herald::tools::top {
namespace {

using namespace std::literals;
using Catch::Contains;

/// In the two seconds between its readings, each rank has sent the next 2,000 messages of 1 KiB.
job_history ring_of(unsigned size, const std::string& name = "ring") {
  job_history job{"id", name, size, {}};
  for (unsigned rank = 0; rank < size; ++rank) {
    auto& [before, latest] = job.ranks[rank];
    before.uptime = 1s;
    before.sent = before.sent_to[(rank + 1) % size] = {500, 500 << 10};
    latest.uptime = 3s;
    latest.doing = name;
    latest.sent = latest.sent_to[(rank + 1) % size] = {2500, 2500 << 10};
    latest.actors.assign(9, {.name = name, .lent = 150, .mailed = 50, .busy_ns = 500'000'000});
  }
  return job;
}

std::string text_of(const lines& frame) {
  std::string all;
  for (const line& each : frame) all += each.text() + '\n';
  return all;
}

TEST_CASE("a frame fills any screen exactly, and shows the selected rank", "[top]") {
  REQUIRE(std::setlocale(LC_CTYPE, "C.UTF-8") != nullptr);
  const unsigned size = GENERATE(1U, 5U, 120U);
  const alphabet letters = GENERATE(alphabet::ascii, alphabet::unicode);
  const std::vector jobs{ring_of(size, "世界\x1b[2J\n\xff世界世界世界世界世界世界世界"),
                         ring_of(1)};
  const auto is_safe = [&](char c) { return c < 0 ? letters == alphabet::unicode : c >= ' '; };
  using enum view::pane;
  for (const view::pane shown : {all, ranks, actors, traffic}) {
    for (const area screen :
         {area{1, 1}, {7, 2}, {40, 3}, {40, 8}, {41, 24}, {100, 12}, {200, 60}}) {
      CAPTURE(size, shown, screen.width, screen.height);
      const lines frame = screen_frame(jobs, {0, size - 1, shown}, screen, letters);
      REQUIRE(frame.size() == screen.height);
      std::vector<int> marked;
      for (const line& each : frame) {
        REQUIRE(each.width() == screen.width);
        REQUIRE(std::ranges::all_of(each.text(), is_safe));
        if (each.pieces[0].look == style::selected) marked.push_back(std::stoi(each.text()));
      }
      if (screen.height >= 3 && (shown == all || shown == ranks))
        CHECK(marked == std::vector{static_cast<int>(size) - 1});
    }
  }
  CHECK(line("a世界").fit(4).text() == "a世 ");
}

TEST_CASE("rates come from the last two readings", "[top]") {
  const std::string frame = plain_frame(std::vector{ring_of(2)}, {}, 120, alphabet::ascii);
  CHECK_THAT(frame, Catch::Matches(R"([^]*\n +1 +0 +ring +0% +1\.0k +1\.0 MiB [^]*)"));
  CHECK_THAT(frame, Catch::Matches(R"([^]*\nring +100 +75% +25% [^]*)"));
}

TEST_CASE("the heat map bins a large job, and knows of senders on other hosts", "[top]") {
  job_history job = ring_of(400);
  job.ranks.erase(job.ranks.find(300), job.ranks.end());
  job.ranks[0].latest.received_from[399] = {1, 40'000 << 10};
  CHECK_THAT(text_of(heat_map(job, {40, 7}, alphabet::ascii)),
             Catch::StartsWith("BYTES/s, row to column, by 100\n"
                               "    0   200 \n"
                               "  0 ##--. . \n"
                               "100 . ##--. \n"
                               "200 . . ##--\n"
                               "300 **. . . \n"));
}

TEST_CASE("with no terminal, top finds the user's jobs and prints a plain frame", "[top]") {
  const test::finished result = test::watching(R"sh(
    ln -s "$BUILD/tests/watched" $'w\e[2J世'
    launch 3 $'./w\e[2J世'
    herald top --interval 0.05
    LC_ALL=C COLUMNS=40 herald top $(pid_of 2) --interval 0.05 >narrow
    grep -c '[^ -~]\|.\{41\}' narrow || cat narrow
    finish)sh");
  INFO(result.error);
  CHECK(result.status == 0);
  CHECK_THAT(result.out, !Contains("\x1b") && Contains("w\\x1b[2J世: 3 ranks") &&
                             Contains("running") && Contains("MPI_Recv") &&
                             Contains("request_handler") && Contains("1 · · ██\n"));
  CHECK_THAT(result.out, Contains("\n0\nw\\x1b[2J\\u4e16: 3 ranks") &&
                             Contains("ACTORS OF RANK 2") && Contains("1 . . ##\n"));
}

TEST_CASE("in a terminal, top follows keys, sizes and the job's end, and tidies up", "[top]") {
  const test::finished result = test::watching(R"sh(launch 3 watched
    tmux() { command tmux -u -S socket "$@"; }
    shows() { tmux capture-pane -p >screen; grep -q "$1" screen; }
    expect() { echo "$1"; eventually shows "$1"; }
    command tmux -D -u -S socket -f /dev/null >/dev/null &
    eventually test -S socket
    cat >session <<END
      stty -g >before
      bash -c 'echo \$\$ >top.pid; exec herald top $job --interval 0.1'; echo "status \$?"
      stty -g | cmp - before && echo restored; read
      herald top $job --interval 0.1; echo "quit \$?"; read
END
    tmux new-session -d -x 130 -y 30 "PATH='$PATH' bash session"
    expect 'WAITS OF RANK 0.*row to column'
    tmux send-keys Down Down Down Up;  expect 'WAITS OF RANK 1'
    tmux send-keys a;                  expect 'ACTORS OF RANK 1'
    tmux send-keys a;                  expect 'WAITS OF RANK 1'
    tmux resize-window -x 40 -y 30;    expect '^BYTES SO FAR'
    expect '^1 · · ██'
    tmux resize-window -x 40 -y 8
    tmux send-keys Tab Tab;            expect ' of .* actors'
    kill -TERM $(<top.pid);            expect 'status 143'
    expect restored
    [[ $(tmux display -p '#{alternate_on} #{cursor_flag}') == '0 1' ]]
    tmux send-keys Enter;              expect MPI_Recv
    finish;                            expect '3 ranks, ended'
    expect '2 .*exited'
    tmux send-keys q;                  expect 'quit 0')sh");
  INFO(result.out << result.error);
  CHECK(result.status == 0);
}

} // namespace
} // namespace herald::tools::top
