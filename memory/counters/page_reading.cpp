// A copy of a page holds its magic, the time, the metrics' records, the notices, and then for each
// row a `row_head` and its cells.

#include "memory/counters/page_reading.hpp"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <unordered_map>
#include <utility>

#include "memory/counters/page_layout.hpp"
#include "memory/counters/proc_segment.hpp"
#include "memory/encoding/record_bytes.hpp"
#include "memory/encoding/text.hpp"
#include "memory/shared/segment.hpp"

namespace herald::memory {
namespace {

using metric_record = page_layout::metric_record;

constexpr int max_attempts = 4;

struct row_head {
  std::uint32_t first_metric;
  std::uint32_t metric_count;
  std::array<char, sizeof page_layout::row_record::key> key;
};

void put_cells(std::string& copy, std::span<const cell> cells) {
  for (const cell& each : cells) put(copy, each.load(std::memory_order_relaxed));
}

template <class Word>
bool is_still(const std::atomic<Word>& version, Word seen) {
  std::atomic_thread_fence(std::memory_order_acquire);
  return version.load(std::memory_order_relaxed) == seen;
}

/// A notice may be replaced faster than it can be copied. Then it would soon be out of date anyway.
std::string copy_notice(const page_layout& page, std::size_t which) {
  for (int attempt = 0; attempt < max_attempts; ++attempt) {
    const std::uint64_t version = page.notice_versions[which].load(std::memory_order_acquire);
    if (version == 0) break;
    const page_layout::notice_copy& source = page.notices[which][version % 2];
    const std::size_t size = std::min(source.bytes.load(), sizeof source.words);
    std::string bytes;
    put_cells(bytes, std::span(source.words).first(round_up(size, sizeof(cell)) / sizeof(cell)));
    bytes.resize(size);
    if (is_still(page.notice_versions[which], version)) return bytes;
  }
  return {};
}

void copy_row(std::string& copy, const page_layout& page, const page_layout::row_record& row,
              std::span<const metric_record> metrics) {
  if (std::uint64_t{row.first_metric} + row.metric_count > metrics.size()) return;
  std::uint64_t cells = 0;
  for (const metric_record& each : metrics.subspan(row.first_metric, row.metric_count))
    cells += each.cells;
  if (row.first_cell + cells > page.cells.size()) return;

  const std::size_t start = copy.size();
  for (int attempt = 0; attempt < max_attempts; ++attempt, copy.resize(start)) {
    const std::uint32_t version = row.version.load(std::memory_order_acquire);
    if (version % 2 != 0) continue;
    put(copy, std::array{row.first_metric, row.metric_count});
    put_cells(copy, row.key);
    put_cells(copy, std::span(page.cells).subspan(row.first_cell, cells));
    if (is_still(row.version, version)) return;
  }
}

series series_for(const metric_record& record) {
  if (record.cells < (record.kind == metric_kind::histogram ? 2 : 1) || record.cells > 256)
    throw std::runtime_error("a metric has an absurd size");
  series made{valid_utf8(text_in(record.scope)),
              valid_utf8(text_in(record.name)),
              valid_utf8(text_in(record.help)),
              record.kind,
              {},
              {}};
  if (record.kind != metric_kind::histogram) return made;
  for (std::uint64_t bound = record.first_bound; made.bounds.size() + 2 < record.cells;
       bound *= record.bound_factor)
    made.bounds.push_back(bound);
  return made;
}

sample take_sample(record_reader& input, const metric_record& record, std::string key,
                   std::chrono::nanoseconds now) {
  std::vector<std::uint64_t> cells(record.cells);
  for (std::uint64_t& each : cells) each = input.take<std::uint64_t>();
  sample taken{std::move(key), cells.back(), {}, {}};
  if (record.kind == metric_kind::text) {
    const auto* letters = reinterpret_cast<const char*>(cells.data());
    taken.text = valid_utf8({letters, ::strnlen(letters, cells.size() * sizeof(cell))});
    taken.value = 0;
  } else if (record.kind == metric_kind::histogram) {
    taken.buckets.assign(cells.begin(), cells.end() - 1);
  } else if (record.kind == metric_kind::table) {
    taken.buckets = std::move(cells);
  } else if (record.kind == metric_kind::age && taken.value != 0) {
    taken.value = std::max(static_cast<std::uint64_t>(now.count()), taken.value) - taken.value;
  }
  return taken;
}

/// Adds a tally to what it stands for, as far as that has been decoded. `row` is the metrics that
/// come before it in its row.
void spread_tally(record_reader& input, const metric_record& record, std::span<series> row,
                  std::span<series> all) {
  const auto histogram = std::ranges::find_if(all, [&](const series& each) {
    return each.kind == metric_kind::histogram && each.name == text_in(record.name);
  });
  const auto latest = [](series& metric) {
    return metric.samples.empty() ? nullptr : &metric.samples.back();
  };
  if (row.size() < 2) throw std::runtime_error("a tally has nothing to add to");
  sample* const things = latest(row[0]);
  sample* const bytes = latest(row[1]);
  sample* const sizes = histogram != all.end() ? latest(*histogram) : nullptr;
  for (std::uint64_t size = 0; size < record.cells; ++size) {
    const auto count = input.take<std::uint64_t>();
    if (things != nullptr) things->value += count;
    if (bytes != nullptr) bytes->value += count * size;
    if (sizes == nullptr) continue;
    const auto bucket =
        std::ranges::lower_bound(histogram->bounds, size) - histogram->bounds.begin();
    sizes->buckets[static_cast<std::size_t>(bucket)] += count;
    sizes->value += count * size;
  }
}

/// Several actors may each count a part of one number, in rows with the same key.
void merge_equal_keys(series& metric) {
  if (metric.samples.size() < 2) return;
  const bool keeps_highest = metric.kind == metric_kind::peak || metric.kind == metric_kind::age;
  std::unordered_map<std::string, std::size_t> places;
  for (sample& part : std::exchange(metric.samples, {})) {
    const auto [place, is_new] = places.try_emplace(part.key, metric.samples.size());
    if (is_new) {
      metric.samples.push_back(std::move(part));
      continue;
    }
    sample& whole = metric.samples[place->second];
    whole.value = keeps_highest ? std::max(whole.value, part.value) : whole.value + part.value;
    std::ranges::transform(whole.buckets, part.buckets, whole.buckets.begin(), std::plus());
  }
}

} // namespace

std::string capture(const page_layout& page) {
  // Rows are counted first, so that the metrics of each are among those counted.
  const std::size_t rows = std::min<std::size_t>(page.row_count, page.rows.size());
  const auto metrics =
      std::span(page.metrics).first(std::min<std::size_t>(page.metric_count, page.metrics.size()));
  std::string copy;
  put(copy, page_layout::expected_magic);
  put(copy, std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()));
  put_list(copy, metrics);
  // The notices come first, so that the counters tell whether they are still true.
  for (std::size_t which = 0; which < page_layout::notice_count; ++which)
    put_list(copy, copy_notice(page, which));
  for (const auto& row : std::span(page.rows).first(rows)) copy_row(copy, page, row, metrics);
  return copy;
}

