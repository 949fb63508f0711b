#pragma once

// What an option's entry in the table works with.

#include <initializer_list>

#include "api/tools/mpiexec/job_request.hpp"

namespace herald::launcher {

struct option;

/// A request whose options are still being read.
class request_builder {
public:
  void begin_program();
  program& current() { return job.programs.back(); }

  /// Those of the job, or of the program if it is a later one.
  host_choice& hosts() { return is_before_first_program ? job.hosts : current().hosts; }

  bool has_used(const option& which) const { return used_.contains(&which); }
  void note_use(const option& which) { used_.insert(&which); }

  /// What has been said of this program holds for those that follow too.
  void share_current();

  /// False if an earlier program has given this option another value.
  bool agrees_with_other_programs(std::string_view name, const std::string& value);

  /// Passes on a variable's own value, whatever the job's other options say.
  void export_variable(const std::string& name);

  job_request finish();

  job_request job;
  program shared; ///< What all programs get, unless they have their own.
  bool is_before_first_program = true;
  std::optional<std::string> default_host_file;
  std::optional<std::string> programs_file;
  std::set<std::size_t> inherit_all; ///< The programs that have said so.

private:
  std::set<const option*> used_;
  std::map<std::string, std::pair<std::size_t, std::string>> placements_;
  std::multimap<std::size_t, std::string>
      exports_; ///< By the program's number plus 1, or 0 for all.
};

/// One option with its values. The readers throw `usage_error`.
struct option_use {
  request_builder& state;
  std::string spelling; ///< As it was typed, or the variable that stands for it.
  std::vector<std::string> values;

  job_request& job() const { return state.job; }
  const std::string& value() const { return values.front(); }

  void apply(const option& entry);

  /// Does what another option would do with this value.
  void as(std::string_view name, const std::string& value) const;

  /// Has each rank's supervisor get the option too.
  void pass_to_ranks(std::string_view name) const;

  unsigned count(const std::string& text) const;
  std::chrono::duration<double> seconds(bool may_be_zero) const;
  const std::string& path() const;

  /// The value's place among `words`.
  std::size_t choice(std::initializer_list<std::string_view> words) const;

  [[noreturn]] void reject(std::string_view text, std::string_view accepted) const;
  [[noreturn]] void refuse(std::string_view reason) const;
  void ignore(std::string_view reason) const;
};

} // namespace herald::launcher
