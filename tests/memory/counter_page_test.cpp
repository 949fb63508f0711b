#include "memory/counters/counter_page.hpp"

#include <sys/wait.h>

#include <csignal>
#include <random>
#include <thread>

#include "memory/counters/page_reading.hpp"
#include "memory/encoding/text.hpp"
#include "tests/support/catch.hpp"

namespace herald::memory {
namespace {

constexpr std::array columns{metric{"sent", "Help."},
                             metric{"name", "Help.", metric_kind::text, 4}};

TEST_CASE("another process reads the counters of a stopped one, with their names", "[memory]") {
  const pid_t child = ::fork();
  if (child == 0) {
    counter_page page;
    page.add("actor", "shm", {"frames", "Frames."}).add(41);
    page.add({"queued", "Help.", metric_kind::level}).set(7);
    page.add({"size_bytes", "Help.", metric_kind::histogram, 4, 8, 4})[2].add();
    page.post(notice::waits, "old");
    page.post(notice::waits, "the latest");
    std::raise(SIGSTOP);
    ::_exit(0);
  }
  ::waitpid(child, nullptr, WUNTRACED);
  const auto copies = capture_pages(child);
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);

  REQUIRE(copies.size() == 1);
  const page_content page = decode_page(copies[0]);
  REQUIRE(page.metrics.size() == 3);
  CHECK(page.value("actor", "frames", "shm") == 41);
  CHECK(page.metrics[0].help == "Frames.");
  CHECK(page.metrics[1].kind == metric_kind::level);
  CHECK(page.sum("", "queued") == 7);
  CHECK(page.metrics[2].bounds == std::vector<std::uint64_t>{8, 32});
  CHECK(page.metrics[2].samples.at(0).buckets == std::vector<std::uint64_t>{0, 0, 1});
  CHECK(page.bytes_of(notice::waits) == "the latest");
}

TEST_CASE("rows come and go, and those that do not fit still count", "[memory]") {
  counter_page page;
  const row_shape shape = page.add_shape("peer", columns);
  std::vector<std::unique_ptr<counter_row>> rows(40'000);
  for (auto& each : rows) (*(each = page.add_row(shape, "early")))[0].add();
  CHECK((*rows.back())[0].get() == 1);
  const std::uint64_t shown = decode_page(page.capture()).sum("peer", "sent");
  CHECK((shown > 10'000 && shown < rows.size()));

  rows.clear();
  const auto late = page.add_row(shape, "late");
  const page_content after = decode_page(page.capture());
  REQUIRE(after.find("peer", "sent")->samples.size() == 1);
  CHECK(after.find("peer", "sent", "late")->value == 0);
}

TEST_CASE("a tally is read as part of its row's count and bytes, and of its histogram",
          "[memory]") {
  counter_page page;
  const counter histogram = page.add({"size_bytes", "Help.", metric_kind::histogram, 4, 1, 4});
  const row_shape shape =
      page.add_shape("peer", std::array{metric{"things", "Help."}, metric{"bytes", "Help."},
                                        metric{"size_bytes", "Help.", metric_kind::tally, 6}});
  const auto first = page.add_row(shape, "first");
  const auto second = page.add_row(shape, "second");
  for (const std::size_t size : {0U, 1U, 2U, 4U, 4U, 5U}) (*first)[2 + size].add();
  (*second)[2 + 3].add(10);
  for (const counter count : {(*first)[0], histogram[2]}) count.add(); // One that is too large.
  for (const counter sum : {(*first)[1], histogram[3]}) sum.add(100);

  const std::string copy = page.capture();
  CHECK(decode_page(copy).metrics.size() == 3);
  const bool alone = GENERATE(false, true);
  const auto read = [&](const char* name) { return decode_page(copy, alone ? name : ""); };
  CHECK(read("things").value("peer", "things", "first") == 7);
  CHECK(read("things").value("peer", "things", "second") == 10);
  CHECK(read("bytes").value("peer", "bytes", "first") == 116);
  CHECK(read("size_bytes").sum("", "size_bytes") == 146);
  CHECK(read("size_bytes").find("", "size_bytes", "")->buckets ==
        std::vector<std::uint64_t>{2, 13, 2});
}

TEST_CASE("a reader never sees half of a notice or of a text", "[memory]") {
  counter_page page;
  const auto row = page.add_row(page.add_shape("peer", columns), "0");
  const std::jthread writer([&](const std::stop_token& stop) {
    for (unsigned i = 0; !stop.stop_requested(); ++i) {
      const std::string text(1 + i % 26, static_cast<char>('a' + i % 26));
      page.post(notice::waits, text);
      row->set_text(1, 4, text);
      if (i % 64 == 0) std::this_thread::yield();
    }
  });
  const auto is_whole = [](std::string_view text) {
    return text.empty() ||
           text == std::string(static_cast<std::size_t>(text[0] - 'a' + 1), text[0]);
  };
  for (int seen = 0; seen < 2000;) {
    const page_content now = decode_page(page.capture());
    const sample* name = now.find("peer", "name", "0");
    REQUIRE(is_whole(now.bytes_of(notice::waits)));
    REQUIRE((name == nullptr || is_whole(name->text)));
    seen += name != nullptr && !name->text.empty() ? 1 : 0;
  }
}

TEST_CASE("a damaged copy of a page is refused or read, and nothing worse", "[memory]") {
  counter_page page;
  page.add({"wait_seconds", "Help.", metric_kind::histogram, 4, 8, 4});
  const auto row = page.add_row(page.add_shape("peer", columns), "0");
  const std::array tallied{metric{"waits", "Help."}, metric{"waited_seconds", "Help."},
                           metric{"wait_seconds", "Help.", metric_kind::tally, 40}};
  const auto tally = page.add_row(page.add_shape("call", tallied), "0");
  const std::string whole = page.capture();
  CHECK_THROWS_WITH(decode_page(whole.substr(0, whole.size() - 1)), "a record is cut short");
  std::mt19937 random(5);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string copy = whole;
    for (int i = 0; i < 4; ++i) copy[random() % copy.size()] = static_cast<char>(random());
    try {
      decode_page(copy);
    } catch (const std::runtime_error&) {
      ++refused;
    }
  }
  CHECK((refused > 0 && refused < 2000));
}

TEST_CASE("any bytes become text that a terminal only shows", "[memory]") {
  CHECK(printable("größe \x1b[2J\n\xc2\x9b") == "größe \\x1b[2J\\x0a\\x9b");
  CHECK(valid_utf8("a\n\xc0\x80\xe2\x82") == "a\n\ufffd\ufffd\ufffd\ufffd");
  std::mt19937 random(7);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(random() % 12, ' ');
    for (char& each : bytes) each = static_cast<char>(random());
    const std::string shown = printable(bytes);
    REQUIRE(valid_utf8(shown) == shown);
    REQUIRE(std::ranges::none_of(shown, [](char each) { return each >= 0 && each < ' '; }));
  }
}

} // namespace
} // namespace herald::memory
