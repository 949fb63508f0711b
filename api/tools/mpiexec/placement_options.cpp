#include "api/tools/mpiexec/placement_options.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/core.h>

#include "api/tools/mpiexec/text_file.hpp"

namespace herald::launcher {
namespace {

using memory::part;
using way = host_mapping::way;

constexpr std::string_view objects = "hwthread, core, l1cache, l2cache, l3cache, numa, socket";

std::optional<part> part_named(std::string word) {
  if (word == "package") return part::socket;
  if (word == "board") return part::machine;
  if (word.size() == 8 && (word.ends_with("dcache") || word.ends_with("ucache"))) word.erase(2, 1);
  for (unsigned type = 0; type <= static_cast<unsigned>(part::machine); ++type) {
    if (name_of(static_cast<part>(type)) == word) return static_cast<part>(type);
  }
  return std::nullopt;
}

/// The words between a value's colons.
class qualified_value {
public:
  explicit qualified_value(const option_use& use) : use_(use) {
    std::ranges::move(split(use.value(), ":"), std::back_inserter(words_));
  }

  bool has_more() const { return !words_.empty(); }

  /// The next word up to its `=`, in lower case. `argument` is then what follows that.
  std::string take() {
    if (words_.empty()) use_.reject(use_.value(), "followed by more after a colon");
    const std::string word = std::move(words_.front());
    words_.pop_front();
    const std::size_t equals = std::min(word.find('='), word.size());
    argument = word.substr(std::min(equals + 1, word.size()));
    return boost::to_lower_copy(word.substr(0, equals));
  }

  /// With Hydra's count, as in `core:2`.
  placement::unit unit_of(part type) {
    const bool has_count = has_more() && words_.front().find_first_of("0123456789") == 0;
    return {type, has_count ? use_.count(take()) : 1};
  }

  /// Open MPI also parts qualifiers with commas.
  void split_qualifiers() {
    for (const std::string& word : std::exchange(words_, {})) {
      const bool is_whole = boost::to_lower_copy(word).starts_with("file=") ||
                            boost::to_lower_copy(word).starts_with("pe-list=");
      std::ranges::move(split(word, is_whole ? "" : ","), std::back_inserter(words_));
    }
  }

