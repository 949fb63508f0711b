#include "api/tools/mpiexec/command_line.hpp"

#include <charconv>
#include <cstdlib>
#include <deque>

#include <fmt/core.h>

#include "api/tools/mpiexec/option_aliases.hpp"
#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/pmi_wire.hpp"

namespace herald::launcher {

const char* const usage =
    R"(Usage: mpiexec [OPTION...] PROGRAM [ARGUMENT...] [: [OPTION...] PROGRAM [ARGUMENT...]]...

Starts an MPI job on this host, or on several through srun or Hydra. Options take one dash or two.
Most options of MPICH's and Open MPI's launchers work too.

For the program that follows:
  -n, -np N            start N ranks (default: one on each core or slot, or 1 among several programs)
  -env NAME VALUE      set a variable
  -wdir DIR            run in DIR

For the whole job:
  --abi auto           run programs that were built for another MPI on Herald, as their files show
  --abi mpich          the same for those built for MPICH, Intel MPI or MVAPICH, even behind a script
  --abi openmpi        the same for those built for Open MPI, which seldom need an option
  --abi standard       the same for those built for another library's standard ABI
  -x NAME[=VALUE]      set a variable (ranks inherit the whole environment anyway)
  -genv NAME VALUE     the same
  --timeout SECONDS    after this long, say what the job waits for and end it with status 124
  --grace SECONDS      how long ranks have to end after a signal or the timeout (default: 30)
  --keep-going         let the other ranks go on when one dies
  --restart DIR        resume from the newest complete checkpoint in DIR, with as many ranks
  --report             at the end, show where each rank waited and who talked to whom
  --trace FILE         write a timeline of actors' turns and of messages, for Perfetto
  --tag-output         start each line of output with its rank
  --bind-to core|none  whether ranks get their own cores, when they fit (default: core)
  --help, --version

For several hosts (default: the nodes of the Slurm allocation, if it has several):
  --hosts LIST           such as 'a,b:4,r[1-2]n[01-16]:8', where :N gives each host N slots
  --hostfile FILE        such a list on each line, or NAME slots=N
  --per-host N           give each host N slots
  --map-by slot|node     fill each host before the next (default), or give each a rank in turn
  --launcher srun|hydra  who starts the ranks (default: srun in an allocation, else Hydra)
  --dry-run              print which ranks go to which host, and start nothing
)";

namespace {

class parser {
public:
  explicit parser(std::span<char* const> words) : words_(words.begin(), words.end()) {}

  job_request parse() {
    do {
      read_program();
    } while (request_.what == job_request::purpose::run && take_colon());
    for (program& each : request_.programs) {
      each.environment.insert(shared_environment_.begin(), shared_environment_.end());
      if (request_.programs.size() > 1) each.ranks = std::max(each.ranks, 1U);
    }
    return request_;
  }

private:
  std::string take() {
    std::string word = std::move(words_.front());
    words_.pop_front();
    return word;
  }

  bool take_colon() { return !words_.empty() && take() == ":"; }

  void read_program() {
    program& current = request_.programs.emplace_back();
    while (!words_.empty() && words_.front().starts_with('-')) {
      option_ = take();
      if (option_ == "--") break;
      read_option(current);
      if (request_.what != job_request::purpose::run) return;
    }
    while (!words_.empty() && words_.front() != ":") current.arguments.push_back(take());
    if (current.arguments.empty() && !request_.dry_run) throw usage_error("no program is named");
  }

  void read_option(program& current) {
    if (const std::size_t equals = option_.find('='); equals != std::string::npos) {
      words_.push_front(option_.substr(equals + 1));
      option_.resize(equals);
    }
    const std::string name = own_name(option_.substr(option_.starts_with("--") ? 2 : 1));
    if (name.empty()) return;
    if (name == "n") {
      current.ranks = rank_count(value());
    } else if (name == "abi") {
      request_.abi = abi_named(value());
    } else if (name == "env" || name == "genv" || name == "x") {
      read_variable(name == "env" ? current.environment : shared_environment_, name != "x");
    } else if (name == "wdir") {
      current.directory = value();
    } else if (name == "timeout") {
      request_.timeout = seconds(value(), false);
    } else if (name == "grace") {
      request_.grace = seconds(value(), true);
    } else if (name == "report") {
      request_.report = true;
    } else if (name == "trace") {
      request_.trace_path = value();
      if (request_.trace_path.empty()) reject("", "a file's name");
    } else if (name == "keep-going" || name == "with-ft") {
      if (name == "with-ft" && !is_first_of(name, "ulfm", "no")) return;
      request_.keep_going = true;
      shared_environment_["HERALD_KEEP_GOING"] = "on";
    } else if (name == "restart") {
      request_.restart_from = value();
      if (request_.restart_from.empty()) reject("", "a directory");
    } else if (name == "tag-output" || name == "output") {
      if (const std::string how = name == "output" ? value() : "tag"; how != "tag")
        reject(how, "tag");
      request_.tag_output = true;
    } else if (name == "bind-to") {
      request_.bind = is_first_of(name, "core", "none");
    } else if (name == "hosts") {
      set_hosts(parse_host_list(value()));
    } else if (name == "hostfile") {
      set_hosts(read_host_file(value()));
    } else if (name == "map-by") {
      read_map_by();
    } else if (name == "per-host") {
      request_.ranks_per_host = rank_count(value());
    } else if (name == "iface") {
      shared_environment_["HERALD_TCP_INTERFACES"] = value();
    } else if (name == "usize") {
      shared_environment_[transport::universe_variable] = std::to_string(rank_count(value()));
    } else if (name == "launcher") {
      if (!words_.empty() && words_.front() == "fork") return void(take()); // As on this host.
      request_.starter =
          is_first_of(name, "srun", "hydra") ? cluster_launcher::srun : cluster_launcher::hydra;
    } else if (name == "dry-run") {
      request_.dry_run = true;
    } else if (name == "help") {
      request_.what = job_request::purpose::help;
    } else if (name == "version") {
      request_.what = job_request::purpose::version;
    } else {
      throw usage_error(fmt::format("{} is not an option", option_));
    }
  }

