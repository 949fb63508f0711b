// Which performance variables there are. All of it follows from what the counter page says.

#include "api/mpi/tools/performance_variables.hpp"

#include <cctype>
#include <set>

#include <fmt/format.h>

#include "api/mpi/tools/counter_readings.hpp"
#include "api/mpi/tools/interface.hpp"

namespace herald::mpi {
namespace {

using memory::metric_kind;
using part = performance_variable::part;
using subject = performance_variable::subject;

/// For one key, with the comma or the terminator that follows it.
constexpr std::size_t text_width = MPI_MAX_OBJECT_NAME;

std::deque<performance_variable> variables;
std::set<std::string> metrics_seen; ///< By their first variable's name.

std::string name_of(const memory::series& metric, std::string_view key) {
  std::string name = "herald";
  for (const std::string_view word : {std::string_view(metric.scope), key, {metric.name}}) {
    if (!word.empty()) name += '_';
    for (const char letter : word)
      name += std::isalnum(static_cast<unsigned char>(letter)) != 0 ? letter : '_';
  }
  return name;
}

subject subject_of(const memory::series& metric) {
  if (metric.scope == "peer") return subject::peers;
  return metric.scope == "communicator" ? subject::communicator : subject::key;
}

int class_of(const memory::series& metric) {
  switch (metric.kind) {
    case metric_kind::level: return MPI_T_PVAR_CLASS_LEVEL;
    case metric_kind::peak: return MPI_T_PVAR_CLASS_HIGHWATERMARK;
    case metric_kind::age:
    case metric_kind::text: return MPI_T_PVAR_CLASS_GENERIC;
    case metric_kind::total:
    case metric_kind::tally:
    case metric_kind::table:
    case metric_kind::histogram: break;
  }
  if (metric.is_time()) return MPI_T_PVAR_CLASS_TIMER;
  return metric.kind == metric_kind::histogram || metric.name.ends_with("bytes")
             ? MPI_T_PVAR_CLASS_AGGREGATE
             : MPI_T_PVAR_CLASS_COUNTER;
}

/// Turns the variable for a histogram's sum into the one for its buckets.
performance_variable buckets_of(const memory::series& metric, performance_variable variable) {
  variable.description +=
      fmt::format(" Its buckets end at {}{}, and the last has the rest.",
                  fmt::join(metric.bounds, ", "), metric.is_time() ? " nanoseconds" : "");
  variable.variable_class = MPI_T_PVAR_CLASS_COUNTER;
  variable.datatype = MPI_UNSIGNED_LONG_LONG;
  variable.shows = part::buckets;
  variable.width = metric.bounds.size() + 1;
  return variable;
}

void add_variables(const memory::series& metric, const std::string& key) {
  performance_variable made;
  made.name = name_of(metric, key);
  if (!metrics_seen.insert(made.name).second) return;
  made.description = metric.help;
  made.variable_class = class_of(metric);
  made.scope = metric.scope;
  made.metric = metric.name;
  made.key = key;
  made.about = subject_of(metric);
  if (metric.is_time()) made.datatype = MPI_DOUBLE;
  if (made.about == subject::peers) made.description += " For each rank of the communicator.";
  if (metric.kind == metric_kind::text) {
    if (made.about == subject::peers) made.description += " Commas separate them.";
    made.datatype = MPI_CHAR;
    made.shows = part::text;
    made.width = text_width;
  } else if (metric.kind == metric_kind::histogram) {
    variables.push_back(buckets_of(metric, made));
    made.name += "_sum";
    made.description += " This is the sum of what was counted.";
  }
  variables.push_back(std::move(made));
}

int verbosity_of(const performance_variable& variable) {
  if (variable.scope.empty()) return MPI_T_VERBOSITY_USER_BASIC;
  return variable.is_bound() ? MPI_T_VERBOSITY_USER_DETAIL : MPI_T_VERBOSITY_TUNER_DETAIL;
}

} // namespace

const std::deque<performance_variable>& discover_performance_variables() {
  const memory::page_content page = read_metric_names();
  for (const memory::series& metric : page.metrics) {
    if (subject_of(metric) != subject::key) {
      add_variables(metric, {});
    } else {
      for (const memory::sample& each : metric.samples) add_variables(metric, each.key);
    }
  }
  return variables;
}

const performance_variable& performance_variable_at(int pvar_index) {
  if (pvar_index >= size_of(variables)) discover_performance_variables();
  return item_at(variables, pvar_index, "pvar_index");
}

void T_pvar_get_num(int* num_pvar) {
  const tool_lock lock = enter_tools();
  required(num_pvar, "num_pvar") = size_of(discover_performance_variables());
}

void T_pvar_get_index(const char* name, int var_class, int* pvar_index) {
  const tool_lock lock = enter_tools();
  const int index = index_named(discover_performance_variables(), name);
  if (performance_variable_at(index).variable_class != var_class)
    fail(MPI_T_ERR_INVALID_NAME, "{} is not of the class {}", name, var_class);
  required(pvar_index, "pvar_index") = index;
}

void T_pvar_get_info(int pvar_index, char* name, int* name_len, int* verbosity, int* var_class,
                     MPI_Datatype* datatype, MPI_T_enum* enumtype, char* desc, int* desc_len,
                     int* bind, int* readonly, int* continuous, int* atomic) {
  const tool_lock lock = enter_tools();
  const performance_variable& variable = performance_variable_at(pvar_index);
  set_text_if_wanted(variable.name, name, name_len);
  set_if_wanted(verbosity, verbosity_of(variable));
  set_if_wanted(var_class, variable.variable_class);
  set_if_wanted(datatype, variable.datatype);
  set_if_wanted(enumtype, MPI_T_ENUM_NULL);
  set_text_if_wanted(variable.description, desc, desc_len);
  set_if_wanted(bind, variable.is_bound() ? MPI_T_BIND_MPI_COMM : MPI_T_BIND_NO_OBJECT);
  set_if_wanted(readonly, !variable.accumulates());
  set_if_wanted(continuous, !variable.accumulates());
  set_if_wanted(atomic, variable.accumulates());
}

} // namespace herald::mpi
