// Categories: one for each group of settings and each scope of metrics, and one for events.

#include <deque>

#include "api/mpi/tools/event_types.hpp"
#include "api/mpi/tools/interface.hpp"
#include "api/mpi/tools/performance_variables.hpp"
#include "api/settings/settings.hpp"

namespace herald::mpi {
namespace {

struct category {
  std::string name;
  std::string description;
  std::vector<int> cvars{};
  std::vector<int> pvars{};
  std::vector<int> events{};
  std::vector<int> children{};
};

std::deque<category> categories;
int pvars_placed = 0;

/// Finds or makes a category within another.
category& within(category& parent, std::string_view word, std::string description) {
  std::string name = fmt::format("{}_{}", parent.name, word);
  const auto found = std::ranges::find(categories, name, &category::name);
  if (found != categories.end()) return *found;
  parent.children.push_back(size_of(categories));
  return categories.emplace_back(category{std::move(name), std::move(description)});
}

void place_settings_and_events() {
  category& root = categories.emplace_back(category{"herald", "All that Herald shows to tools."});
  category& settings = within(root, "settings", "The settings, by group.");
  for (int index = 0; const config::setting& row : config::all_settings()) {
    within(settings, row.group, fmt::format("The settings of the group \"{}\".", row.group))
        .cvars.push_back(index++);
  }
  category& events = within(root, "events", "What happens to messages and peers.");
  for (int index = 0; index < size_of(event_types()); ++index) events.events.push_back(index);
}

/// Brings the categories up to date. They only grow.
const std::deque<category>& current_categories() {
  const std::deque<performance_variable>& variables = discover_performance_variables();
  if (categories.empty()) place_settings_and_events();
  category& metrics = within(categories.front(), "metrics", "The metrics, by what they are about.");
  for (; pvars_placed < size_of(variables); ++pvars_placed) {
    const std::string& scope = performance_variable_at(pvars_placed).scope;
    category& home = scope.empty()
                         ? within(metrics, "process", "The metrics of the whole process.")
                         : within(metrics, scope, fmt::format("The metrics of each {}.", scope));
    home.pvars.push_back(pvars_placed);
  }
  return categories;
}

const category& category_at(int cat_index) {
  return item_at(current_categories(), cat_index, "cat_index");
}

void list(int cat_index, std::vector<int> category::* kind, int len, int* indices) {
  const tool_lock lock = enter_tools();
  const std::vector<int>& members = category_at(cat_index).*kind;
  const std::size_t count = std::min(count_of(len, "len"), members.size());
  if (count != 0) std::copy_n(members.begin(), count, &required(indices, "indices"));
}

} // namespace

void T_category_get_num(int* num_cat) {
  const tool_lock lock = enter_tools();
  required(num_cat, "num_cat") = size_of(current_categories());
}

void T_category_get_index(const char* name, int* cat_index) {
  const tool_lock lock = enter_tools();
  required(cat_index, "cat_index") = index_named(current_categories(), name);
}

void T_category_get_info(int cat_index, char* name, int* name_len, char* desc, int* desc_len,
                         int* num_cvars, int* num_pvars, int* num_categories) {
  const tool_lock lock = enter_tools();
  const category& found = category_at(cat_index);
  set_text_if_wanted(found.name, name, name_len);
  set_text_if_wanted(found.description, desc, desc_len);
  set_if_wanted(num_cvars, size_of(found.cvars));
  set_if_wanted(num_pvars, size_of(found.pvars));
  set_if_wanted(num_categories, size_of(found.children));
}

void T_category_get_num_events(int cat_index, int* num_events) {
  const tool_lock lock = enter_tools();
  required(num_events, "num_events") = size_of(category_at(cat_index).events);
}

void T_category_get_cvars(int cat_index, int len, int indices[]) {
  list(cat_index, &category::cvars, len, indices);
}
void T_category_get_pvars(int cat_index, int len, int indices[]) {
  list(cat_index, &category::pvars, len, indices);
}
void T_category_get_events(int cat_index, int len, int indices[]) {
  list(cat_index, &category::events, len, indices);
}
void T_category_get_categories(int cat_index, int len, int indices[]) {
  list(cat_index, &category::children, len, indices);
}

/// Nothing but a new performance variable changes a category.
void T_category_changed(int* update_number) {
  const tool_lock lock = enter_tools();
  required(update_number, "update_number") = size_of(discover_performance_variables());
}

} // namespace herald::mpi