  /// Puts another launcher's option in this one's words. Returns nothing if no more is to be done.
  std::string own_name(const std::string& name) {
    const option_alias* other = find_option_alias(name);
    if (other == nullptr) return name.empty() ? option_ : name;
    std::string whole = option_;
    for (int i = 0; i < other->values_dropped; ++i) whole += ' ' + value();
    if (!other->warning.empty())
      fmt::print(stderr, "mpiexec: warning: ignoring {}, which {}\n", whole, other->warning);
    if (!other->value.empty()) words_.emplace_front(other->value);
    return std::string(other->option);
  }

  void read_map_by() {
    if (const auto count = ranks_per_host_in(words_.empty() ? "" : words_.front())) {
      take();
      request_.ranks_per_host = rank_count(*count);
    } else {
      request_.order = is_first_of("map-by", "slot", "node") ? map_by::slot : map_by::node;
    }
  }

  void read_variable(std::map<std::string, std::string>& into, bool value_follows) {
    const std::string word = value();
    const std::size_t equals = word.find('=');
    if (equals == 0 || word.empty()) reject(word, "a variable's name");
    if (equals != std::string::npos) {
      into[word.substr(0, equals)] = word.substr(equals + 1);
    } else if (value_follows) {
      into[word] = value();
    } else if (std::getenv(word.c_str()) == nullptr) {
      fmt::print(stderr, "mpiexec: warning: -x names {}, which is not set\n", word);
    }
  }

  void set_hosts(host_list hosts) {
    if (!request_.hosts.empty() && request_.hosts != hosts)
      throw usage_error(fmt::format("{} names hosts again, but one list serves the job", option_));
    request_.hosts = std::move(hosts);
  }

  abi_option abi_named(const std::string& word) const {
    if (word == "auto") return abi_option::automatic;
    if (word == "mpich") return abi_option::mpich;
    if (word == "openmpi") return abi_option::openmpi;
    if (word != "standard") reject(word, "auto, mpich, openmpi or standard");
    return abi_option::standard;
  }

  /// Reads a value that must be one of two words.
  bool is_first_of(std::string_view option, std::string_view first, std::string_view second) {
    const std::string given = value();
    const std::string word = usual_value(option, given);
    if (word != first && word != second) reject(given, fmt::format("{} or {}", first, second));
    return word == first;
  }

  std::string value() {
    if (words_.empty()) throw usage_error(fmt::format("{} needs a value", option_));
    return take();
  }

  unsigned rank_count(const std::string& text) const {
    const auto count = static_cast<unsigned>(transport::pmi::parse_integer(text).value_or(0));
    if (count == 0 || count > max_job_ranks) {
      reject(text, fmt::format("a number from 1 to {}, or to {} on several hosts", max_local_ranks,
                               max_job_ranks));
    }
    return count;
  }

  std::chrono::duration<double> seconds(const std::string& text, bool may_be_zero) const {
    double number = 0;
    const char* end = text.data() + text.size();
    const std::from_chars_result read = std::from_chars(text.data(), end, number);
    const bool valid = read.ec == std::errc() && read.ptr == end &&
                       (may_be_zero ? number >= 0 : number > 0) && number < 1e9;
    if (!valid)
      reject(text, may_be_zero ? "a number of seconds, 0 or more" : "a positive number of seconds");
    return std::chrono::duration<double>(number);
  }

  [[noreturn]] void reject(const std::string& text, const std::string& accepted) const {
    throw usage_error(fmt::format("{} is \"{}\", but must be {}", option_, text, accepted));
  }

  std::deque<std::string> words_;
  std::string option_;
  job_request request_;
  std::map<std::string, std::string> shared_environment_;
};

} // namespace

std::string_view program::variable(const char* name) const {
  const auto own = environment.find(name);
  const char* value = own != environment.end() ? own->second.c_str() : std::getenv(name);
  return value != nullptr ? value : "";
}

job_request parse_command_line(std::span<char* const> words) {
  return parser(words).parse();
}

} // namespace herald::launcher