  std::string argument;

private:
  const option_use& use_;
  std::deque<std::string> words_;
};

void note_rule(const option_use& use, std::string_view name) {
  if (!use.state.agrees_with_other_programs(name, use.value()))
    use.refuse("all programs are placed by one rule");
  use.pass_to_ranks(name);
}

void take_ranks_per_resource(option_use& use, qualified_value& words) {
  const unsigned count = use.count(words.take());
  const std::string resource = words.take();
  const std::optional<part> type = part_named(resource);
  if (resource == "node") {
    use.job().mapping.ranks_per_host = count;
  } else if (type && count <= max_local_ranks) {
    use.job().cpus.map = {*type};
    use.job().cpus.ranks_per_object = count;
    use.job().cpus.default_order = placement::ranking::fill;
  } else {
    use.reject(use.value(), fmt::format("ppr:N:OBJECT, with up to {} for one of {} or node",
                                        max_local_ranks, objects));
  }
  use.job().mapping.is_limited = true;
}

void take_mapping_qualifier(option_use& use, qualified_value& words) {
  placement& cpus = use.job().cpus;
  host_mapping& hosts = use.job().mapping;
  const std::string word = words.take();
  if (word == "pe") {
    cpus.elements = use.count(words.argument);
  } else if (word == "pe-list") {
    cpus.cpu_list = parse_numbers(words.argument);
  } else if (word == "ordered") {
    cpus.is_ordered = true;
  } else if (word == "hwtcpus" || word == "corecpus") {
    cpus.counts_threads = word == "hwtcpus";
  } else if (word == "span") {
    hosts.map = way::span;
    cpus.default_order = placement::ranking::round;
  } else if (word == "nolocal") {
    hosts.spares_this_host = true;
  } else if (word == "nooversubscribe") {
    hosts.may_oversubscribe = false;
  } else if (word == "file" && hosts.map == way::sequence) {
    use.job().hosts.file = words.argument;
  } else if (word == "file") {
    hosts.rank_file = words.argument;
  } else if (word != "oversubscribe" && word != "noinherit") {
    use.reject(
        word,
        "PE=N, PE-LIST=, ORDERED, HWTCPUS, CORECPUS, SPAN, NOLOCAL, FILE= or [NO]OVERSUBSCRIBE");
  }
}

} // namespace

void take_map_by(option_use& use) {
  note_rule(use, "--map-by");
  placement& cpus = use.job().cpus;
  qualified_value words(use);
  const std::string word = words.take();
  if (const std::optional<part> type = part_named(word)) {
    cpus.map = words.unit_of(*type);
    cpus.ranks_per_object = 0;
    // Only Open MPI 5 has this word, and only it fills each object.
    cpus.default_order = word == "package" ? placement::ranking::fill : placement::ranking::round;
  } else if (word == "slot" || word == "node") {
    use.job().mapping.map = word == "slot" ? way::slot : way::node;
  } else if (word == "seq") {
    use.job().mapping.map = way::sequence;
  } else if (word == "ppr") {
    take_ranks_per_resource(use, words);
  } else if (word == "pe-list") {
    cpus.cpu_list = parse_numbers(words.argument);
  } else if (word != "rankfile" && !(word.empty() && words.has_more())) {
    use.reject(use.value(),
               fmt::format("slot, node, {}, ppr:N:OBJECT, pe-list=, seq or rankfile", objects));
  }
  for (words.split_qualifiers(); words.has_more();) take_mapping_qualifier(use, words);
  if (word == "rankfile" && use.job().mapping.rank_file.empty())
    use.reject(use.value(), "rankfile:file=FILE");
}

void take_rank_by(option_use& use) {
  note_rule(use, "--rank-by");
  const std::string word = boost::to_lower_copy(use.value());
  const std::optional<part> type = part_named(word.substr(0, word.find(':')));
  const bool spans = word == "span" || (type && word.ends_with(":span"));
  const bool fills = word == "fill" || (type && (word.ends_with(":fill") || *type <= part::core));
  if (!spans && !fills && word != "slot" && word != "node" &&
      (!type || word.find(':') != std::string::npos))
    use.reject(use.value(), fmt::format("slot, node, fill, span or one of {}", objects));
  use.job().mapping.rank = spans ? way::span : word == "node" ? way::node : way::slot;
  if (word != "node")
    use.job().cpus.order = fills ? placement::ranking::fill : placement::ranking::round;
}

void take_bind_to(option_use& use) {
  note_rule(use, "--bind-to");
  placement& cpus = use.job().cpus;
  qualified_value words(use);
  const std::string word = words.take();
  if (!word.empty()) {
    cpus.bind.reset();
    cpus.user.clear();
    cpus.is_unbound = word == "none";
    cpus.takes_cpus_in_turn = word == "rr";
  }
  if (const std::optional<part> type = part_named(word)) {
    cpus.bind = words.unit_of(*type);
    if (word == "package" && !cpus.map) cpus.default_order = placement::ranking::fill;
  } else if (word == "user") {
    cpus.user = parse_user_binding(words.take());
  } else if (word != "none" && word != "rr" && word != "cpu-list" &&
             !(word.empty() && words.has_more())) {
    use.reject(use.value(), fmt::format("none, {}, machine, rr, user:LIST or cpu-list", objects));
  }
  for (words.split_qualifiers(); words.has_more();) {
    const std::string qualifier = words.take();
    if (qualifier == "ordered") {
      cpus.is_ordered = true;
    } else if (qualifier == "overload-allowed" || qualifier == "no-overload") {
      cpus.may_overload = qualifier == "overload-allowed";
    } else if (qualifier == "report") {
      use.as("--report-bindings", "");
    } else if (qualifier != "if-supported") {
      use.reject(qualifier, "OVERLOAD-ALLOWED, NO-OVERLOAD, IF-SUPPORTED, ORDERED or REPORT");
    }
  }
}

placement placement_on(const host& place, const placement& job) {
  if (place.binding.empty()) return job;
  request_builder state;
  state.job.cpus = job;
  option_use use{state, fmt::format("the binding of {}", place.name), {place.binding}};
  take_bind_to(use);
  return state.job.cpus;
}

} // namespace herald::launcher
