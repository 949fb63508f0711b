#include "api/tools/mpiexec/command_line.hpp"

#include <cstdlib>
#include <deque>
#include <utility>

#include <fmt/format.h>

#include "api/tools/mpiexec/options.hpp"
#include "api/tools/mpiexec/text_file.hpp"

namespace herald::launcher {
namespace {

/// Parts the lines of a file of programs. No word can be this.
const std::string line_end(1, '\0');

class parser {
public:
  explicit parser(std::span<char* const> words) : words_(words.begin(), words.end()) {}

  job_request parse() {
    read_variables_about_variables();
    do {
      read_program();
    } while (is_for_running() && take_separator());
    if (is_for_running()) read_variables();
    return state_.finish();
  }

private:
  bool is_for_running() const { return state_.job.what == job_request::purpose::run; }
  bool is_at_separator() const { return words_.front() == ":" || words_.front() == line_end; }

  std::string take() {
    std::string word = std::move(words_.front());
    words_.pop_front();
    return word;
  }

  /// A file's line may end with a colon, or begin with one.
  bool take_separator() {
    if (words_.empty()) return false;
    take();
    while (is_in_file_ && !words_.empty() && is_at_separator()) take();
    return !words_.empty() || !is_in_file_;
  }

  void read_program() {
    state_.begin_program();
    read_options();
    if (state_.programs_file && is_for_running()) {
      read_programs_file();
      read_options();
      if (state_.programs_file) throw usage_error("a file of programs names another");
    }
    std::vector<std::string>& arguments = state_.current().arguments;
    while (!words_.empty() && !is_at_separator()) arguments.push_back(take());
    if (arguments.empty() && !state_.job.dry_run && is_for_running())
      throw usage_error("no program is named");
  }

  /// A line with no program has options for the job, as Intel MPI's files do.
  void read_options() {
    while (is_for_running() && !words_.empty() &&
           (words_.front().starts_with('-') || words_.front() == line_end)) {
      const std::string word = take();
      if (word == "--") return;
      if (word != line_end) read_option(word);
    }
  }

  void read_option(const std::string& word) {
    const std::size_t equals = word.find('=');
    option_use use{state_, word.substr(0, equals), {}};
    const option& found = find_option(use.spelling);
    if (equals != std::string::npos) use.values.push_back(word.substr(equals + 1));
    if (use.values.size() > found.value_count())
      throw usage_error(fmt::format("{} takes no value", use.spelling));
    while (use.values.size() < found.value_count() && !found.is_complete(use.values)) {
      if (words_.empty() || words_.front() == line_end)
        throw usage_error(fmt::format("{} needs a value", use.spelling));
      use.values.push_back(take());
    }
    use.apply(found);
  }

  void read_programs_file() {
    const std::string path = *std::exchange(state_.programs_file, std::nullopt);
    if (is_in_file_) throw usage_error("a file of programs names another");
    if (!words_.empty())
      throw usage_error(fmt::format("{} names the programs, so none may follow", path));
    is_in_file_ = true;
    state_.share_current();
    read_lines(path, "file of programs", [&](std::string_view line) {
      const bool goes_on = line.ends_with('\\');
      std::ranges::move(shell_words_in(line.substr(0, line.size() - (goes_on ? 1 : 0))),
                        std::back_inserter(words_));
      if (!goes_on) words_.push_back(line_end);
    });
  }

  void read_variables_about_variables() {
    if (program().variable("HYDRA_ENV") == "none") state_.shared.inherited.emplace();
    constexpr const char* list = "OMPI_MCA_mca_base_env_list";
    option_use{state_, "--mca", {"mca_base_env_list", std::string(program().variable(list))}}.apply(
        find_option("--mca"));
    for (const char* each : {"HYDRA_ENV", list}) ::unsetenv(each);
  }

  /// The launcher to which the job is handed must not act on them again.
  void read_variables() {
    for (const auto& [variable, name] : option_variables()) {
      const char* const value = std::getenv(variable);
      const option& meant = find_option(name);
      if (value != nullptr && *value != 0 && !state_.has_used(meant))
        option_use{state_, variable, {value}}.apply(meant);
      ::unsetenv(variable);
    }
  }

  std::deque<std::string> words_;
  request_builder state_;
  bool is_in_file_ = false;
};

} // namespace

job_request parse_command_line(std::span<char* const> words) {
  return parser(words).parse();
}

} // namespace herald::launcher
