#include "actors/metrics/prometheus.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include "memory/encoding/text.hpp"

namespace herald::actors {
namespace {

using memory::metric_kind;
using memory::sample;
using memory::series;

/// The format's escapes for a line of help. It has none for controls, so those are spelt out.
std::string escaped(std::string_view text) {
  std::string done;
  for (;;) {
    const std::size_t end = text.find('\n');
    for (const char each : memory::printable(text.substr(0, end)))
      done.append(each == '\\' ? 2 : 1, each);
    if (end == std::string_view::npos) return done;
    done += "\\n";
    text.remove_prefix(end + 1);
  }
}

std::string label(std::string_view name, std::string_view value) {
  std::string done = fmt::format("{}=\"", name);
  for (const char each : escaped(value)) {
    if (each == '"') done += '\\';
    done += each;
  }
  return done + '"';
}

/// A page may come from another release, so its names are not taken on trust.
std::string identifier(std::string name) {
  const auto is_external = [](char each) {
    return (each < 'a' || each > 'z') && (each < '0' || each > '9');
  };
  std::ranges::replace_if(name, is_external, '_');
  return name;
}

/// A label named after a scope or a metric, which keeps clear of the names that are taken.
std::string label_name(const std::string& wanted) {
  constexpr std::array<std::string_view, 5> taken{"herald_job", "rank", "le", "job", "instance"};
  const std::string name = identifier(wanted);
  return std::ranges::count(taken, name) == 0 ? name : "its_" + name;
}

std::string_view type_of(metric_kind kind) {
  if (kind == metric_kind::total) return "counter";
  return kind == metric_kind::histogram ? "histogram" : "gauge";
}

std::string number(const series& metric, std::uint64_t value) {
  return metric.is_time() ? fmt::format("{}", static_cast<double>(value) / 1e9)
                          : std::to_string(value);
}

/// The format wants all the lines of one name together, whichever runtime they come from.
class exposition {
public:
  void add(const snapshot& runtime) {
    const identity& who = runtime.who;
    const std::string origin = fmt::format(
        "{},rank=\"{}\"", label("herald_job", who.label.empty() ? who.job : who.label), who.rank);
    family("herald_info", "gauge", "Always 1. Its labels say which process a rank is.") +=
        fmt::format("herald_info{{{},{},pid=\"{}\",{}}} 1\n", origin, label("host", who.host),
                    runtime.pid, label("program", who.program));
    family("herald_stopped", "gauge", "1 while a signal or a debugger has stopped the process.") +=
        fmt::format("herald_stopped{{{}}} {:d}\n", origin, runtime.stopped);
    for (const series& metric : runtime.counters.metrics) add(metric, origin);
  }

  std::string text() const {
    std::string all;
    for (const auto& [name, lines] : families_) all += lines;
    return all;
  }

private:
  std::string& family(const std::string& name, std::string_view type, std::string_view help) {
    std::string& lines = families_[name];
    if (lines.empty())
      lines = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, escaped(help), type);
    return lines;
  }

  void add(const series& metric, const std::string& origin) {
    if (metric.samples.empty()) return;
    const bool scoped = !metric.scope.empty();
    // A handler's errors are one family, with a label for their code.
    constexpr std::string_view errors = "errors_";
    const bool has_code = metric.scope == "handler" && metric.name.starts_with(errors);
    const std::string code = has_code ? ',' + label("code", metric.name.substr(errors.size())) : "";
    const std::string name = identifier(fmt::format(
        "herald_{}{}{}{}", metric.scope, scoped ? "_" : "", has_code ? "errors" : metric.name,
        metric.kind == metric_kind::total ? "_total" : ""));
    const std::string key_label = label_name(metric.scope);
    std::string& lines = family(name, type_of(metric.kind), metric.help);
    for (const sample& each : metric.samples) {
      const std::string labels =
          scoped ? fmt::format("{},{}{}", origin, label(key_label, each.key), code) : origin;
      if (metric.kind == metric_kind::histogram) {
        lines += histogram(name, labels, metric, each);
      } else if (metric.kind == metric_kind::text) {
        lines +=
            fmt::format("{}{{{},{}}} 1\n", name, labels, label(label_name(metric.name), each.text));
      } else {
        lines += fmt::format("{}{{{}}} {}\n", name, labels, number(metric, each.value));
      }
    }
  }

  static std::string histogram(const std::string& name, const std::string& labels,
                               const series& metric, const sample& counts) {
    std::string lines;
    std::uint64_t so_far = 0;
    for (std::size_t i = 0; i < counts.buckets.size(); ++i) {
      so_far += counts.buckets[i];
      const std::string bound =
          i < metric.bounds.size() ? number(metric, metric.bounds[i]) : "+Inf";
      lines += fmt::format("{}_bucket{{{},le=\"{}\"}} {}\n", name, labels, bound, so_far);
    }
    return lines + fmt::format("{0}_sum{{{1}}} {2}\n{0}_count{{{1}}} {3}\n", name, labels,
                               number(metric, counts.value), so_far);
  }

  std::map<std::string, std::string> families_;
};

} // namespace

std::string prometheus_text(std::span<const snapshot> runtimes) {
  exposition all;
  for (const snapshot& each : runtimes) all.add(each);
  return all.text();
}

} // namespace herald::actors
