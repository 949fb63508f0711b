#include "api/tools/mpiexec/ipv6_hosts.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>

#include "api/tools/mpiexec/process.hpp"
#include "transport/bootstrap/pmi_wire.hpp"

namespace herald::launcher {
namespace {

constexpr std::string_view domain = ".ipv6.invalid";

/// Leads the arguments that Hydra adds, and has the real program's name in hex.
constexpr std::string_view mark = "--ssh-of-hydra=";
constexpr const char* extra_variable = "HYDRA_LAUNCHER_EXTRA_ARGS";

} // namespace

std::string name_for_hydra(const std::string& host, std::map<std::string, std::string>& options) {
  if (!is_ipv6_address(host)) return host;
  const program inherited;
  if (!inherited.variable(extra_variable).starts_with(mark)) {
    std::string& ssh = options["-launcher-exec"];
    if (ssh.empty()) ssh = inherited.variable("HYDRA_LAUNCHER_EXEC");
    const std::string extra =
        fmt::format("{}{} {}", mark, transport::pmi::to_hex(ssh.empty() ? "ssh" : ssh),
                    inherited.variable(extra_variable));
    ::setenv(extra_variable, extra.c_str(), 1);
    ssh = std::filesystem::read_symlink("/proc/self/exe");
    options.try_emplace("-launcher", "ssh");
  }
  // No resolver asks a server about a label of over 63 bytes.
  return fmt::format("{:_<64}{}", transport::pmi::to_hex(host), domain);
}

void become_ssh_if_asked(std::span<char* const> words) {
  const std::span first = words.first(std::min<std::size_t>(words.size(), 2));
  const auto marked =
      std::ranges::find_if(first, [](std::string_view word) { return word.starts_with(mark); });
  if (marked == first.end()) return;
  program ssh;
  ssh.arguments = {transport::pmi::from_hex(*marked + mark.size())};
  for (const std::string_view word : words) {
    if (word.starts_with(mark)) continue;
    const std::size_t name = word.find('@') + 1;
    ssh.arguments.push_back(word.ends_with(domain)
                                ? fmt::format("{}{}", word.substr(0, name),
                                              transport::pmi::from_hex(word.substr(
                                                  name, word.find_first_of("_.", name) - name)))
                                : std::string(word));
  }
  sigset_t mask;
  ::sigprocmask(SIG_SETMASK, nullptr, &mask);
  become_program(ssh, mask);
}

} // namespace herald::launcher
