#include "memory/counters/counter_page.hpp"

#include <unistd.h>

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "memory/counters/page_layout.hpp"
#include "memory/encoding/record_bytes.hpp"
#include "memory/shared/segment.hpp"

namespace herald::memory {
namespace {

/// The page gets its memory in such steps. The kernel rounds them up to its own pages.
constexpr std::size_t growth_step_bytes = 4096;
constexpr std::uint32_t cells_per_writer = writer_distance_bytes / sizeof(cell);

/// Fills the cells that follow the text with zeros.
void store_text(std::span<cell> cells, std::string_view text) {
  for (cell& each : cells) {
    std::uint64_t word = 0;
    text.remove_prefix(text.copy(reinterpret_cast<char*>(&word), sizeof word));
    each.store(word, std::memory_order_relaxed);
  }
}

void begin_change(page_layout::row_record& row) {
  row.version.store(row.version.load(std::memory_order_relaxed) | 1, std::memory_order_relaxed);
  std::atomic_thread_fence(std::memory_order_release);
}

void end_change(page_layout::row_record& row) {
  row.version.fetch_add(1, std::memory_order_release);
}

} // namespace

/// The writer's side of a page. Rows may outlive their runtime, so they share it.
class page_store {
public:
  page_store()
      : segment_(segment::create(page_layout::label, sizeof(page_layout), growth_step_bytes)),
        page_(*reinterpret_cast<page_layout*>(segment_.data())) {
    page_.magic.store(page_layout::expected_magic, std::memory_order_release);
  }

  const page_layout& page() const { return page_; }

  /// A forked child shares the page, and must leave it alone as it ends.
  bool is_inherited() const { return ::getpid() != owner_; }

  row_shape declare(std::string_view scope, std::span<const metric> columns) {
    const std::scoped_lock lock(mutex_);
    row_shape shape{page_.metric_count, static_cast<std::uint32_t>(columns.size()), 0};
    for (const metric& each : columns) shape.cells += each.cells;
    for (std::uint32_t i = 0; i < page_.metric_count; ++i) {
      if (text_in(page_.metrics[i].scope) == scope &&
          text_in(page_.metrics[i].name) == columns.front().name)
        return {i, shape.metric_count, shape.cells};
    }
    for (const metric& each : columns) describe(scope, each);
    return shape;
  }

  void change_writer() {
    const std::scoped_lock lock(mutex_);
    start_line();
  }

  /// Returns a new row's index, or nothing if the page is full. A lone number shares its cache line
  /// with those before it, and a row of several has its lines to itself.
  std::optional<std::uint32_t> open_row(const row_shape& shape, std::string_view key) {
    const std::scoped_lock lock(mutex_);
    std::vector<std::uint32_t>& spare = closed_rows_[name_of(shape)];
    if (spare.empty() && !append_row(shape, spare)) return std::nullopt;
    const std::uint32_t index = spare.back();
    spare.pop_back();
    store_text(page_.rows[index].key, key);
    store_text({cells_of(index), shape.cells}, {});
    end_change(page_.rows[index]);
    return index;
  }

  /// Its version stays odd until it is used again.
  void close_row(const row_shape& shape, std::uint32_t index) {
    const std::scoped_lock lock(mutex_);
    begin_change(page_.rows[index]);
    closed_rows_[name_of(shape)].push_back(index);
  }

  cell* cells_of(std::uint32_t index) const { return &page_.cells[page_.rows[index].first_cell]; }

  void set_text(std::uint32_t index, std::span<cell> cells, std::string_view text) {
    const std::scoped_lock lock(mutex_);
    begin_change(page_.rows[index]);
    store_text(cells, text);
    end_change(page_.rows[index]);
  }

  void post(unsigned which, std::string_view bytes) {
    const std::uint64_t version = page_.notice_versions[which].load(std::memory_order_relaxed) + 1;
    page_layout::notice_copy& copy = page_.notices[which][version % 2];
    const std::size_t words = round_up(bytes.size(), sizeof(cell)) / sizeof(cell);
    if (words > copy.words.size() ||
        !back(&copy, (1 + words) * sizeof(cell), notices_backed_[which][version % 2]))
      return;
    // A slow reader of this copy must see that the version has moved on.
    std::atomic_thread_fence(std::memory_order_release);
    copy.bytes.store(bytes.size(), std::memory_order_relaxed);
    store_text({copy.words.data(), words}, bytes);
    page_.notice_versions[which].store(version, std::memory_order_release);
  }

private:
  /// A shape may have only the first columns of another.
  using shape_name = std::pair<std::uint32_t, std::uint32_t>;
  static shape_name name_of(const row_shape& shape) {
    return {shape.first_metric, shape.metric_count};
  }

