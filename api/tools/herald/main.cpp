#include <unistd.h>

#include <cstdio>
#include <limits>

#include <CLI/CLI.hpp>

#include "actors/metrics/prometheus.hpp"
#include "api/tools/check/options.hpp"
#include "api/tools/herald/info.hpp"
#include "api/tools/herald/reference.hpp"
#include "api/tools/herald/stacks/helper_commands.hpp"
#include "api/tools/herald/stats.hpp"
#include "api/tools/herald/top/top.hpp"
#include "api/tools/private_folder.hpp"
#include "api/tools/watch/explanation.hpp"
#include "api/tools/watch/selection.hpp"
#include "memory/os/descriptor.hpp"
#include "transport/secret_key.hpp"

namespace herald::tools {
namespace {

void print(const std::string& text) {
  memory::checked(std::fputs(text.c_str(), stdout), "writing the output");
  memory::checked(std::fflush(stdout), "writing the output");
}

template <class Target>
CLI::Option* add_pid(CLI::App& command, Target& process) {
  return command.add_option("PID", process, "A rank, or its launcher")
      ->check(CLI::Range(1, std::numeric_limits<pid_t>::max()).description(""));
}

/// `run` has handed it over before this is parsed.
void list_check(CLI::App& app) {
  const auto given = std::make_shared<check::options>();
  given->add_to(*app.add_subcommand("check", check::summary)->callback([given] {}));
}

void become_check(char** arguments) {
  const std::filesystem::path program = private_folder() / "check";
  memory::checked(::execv(program.c_str(), arguments), ("running " + program.string()).c_str());
}

void add_info(CLI::App& app) {
  const auto format = std::make_shared<std::string>("pretty");
  CLI::App& command =
      *app.add_subcommand("info", "Print the settings, the machine's topology and the transports");
  command.add_option("--format", *format, "How to print them")
      ->check(CLI::IsMember({"pretty", "json"}));
  command.callback(
      [=] { print(info(*format == "json" ? info_format::json : info_format::pretty)); });
}

void add_key(CLI::App& app) {
  app.add_subcommand("key", "Print a new random key for a service")->callback([] {
    print(transport::secret_key::random().hex() + '\n');
  });
}

void add_stats(CLI::App& app) {
  struct options {
    pid_t process = 0;
    std::string format = "json";
    bool whole_job = false;
  };
  const auto given = std::make_shared<options>();
  CLI::App& command =
      *app.add_subcommand("stats", "Print the metrics of a rank, or of a job's ranks on this host");
  add_pid(command, given->process)->required();
  command.add_option("--format", given->format, "How to print them")
      ->check(CLI::IsMember({"json", "prometheus"}));
  command.add_flag("--job", given->whole_job, "Take a rank to stand for its whole job");
  command.callback([=] {
    const auto ranks = watch::select(
        given->process, given->whole_job ? watch::extent::its_job : watch::extent::that_rank);
    print(given->format == "json" ? stats_json(ranks) : actors::prometheus_text(ranks));
  });
}

void add_top(CLI::App& app) {
  const auto given = std::make_shared<top::options>();
  CLI::App& command = *app.add_subcommand("top", "Watch the ranks, waits and traffic of your jobs");
  add_pid(command, given->process);
  command.add_option("--interval", given->interval_seconds, "Seconds between readings");
  command.add_flag("--once", given->once, "Print one plain frame");
  command.callback([=] { top::run(*given); });
}

void add_why(CLI::App& app) {
  const auto process = std::make_shared<pid_t>();
  CLI::App& command =
      *app.add_subcommand("why", "Say what each rank of a job waits for, and why it is stuck");
  add_pid(command, *process)->required();
  command.callback([=] { print(watch::explain(*process)); });
}

void add_commands(CLI::App& app) {
  app.name("herald");
  app.description("Shows what Herald's jobs and services are doing, and checks its installation.");
  app.set_version_flag("--version", "Herald " HERALD_VERSION);
  app.require_subcommand(1);
  list_check(app);
  add_info(app);
  add_key(app);
  add_stats(app);
  add_top(app);
  add_why(app);
}

program_reference describe() {
  CLI::App app;
  add_commands(app);
  return reference_of(app);
}

int run(int argc, char** argv) {
  if (run_helper_command(std::vector<std::string>(argv + 1, argv + argc))) return 0;
  if (write_reference_if_asked({argv + 1, argv + argc}, describe)) return 0;
  if (argc > 1 && argv[1] == std::string_view("check")) become_check(argv + 1);
  CLI::App app;
  add_commands(app);
  CLI11_PARSE(app, argc, argv);
  return 0;
}

} // namespace
} // namespace herald::tools

int main(int argc, char** argv) {
  try {
    return herald::tools::run(argc, argv);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "herald: %s\n", failure.what());
    return 1;
  }
}
