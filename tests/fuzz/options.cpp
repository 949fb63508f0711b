// What users type: command lines, the files that those name, and settings.

#include "api/tools/mpiexec/options.hpp"

#include <sys/mman.h>

#include "api/settings/settings.hpp"
#include "api/tools/mpiexec/command_line.hpp"
#include "api/tools/mpiexec/cpu_lists.hpp"
#include "api/tools/mpiexec/rank_file.hpp"
#include "api/tools/mpiexec/text_file.hpp"
#include "api/tools/mpiexec/usage_error.hpp"
#include "tests/fuzz/targets.hpp"
#include "transport/bootstrap/process_mapping.hpp"

namespace herald::test::fuzz {
namespace {

using launcher::usage_error;

struct scratch_file {
  explicit scratch_file(std::string_view content) {
    require(::write(file.get(), content.data(), content.size()) == std::ssize(content),
            "a file cannot be written");
  }

  memory::descriptor file{::memfd_create("input", MFD_CLOEXEC)};
  std::string path = fmt::format("/proc/self/fd/{}", file.get());
};

void parse_words(std::vector<std::string> words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size());
  for (std::string& each : words) pointers.push_back(each.data());
  allowing<usage_error>([&] {
    const launcher::job_request job = launcher::parse_command_line(pointers);
    launcher::expanded(job.format.prefix, {});
  });
}

/// A slash could have an option read one of this machine's files.
bool names_a_path(std::string_view input) {
  return input.find('/') != std::string_view::npos;
}

void run_options(std::string_view input) {
  if (!names_a_path(input)) parse_words(launcher::split(input, "\n"));
}

std::vector<std::string> sample_options() {
  return {"-n\n2\n-x\nA=b\n--map-by\nppr:2:socket:PE=2\n--bind-to\ncore\na\n:\n-np=3\nb\n-v",
          "--hosts\na:2,b[1-3]\n-ppn\n2\n-genv\nA\nb\n-bind-to\nuser:0+2,4-7\n--dry-run",
          "--mca\nbtl\nself,tcp\n--timeout\n10\n-prepend-pattern\n[%r@%h] \n--abi\nauto\na",
          "--cpu-set\n0,2-3\n--rank-by\nnode\n--output\ntag,timestamp\n--keep-going\na"};
}

void run_files(std::string_view input) {
  const scratch_file text(input);
  allowing<usage_error>([&] { launcher::merged(launcher::read_host_file(text.path)); });
  allowing<usage_error>([&] {
    const launcher::rank_file ranks = launcher::read_rank_file(text.path, {{"a"}, {"b"}});
    require(ranks.hosts.size() == ranks.slots.size(), "a rank has no host, or no slot");
  });
  if (!names_a_path(input)) parse_words({"-configfile", text.path});
}

std::vector<std::string> sample_files() {
  return {"a slots=2 # b\r\nn[1-3]:2\n", "a 4 all.q@a UNDEFINED\n",
          "rank 0=a slot=1:0-2\nrank 1=+n1 slot=0,3\n", "-n 2 a 'b c' \\\n d\n: -n 1 \"e\\\"\"\n",
          std::string("\xFF\xFE"
                      "a\0:\0\x32\0\n\0",
                      10)};
}

void run_placement(std::string_view input) {
  allowing<usage_error>([&] { launcher::parse_numbers(input); });
  allowing<usage_error>([&] { launcher::parse_user_binding(input); });
  allowing<usage_error>([&] { launcher::parse_slot_list(input); });
  constexpr unsigned ranks = 37;
  const std::vector<int> hosts = transport::hosts_in(input, ranks);
  if (hosts.empty()) return;
  require(hosts.size() == ranks, "a mapping leaves ranks out");
  require(transport::hosts_in(transport::mapping_for(hosts), ranks) == hosts, "a mapping changes");
}

std::vector<std::string> sample_placement() {
  return {"0,2-3", "0+2,4-7,1x2", "0:0,1;1:*", "(vector,(0,2,4),1)", "(vector,[(0,2,1)]x3,5x2)"};
}

void run_settings(std::string_view input) {
  const std::span all = config::all_settings();
  const std::string name(all[take_byte(input) % all.size()].name);
  allowing<config::bad_setting>([&] { config::load({{name, std::string(input)}}); });
}

std::vector<std::string> sample_settings() {
  std::vector<std::string> samples;
  for (const config::setting& each : config::all_settings())
    samples.push_back(static_cast<char>(samples.size()) + std::string(each.default_value));
  return samples;
}

} // namespace

const target options{"options", run_options, sample_options};
const target files{"files", run_files, sample_files};
const target placement{"placement", run_placement, sample_placement};
const target settings{"settings", run_settings, sample_settings};

} // namespace herald::test::fuzz
