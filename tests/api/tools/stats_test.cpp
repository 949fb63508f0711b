// `herald stats`, Prometheus's format and the HTTP endpoint.

#include "api/tools/herald/stats.hpp"

#include <unistd.h>

#include <random>

#include <nlohmann/json.hpp>

#include "actors/metrics/prometheus.hpp"
#include "memory/encoding/text.hpp"
#include "tests/api/tools/watched.hpp"
#include "tests/support/catch.hpp"

namespace herald::test {
namespace {

using Catch::Contains;
using nlohmann::json;

/// Adds `serve`, which launches a job with an endpoint, and sets `$address` and `$url`.
finished serving(const std::string& script) {
  return watching(R"sh(
    curl() { command curl --silent --noproxy '*' "$@"; }
    serve() {
      HERALD_METRICS_HTTP=${port:-0} launch "$@"
      address=$(herald stats $job | jq -r '.ranks[].metrics.runtime.http_address // empty')
      url=http://$address/metrics
    }
    )sh" + script);
}

/// A page with scopes and metrics that no runtime has.
actors::snapshot page_with(const std::string& name) {
  static constexpr std::array columns{
      memory::metric{"spin_seconds", "A \\ and a \"."},
      memory::metric{"job", "Text.", memory::metric_kind::text, 32},
      memory::metric{"lag_seconds", "Lags.", memory::metric_kind::histogram, 4, 1'000'000, 10}};
  memory::counter_page page;
  actors::identity who;
  who.job = "j";
  who.program = name;
  who.contacts = {{1, "a secret"}};
  page.post(memory::notice::identity, who.encode());
  const auto row = page.add_row(page.add_shape("wheel", columns), "left");
  (*row)[0].set(1'500'000'000);
  row->set_text(1, 32, name);
  for (std::size_t i = 0; i < 3; ++i) (*row)[33 + i].set(i + 1);
  (*row)[36].set(250'000'000);
  return actors::snapshot(page.capture());
}

TEST_CASE("both formats show metrics that they have never heard of, and no key", "[stats]") {
  const std::array runtimes{page_with("p")};
  const std::string text = actors::prometheus_text(runtimes);
  CHECK_THAT(text, Catch::EndsWith(R"(
# HELP herald_wheel_job Text.
# TYPE herald_wheel_job gauge
herald_wheel_job{herald_job="j",rank="0",wheel="left",its_job="p"} 1
# HELP herald_wheel_lag_seconds Lags.
# TYPE herald_wheel_lag_seconds histogram
herald_wheel_lag_seconds_bucket{herald_job="j",rank="0",wheel="left",le="0.001"} 1
herald_wheel_lag_seconds_bucket{herald_job="j",rank="0",wheel="left",le="0.01"} 3
herald_wheel_lag_seconds_bucket{herald_job="j",rank="0",wheel="left",le="+Inf"} 6
herald_wheel_lag_seconds_sum{herald_job="j",rank="0",wheel="left"} 0.25
herald_wheel_lag_seconds_count{herald_job="j",rank="0",wheel="left"} 6
# HELP herald_wheel_spin_seconds_total A \\ and a ".
# TYPE herald_wheel_spin_seconds_total counter
herald_wheel_spin_seconds_total{herald_job="j",rank="0",wheel="left"} 1.5
)"));
  const std::string document = tools::stats_json(runtimes);
  CHECK(json::parse(document)["ranks"][0]["metrics"]["wheel"]["left"] == R"({
    "spin_seconds": 1.5, "job": "p",
    "lag_seconds": {"count": 6, "sum": 0.25, "buckets": [{"up_to": 0.001, "count": 1},
                    {"up_to": 0.01, "count": 2}, {"up_to": null, "count": 3}]}})"_json);
  CHECK_THAT(text + document, !Contains("secret"));
}

TEST_CASE("any name stays inside its label or its string", "[stats]") {
  const std::vector<std::string> pieces{"\"",   "\\",   "\n",       "\r",     "\x1b[2J",
                                        "\x7f", "n",    "} 1",      ",",      "#",
                                        "\xff", "\xe4", "\xc2\x9b", "\u2028", "世"};
  const unsigned seed = GENERATE(range(0U, 300U));
  std::mt19937 random(seed);
  std::string name;
  for (auto count = random() % 12; count > 0; --count) name += pieces[random() % pieces.size()];
  CAPTURE(seed);
  const std::array runtimes{page_with(name)};

  // These three escapes mean the same in JSON, whose parser refuses bare quotes and controls.
  const std::string text = actors::prometheus_text(runtimes);
  const std::size_t start = text.find("its_job=") + 8;
  const std::string quoted = text.substr(start, text.find("} 1\n", start) - start);
  CHECK(memory::printable(quoted) == quoted);
  const auto value = json::parse(quoted).get<std::string>();
  CHECK(memory::printable(value) == memory::printable(name));
  CHECK(std::ranges::count(value, '\n') == std::ranges::count(name, '\n'));

  const std::string document = tools::stats_json(runtimes);
  CHECK(std::ranges::all_of(document, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }));
  CHECK(json::parse(document)["ranks"][0]["program"] == memory::valid_utf8(name));
}

TEST_CASE("a computing, a blocked and a stopped rank can all be read", "[stats]") {
  const finished result = watching(R"sh(launch 3 watched
    kill -STOP $(pid_of 2)
    eventually grep -q '^State:.T' /proc/$(pid_of 2)/status
    echo "[$(herald stats $job), $(herald stats $(pid_of 1)), $(herald stats $(pid_of 1) --job),"
    echo "$(pid_of 1)]"
    kill -CONT $(pid_of 2)
    finish)sh");
  INFO(result.error);
  REQUIRE(result.status == 0);
  json answers = json::parse(result.out);
  json& ranks = answers[0]["ranks"];
  REQUIRE(ranks.size() == 3);
  for (unsigned rank = 0; rank < 3; ++rank) {
    CHECK(ranks[rank]["rank"] == rank);
    CHECK(ranks[rank]["program"] == "watched");
    CHECK(ranks[rank]["stopped"] == (rank == 2));
    CHECK(ranks[rank]["waiting"].size() == (rank == 0 ? 0 : 1));
    json& next = ranks[rank]["metrics"]["peer"][std::to_string((rank + 1) % 3)];
    CHECK(next["transport"] == "shm");
    CHECK(next["sent_eager_messages"] >= 10);
    CHECK(next["sent_rendezvous_bytes"] == 1 << 20);
  }
  CHECK(answers[1]["ranks"].size() == 1);
  CHECK(answers[1]["ranks"][0]["pid"] == answers[3]);
  CHECK(answers[2]["ranks"].size() == 3);
}

TEST_CASE("a process that cannot be read gets an error that says why", "[stats]") {
  const std::string tool = GENERATE("herald stats ", "herald top ");
  const auto [argument, reason] =
      GENERATE(table<std::string, std::string>({{"2000000000", "there is no process"},
                                                {"$$", "runs no Herald"},
                                                {"0", "PID"},
                                                {"soon", "PID"}}));
  const finished result = shell(tool + argument + "; exit");
  CHECK(result.status != 0);
  CHECK(result.out.empty());
  CHECK_THAT(result.error, Contains(reason));
}

TEST_CASE("a job can be read by its user and by root, and by nobody else", "[other_user]") {
  if (::geteuid() != 0) {
    WARN("SKIPPED: only root can act as other users.");
    return;
  }
  const finished result = watching(R"sh(
    cp "$BUILD"/bin/herald "$BUILD"/tests/watched "$BUILD"/lib/lib{herald.so.0,mpi_abi.so.1} .
    chmod -R a+rX .
    as() { LD_LIBRARY_PATH=. exec setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}"; }
    as 61001 ./watched >pids & job=$!
    eventually test -s pids
    herald stats $job | jq .ranks[0].size
    (as 61001 ./herald stats $job) | jq .ranks[0].size
    (as 61002 ./herald stats $job) || echo refused
    (as 61002 ./herald top) || echo unseen
    finish)sh");
  CHECK(result.out == "1\n1\nrefused\nunseen\n");
  CHECK_THAT(result.error, Contains("only its own user and root") && Contains("no Herald job"));
}

TEST_CASE("the manual lists every metric with its kind, and no other", "[stats]") {
  const finished result = serving(R"sh(serve 2 watched
    export SERVICE_KEY=$(herald key); sluggish serve >service & server=$!; eventually test -s service
    service ask $(<service) unknown 2>/dev/null || true
    mpiexec -n 2 buggy locks & putter=$!
    mapped() { herald stats $putter --format prometheus | grep '^# TYPE herald_peer_.*_mapped_'; }
    eventually mapped >/dev/null 2>&1
    { curl $url; mapped; herald stats $server --format prometheus | grep '^# TYPE herald_handler_'; } |
      awk '$2 == "TYPE" { print $3, $4 }' | sort >real
    awk -F ' *[|] *' '
      /^### / { prefix = match($0, /`.*`/) ? substr($0, RSTART + 1, RLENGTH - 2) "_" : "" }
      $3 ~ /^(total|level|peak|text|histogram)$/ {
        type = $3 == "total" ? "_total counter" : $3 == "histogram" ? " histogram" : " gauge"
        count = split($2, names, /`/)
        for (i = 2; i < count; i += 2) print "herald_" prefix names[i] type
      }' "$SOURCE/docs/metrics.md" | sed s/_CODE// | sort | diff - real
    wc -l <real)sh");
  INFO(result.out << result.error);
  REQUIRE(result.status == 0);
  CHECK(std::stoi(result.out) > 30);
}

TEST_CASE("one port serves all ranks while they compute, in every mode", "[endpoint]") {
  const std::string mode = GENERATE("auto", "thread", "manual");
  const finished result = serving("export HERALD_PROGRESS=" + mode + R"sh(
    serve 3 watched $'a"\\\n\e[2J\xff世'
    echo ${address%:*}
    curl --fail $url | tee scraped | promtool check metrics
    herald stats $job --format prometheus | promtool check metrics
    grep -c '^herald_peer_sent_rendezvous_bytes_total.* 1048576$' scraped
    grep -o 'name="a.*' scraped | uniq
    for rank in 0 1 2; do grep -lx herald-metrics /proc/$(pid_of $rank)/task/*/comm || true; done >thread
    wc -l <thread
    grep SigBlk "$(dirname "$(<thread)")/status" | cut -f 2 | cut -c 9-
    finish)sh");
  CHECK(result.out ==
        "127.0.0.1\n3\n"
        R"(name="a\"\\\n\\x1b[2J�世"} 1)"
        "\n1\n7ffbfeff\n");
  CHECK(result.error.empty());
  CHECK(result.status == 0);
}

TEST_CASE("the endpoint refuses what it does not serve, and outlasts rude clients", "[endpoint]") {
  const finished result = serving(R"sh(serve 1 watched
    status() { curl -o /dev/null -w '%{http_code} ' "$@"; }
    dial() { exec {fd}<>/dev/tcp/${address/:/\/}; }
    status "$url?x=1"; status ${url}x; status -d x $url; status -H "X: $(printf %09000d 0)" $url
    dial; printf 'nonsense\r\n\r\n' >&$fd; head -n 1 <&$fd
    dial; printf 'HEAD /met' >&$fd; sleep 0.1; printf 'rics HTTP/1.0\r\n\r\n' >&$fd
    sed -n '1p;$p' <&$fd
    before=$(ls /proc/$(pid_of 0)/fd | wc -l)
    for _ in {1..50}; do
      dial
      dial; printf 'GET /met' >&$fd
      dial; printf 'GET /metrics HTTP/1.1\r\n\r\n' >&$fd
      dial; printf 'GET /metrics HTTP/1.1\r\n\r\n' >&$fd; exec {fd}>&-
    done
    status $url
    (($(ls /proc/$(pid_of 0)/fd | wc -l) <= before + 16))
    finish)sh");
  CHECK(result.out == "200 404 405 431 HTTP/1.1 400 Bad Request\r\nHTTP/1.1 200 OK\r\n\r\n200 ");
  CHECK(result.status == 0);
}

TEST_CASE("a port that is taken costs one warning, and is free once its job ends", "[endpoint]") {
  const finished result = serving(R"sh(serve 1 watched
    HERALD_METRICS_HTTP=$address mpiexec -n 4 scenario
    curl $url | grep -c ^herald_info
    finish; rm finish
    port=$address serve 2 watched
    curl $url | grep -c ^herald_info
    finish)sh");
  CHECK(result.out == "1\n2\n");
  CHECK_THAT(result.error, Catch::Matches("herald: warning: HERALD_METRICS_HTTP.* in use\n"));
}

TEST_CASE("Prometheus scrapes a job, and gives back its figures and names", "[prometheus]") {
  const finished result = serving(R"sh(serve 3 watched $'a"\\\n世'
    echo "scrape_configs: [{job_name: t, scrape_interval: 1s, static_configs: [{targets: ['$address']}]}]" >p.yml
    prometheus --config.file p.yml --storage.tsdb.path data --web.listen-address 127.0.0.1:0 2>log &
    eventually grep -q 'Server is ready' log
    eventually grep -q 'Listening on' log
    server=$(sed -n 's/.*Listening on" address=//p' log)
    ask() { curl $server/api/v1/query --data-urlencode "query=$1" | jq -ce ".data.result[0]$2 // empty"; }
    eventually ask 'sum(herald_peer_sent_rendezvous_bytes_total{job="t"})' '.value[1]'
    ask 'herald_communicator_name{rank="2",communicator="0"}' .metric.name)sh");
  INFO(result.error);
  CHECK(result.out == R"("3145728")"
                      "\n"
                      R"("a\"\\\n世")"
                      "\n");
}

} // namespace
} // namespace herald::test
