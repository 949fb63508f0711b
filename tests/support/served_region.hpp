#pragma once

#include "actors/client/region/region.hpp"
#include "actors/protocols/collective/kernels.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/local_job.hpp"

namespace herald::test {

using actors::verb;
using part_source = actors::part_options::source;

inline std::optional<actors::arithmetic> adding_words(actors::arithmetic::name called = {}) {
  static const memory::layout word = memory::layout::plain(sizeof(long));
  return actors::arithmetic{called, actors::arithmetic::effect::combine, &word,
                            actors::kernels::sum<long>};
}

inline memory::buffer words_in(const std::vector<long>& words) {
  return memory::buffer::of(words.data(), words.size() * sizeof(long));
}

/// A region whose only memory is at rank 0.
class served_region {
public:
  struct pending {
    operation receipt;
    actors::access_fault fault;
  };

  /// With `hosts`, a rank is told only of the parts on its own.
  served_region(unsigned size, part_source from, const char* transports = "shm",
                const std::vector<int>& hosts = {})
      : job(size, {{"HERALD_PROGRESS", "manual"}, {"HERALD_TRANSPORTS", transports}}, {}, hosts) {
    std::deque<operation> receipts;
    for (int rank = 0; rank < static_cast<int>(size); ++rank) {
      const bool has_memory = rank == 0 && from != part_source::dynamic;
      auto& made = parts.emplace_back(std::make_unique<actors::region>(
          job[rank], job[rank].world(),
          actors::part_options{.from = from,
                               .data = has_memory ? words_in(words).base : nullptr,
                               .bytes = has_memory ? words_in(words).size : 0,
                               .locks = 1,
                               .find_arithmetic = adding_words,
                               .max_known_parts = 0}));
      job[rank].start(made->introductions(), receipts.emplace_back());
    }
    for (const operation& each : receipts) job.finish(each);
    for (const auto& each : parts) REQUIRE(!each->open("test"));
  }

  pending& start(const actors::access& what, int origin) {
    pending& made = pending_.emplace_back();
    const actors::access_fault at_once =
        parts[static_cast<unsigned>(origin)]->start(what, made.receipt, made.fault);
    if (at_once) made.fault = at_once;
    return made;
  }

  outcome finish(const pending& work) const {
    job.finish(work.receipt);
    return work.fault.result;
  }

  outcome flush(int origin) { return finish(start({.what = verb::flush, .rank = 0}, origin)); }

  pending& fetch_and_add(int origin, long& old) {
    static const long one = 1;
    return start({.what = verb::update,
                  .rank = 0,
                  .where = {0, sizeof one},
                  .source = memory::buffer::of(&one, sizeof one),
                  .result = memory::buffer::of(&old, sizeof old),
                  .how = &adding},
                 origin);
  }

  static std::uint64_t shown(const char* name) { return local_job::count("data_server", name); }

  const actors::arithmetic adding = *adding_words();
  std::vector<long> words = std::vector<long>(100'000);

private:
  std::deque<pending> pending_;

public:
  local_job job;
  std::vector<std::unique_ptr<actors::region>> parts;
};

} // namespace herald::test
