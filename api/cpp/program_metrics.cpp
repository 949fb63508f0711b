#include "api/cpp/program_metrics.hpp"

#include "api/cpp/operation_state.hpp"
#include "memory/counters/page_reading.hpp"

namespace herald {
namespace detail {
namespace {

// What the page has room for, beside Herald's own.
constexpr std::size_t max_counter_names = 64;
constexpr std::size_t max_counters = 4096;
constexpr std::size_t max_name_bytes_shown = 48;
constexpr std::size_t max_help_bytes = 176;

bool is_metric_name(std::string_view name) {
  return !name.empty() && name.size() <= max_name_bytes_shown &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

} // namespace

/// The page has these metrics already, so it needs only their names.
struct actor_rows {
  enum column : std::size_t { lent, mailed, letters, busy, longest, depth, peak };
  static constexpr std::array<std::string_view, 7> names{
      "lent_messages",        "mailed_messages", "letters",     "busy_seconds",
      "longest_turn_seconds", "mailbox_depth",   "mailbox_peak"};

  memory::counter operator[](column which) const { return (*rows[which])[0]; }

  std::array<std::unique_ptr<memory::counter_row>, names.size()> rows;
};

result<counter> program_metrics::add_counter(const counter_options& options) {
  if (!is_metric_name(options.name))
    return invalid("a counter's name is up to 48 of a-z, 0-9 and _, and not {:?}", options.name);
  if (options.help.size() > max_help_bytes || options.key.size() > max_name_bytes_shown)
    return invalid("a counter's help has at most 176 bytes, and its key at most 48");
  if (options.kind != metric_kind::total && options.kind != metric_kind::level)
    return invalid("a counter is a total or a level");
  const std::scoped_lock lock(mutex_);
  const auto known = kinds_.find(options.name);
  if (known != kinds_.end() && known->second != options.kind)
    return invalid("the counter {:?} has been added with another kind", options.name);
  std::pair<std::string, std::string> which(options.name, options.key);
  if (!counters_.contains(which)) {
    if (counters_.size() == max_counters ||
        (known == kinds_.end() && kinds_.size() == max_counter_names))
      return error(errc::no_resources,
                   "a runtime has at most 64 names of counters, and 4096 counters");
    const memory::metric what{options.name, options.help,
                              options.kind == metric_kind::total ? memory::metric_kind::total
                                                                 : memory::metric_kind::level};
    kinds_.emplace(options.name, options.kind);
    counters_[which] = page_.add_row(page_.add_shape("program", {&what, 1}), options.key);
  }
  const std::shared_ptr<memory::counter_row>& row = counters_[which];
  return access::make<counter>(std::shared_ptr<memory::cell>(row, &(*row)[0].shared()));
}

result<actor_metrics> program_metrics::add_actor(std::string_view name) {
  if (name.empty() || name.size() > max_name_bytes_shown)
    return invalid("an actor's name has 1 to 48 bytes");
  const std::scoped_lock lock(mutex_);
  const std::string_view first = actor_rows::names.front();
  if (memory::decode_page(page_.capture(), first).find("actor", first, name) != nullptr)
    return invalid("there is an actor called {:?} already", name);
  const auto made = std::make_shared<actor_rows>();
  for (std::size_t i = 0; i < actor_rows::names.size(); ++i) {
    const memory::metric what{actor_rows::names[i], {}};
    made->rows[i] = page_.add_row(page_.add_shape("actor", {&what, 1}), name);
  }
  return access::make<actor_metrics>(made);
}

} // namespace detail

void actor_metrics::set_mailbox_depth(std::size_t messages) const {
  (*state_)[detail::actor_rows::depth].set(messages);
  (*state_)[detail::actor_rows::peak].raise_to(messages);
}

void actor_metrics::count_turn(std::chrono::nanoseconds busy) const {
  const auto nanoseconds = static_cast<std::uint64_t>(busy.count());
  (*state_)[detail::actor_rows::mailed].add_shared();
  (*state_)[detail::actor_rows::busy].add_shared(nanoseconds);
  (*state_)[detail::actor_rows::longest].raise_to(nanoseconds);
}

result<counter> runtime::add_counter(const counter_options& options) const {
  if (world_->runtime->inherited()) return stopped_error(*world_->runtime);
  return world_->runtime->own_metrics.add_counter(options);
}

result<actor_metrics> runtime::add_actor(std::string_view name) const {
  if (world_->runtime->inherited()) return stopped_error(*world_->runtime);
  return world_->runtime->own_metrics.add_actor(name);
}

} // namespace herald