std::vector<std::string> capture_pages(pid_t process) {
  // Listed first, since a process that reads its own pages would find those that it opens here.
  const std::vector<std::filesystem::path> links(
      std::filesystem::directory_iterator(descriptors_of(process)), {});
  std::vector<std::string> copies;
  for (const std::filesystem::path& link : links) {
    const descriptor file = open_proc_segment(link, page_layout::label);
    // The page is being created or destroyed.
    if (!file || ::fcntl(file.get(), F_GET_SEALS) <= 0) continue;
    const segment memory = segment::attach(file, segment::access::read);
    const auto* page = reinterpret_cast<const page_layout*>(memory.data());
    if (memory.size() == sizeof *page && page->magic == page_layout::expected_magic)
      copies.push_back(capture(*page));
  }
  return copies;
}

page_content decode_page(std::string_view copy, std::string_view only) {
  record_reader input(copy);
  if (input.take<std::uint64_t>() != page_layout::expected_magic)
    throw std::runtime_error("the counter page is of another version of Herald");
  page_content page;
  page.taken_at = input.take<std::chrono::nanoseconds>();
  const auto records = input.take_list<metric_record>();
  page.metrics.resize(records.size());
  for (std::size_t i = 0; i < records.size(); ++i) {
    if (only.empty() || text_in(records[i].name) == only) page.metrics[i] = series_for(records[i]);
    page.metrics[i].kind = records[i].kind;
  }
  for (std::string& each : page.notices) each = input.take_text();
  while (!input.at_end()) {
    const auto head = input.take<row_head>();
    const std::uint64_t end = std::uint64_t{head.first_metric} + head.metric_count;
    if (end > records.size()) throw std::runtime_error("a row has a metric that the page lacks");
    for (std::size_t i = head.first_metric; i < end; ++i) {
      if (records[i].kind == metric_kind::tally) {
        const std::span row(&page.metrics[head.first_metric], &page.metrics[i]);
        spread_tally(input, records[i], row, page.metrics);
      } else if (!only.empty() && page.metrics[i].name.empty()) {
        input.take_bytes(records[i].cells, sizeof(cell));
      } else {
        page.metrics[i].samples.push_back(
            take_sample(input, records[i], valid_utf8(text_in(head.key)), page.taken_at));
      }
    }
  }
  for (series& each : page.metrics) {
    if (each.kind == metric_kind::table) page.tables.push_back(std::move(each));
  }
  std::erase_if(page.metrics, [](const series& each) { return each.kind >= metric_kind::tally; });
  std::ranges::for_each(page.metrics, merge_equal_keys);
  return page;
}

const series* page_content::find(std::string_view scope, std::string_view name) const {
  const auto found = std::ranges::find_if(
      metrics, [&](const series& each) { return each.name == name && each.scope == scope; });
  return found != metrics.end() ? &*found : nullptr;
}

const sample* page_content::find(std::string_view scope, std::string_view name,
                                 std::string_view key) const {
  const series* all = find(scope, name);
  if (all == nullptr) return nullptr;
  const auto found = std::ranges::find(all->samples, key, &sample::key);
  return found != all->samples.end() ? &*found : nullptr;
}

std::uint64_t page_content::value(std::string_view scope, std::string_view name,
                                  std::string_view key) const {
  const sample* found = find(scope, name, key);
  return found != nullptr ? found->value : 0;
}

std::uint64_t page_content::sum(std::string_view scope, std::string_view name) const {
  std::uint64_t total = 0;
  if (const series* all = find(scope, name)) {
    for (const sample& each : all->samples) total += each.value;
  }
  return total;
}

} // namespace herald::memory