  /// Sees that the first `bytes` of a part of the page have memory, of which `backed` do already.
  bool back(const void* part, std::size_t bytes, std::size_t& backed) const {
    if (bytes <= backed) return true;
    const auto start = static_cast<const std::byte*>(part) - segment_.data();
    const std::size_t wanted = round_up(bytes, growth_step_bytes);
    if (!segment_.reserve(static_cast<std::size_t>(start) + backed, wanted - backed)) return false;
    backed = wanted;
    return true;
  }

  template <class Array>
  bool make_room(Array& part, std::size_t count, std::size_t& backed) const {
    return count <= part.size() && back(&part, count * sizeof part[0], backed);
  }

  void describe(std::string_view scope, const metric& what) {
    const std::uint32_t index = page_.metric_count;
    if (!make_room(page_.metrics, index + 1, metrics_backed_))
      throw std::length_error("the counter page has no room for another metric");
    page_layout::metric_record& record = page_.metrics[index];
    if (scope.size() > record.scope.size() || what.name.size() > record.name.size() ||
        what.help.size() > record.help.size())
      throw std::length_error("the description of " + std::string(what.name) + " is too long");
    record = {{}, {}, {}, what.kind, what.cells, what.first_bound, what.bound_factor};
    set_field(record.scope, scope);
    set_field(record.name, what.name);
    set_field(record.help, what.help);
    page_.metric_count.store(index + 1, std::memory_order_release);
  }

  bool append_row(const row_shape& shape, std::vector<std::uint32_t>& spare) {
    const std::uint32_t index = page_.row_count;
    std::uint32_t& made = rows_made_[name_of(shape)];
    if (made == shape.max_rows) return false;
    const bool apart = shape.metric_count > 1;
    if (apart) start_line();
    if (!make_room(page_.rows, index + 1, rows_backed_) ||
        !make_room(page_.cells, next_cell_ + shape.cells, cells_backed_))
      return false;
    ++made;
    spare.push_back(index);
    page_layout::row_record& row = page_.rows[index];
    row.first_metric = shape.first_metric;
    row.metric_count = shape.metric_count;
    row.first_cell = std::exchange(next_cell_, next_cell_ + shape.cells);
    begin_change(row);
    page_.row_count.store(index + 1, std::memory_order_release);
    if (apart) start_line();
    return true;
  }

  void start_line() {
    next_cell_ = static_cast<std::uint32_t>(round_up(next_cell_, cells_per_writer));
  }

  segment segment_;
  page_layout& page_;
  const pid_t owner_ = ::getpid();
  std::array<std::array<std::size_t, 2>, page_layout::notice_count> notices_backed_{};

  std::mutex mutex_;
  std::size_t metrics_backed_ = 0;
  std::size_t rows_backed_ = 0;
  std::size_t cells_backed_ = 0;
  std::uint32_t next_cell_ = 0;
  std::map<shape_name, std::vector<std::uint32_t>> closed_rows_;
  std::map<shape_name, std::uint32_t> rows_made_;
};

counter_row::counter_row(std::shared_ptr<page_store> store, const row_shape& shape,
                         std::string_view key)
    : store_(std::move(store)), shape_(shape) {
  if (const std::optional<std::uint32_t> index = store_->open_row(shape, key)) {
    index_ = *index;
    cells_ = store_->cells_of(index_);
  } else {
    unlisted_ = std::make_unique<cell[]>(shape.cells);
    cells_ = unlisted_.get();
  }
}

counter_row::~counter_row() {
  if (!unlisted_ && !store_->is_inherited()) store_->close_row(shape_, index_);
}

void counter_row::set_text(std::size_t offset, std::size_t cells, std::string_view text) const {
  if (!unlisted_) store_->set_text(index_, {cells_ + offset, cells}, text);
}

counter_page::counter_page() : store_(std::make_shared<page_store>()) {}

counter counter_page::add(std::string_view scope, std::string_view key, const metric& what) {
  const std::optional<std::uint32_t> index = store_->open_row(add_shape(scope, {&what, 1}), key);
  if (!index) throw std::length_error("the counter page has no room for another number");
  return counter(*store_->cells_of(*index));
}

void counter_page::change_writer() {
  store_->change_writer();
}

row_shape counter_page::add_shape(std::string_view scope, std::span<const metric> columns) {
  return store_->declare(scope, columns);
}

void counter_page::post(notice which, std::string_view bytes) {
  store_->post(static_cast<unsigned>(which), bytes);
}

std::string counter_page::capture() const {
  return memory::capture(store_->page());
}

} // namespace herald::memory
