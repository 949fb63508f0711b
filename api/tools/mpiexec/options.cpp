#include "api/tools/mpiexec/options.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "api/tools/mpiexec/option_actions.hpp"
#include "api/tools/mpiexec/placement_options.hpp"
#include "api/tools/mpiexec/text_file.hpp"
#include "transport/bootstrap/environment.hpp"

namespace herald::launcher {
namespace {

using section = option::section;
using use = option_use;

constexpr std::string_view only_prints = "it only prints details";
constexpr std::string_view copies_nothing =
    "no files are copied; put them where all hosts see them";
constexpr std::string_view no_machine = "there is no persistent virtual machine";

// clang-format off
constexpr auto options = std::to_array<option>({
    {section::program, "-n -np -c", "N",
     "start N ranks (default: one in each slot, or 1 among several programs)",
     [](use& it) { it.state.current().ranks = it.count(it.value()); }},
    {section::program, "-env", "NAME VALUE", "set a variable",
     [](use& it) { set_variable(it, it.state.current()); }},
    {section::program, "-x --set-env", "NAME[=VALUE]",
     "the same, or for the whole job if it comes before the first program", take_export},
    {section::program, "-envlist", "NAME,...", "inherit only these variables, and not all",
     [](use& it) { limit_variables(it, it.state.current()); }},
    {section::program, "-envnone", "", "inherit none",
     [](use& it) { limit_variables(it, it.state.current()); }},
    {section::program, "-envall", "", "inherit all",
     [](use& it) { it.state.inherit_all.insert(it.job().programs.size()); }},
    {section::program, "-wdir -wd", "DIR", "run in DIR",
     [](use& it) { it.state.current().directory = it.value(); }},
    {section::program, "-path", "DIRS", "look for the program in these folders before PATH",
     [](use& it) { it.state.current().search_path = it.value(); }},

    {section::job, "--abi", "auto|mpich|openmpi|standard",
     "run programs that were built for another MPI on Herald; auto goes by their files",
     [](use& it) {
       using enum abi_option;
       constexpr std::array all{automatic, mpich, openmpi, standard};
       it.job().abi = all.at(it.choice({"auto", "mpich", "openmpi", "standard"}));
     }},
    {section::job, "-configfile --app", "FILE", "take programs and their options from FILE's lines",
     [](use& it) { it.state.programs_file = it.path(); }},
    {section::job, "-genv", "NAME VALUE", "set a variable",
     [](use& it) { set_variable(it, it.state.shared); }},
    {section::job, "-genvlist", "NAME,...", "inherit only these variables",
     [](use& it) { limit_variables(it, it.state.shared); }},
    {section::job, "-genvnone", "", "inherit none",
     [](use& it) { limit_variables(it, it.state.shared); }},
    {section::job, "-genvall", "", "inherit all", [](use& it) { it.state.shared.inherited.reset(); }},
    {section::job, "--timeout", "SECONDS",
     "after this long, say what the job waits for and end it with status 124",
     [](use& it) {
       const bool is_off = !it.spelling.starts_with('-') && (it.value() == "0" || it.value() == "-1");
       if (!is_off) it.job().timeout = it.seconds(false);
     }},
    {section::job, "--grace", "SECONDS",
     "how long ranks have to end after a signal or the timeout (default: 30)",
     [](use& it) { it.job().grace = it.seconds(true); }},
    {section::job, "--keep-going -disable-auto-cleanup --enable-recovery", "",
     "let the other ranks go on when one dies", [](use& it) { it.as("--with-ft", "ulfm"); }},
    {section::job, "--with-ft", "ulfm|no", "do that, or do not",
     [](use& it) {
       it.pass_to_ranks("--with-ft");
       it.job().keep_going = it.choice({"no", "ulfm", "mpi"}) != 0;
       it.state.shared.environment["HERALD_KEEP_GOING"] = it.job().keep_going ? "on" : "off";
     }},
    {section::job, "--restart", "DIR",
     "resume from the newest complete checkpoint in DIR, with as many ranks",
     [](use& it) { it.job().restart_from = it.path(); }},
    {section::job, "--report", "", "at the end, show the time and bytes of each MPI call, the waits and the traffic",
     [](use& it) { it.job().report = true; }},
    {section::job, "--trace", "FILE", "write a timeline of calls and messages, for Perfetto",
     [](use& it) { it.job().trace_path = it.path(); }},
    {section::job, "--trace-internals", "", "add actors' turns and collectives' messages to it",
     [](use& it) { it.job().traces_internals = true; }},
    {section::job, "--check", "", "check MPI calls' datatypes, buffers and leaks, which slows them",
     [](use& it) { it.state.shared.environment["HERALD_CHECK"] = "on"; }},
    {section::job, "-usize", "N", "set MPI_UNIVERSE_SIZE",
     [](use& it) {
       it.state.shared.environment[transport::universe_variable] = std::to_string(it.count(it.value()));
     }},
    {section::job, "--help -h", "", "print this",
     [](use& it) { it.job().what = job_request::purpose::help; }},
    {section::job, "--version -V -info", "", "print the version",
     [](use& it) { it.job().what = job_request::purpose::version; }},

    {section::output, "--stdin", "RANK|none", "who gets standard input (default: 0)", take_input_rank},
    {section::output, "--tag-output -l -prepend-rank", "", "start each line with its rank",
     [](use& it) { it.as("--output", "tag"); }},
    {section::output, "--timestamp-output", "", "start each line with the date and time",
     [](use& it) { it.as("--output", "timestamp"); }},
    {section::output, "-prepend-pattern", "TEXT",
     "start it with TEXT, where %r is the rank, %h the host, %p the host's number, %g the spawned "
     "job's, and %t the seconds since the start",
     [](use& it) {
       it.pass_to_ranks("-prepend-pattern");
       it.job().format.prefix = it.value();
     }},
    {section::output, "--merge-stderr-to-stdout", "", "send standard error where standard output goes",
     [](use& it) { it.as("--output", "merge"); }},
    {section::output, "-outfile-pattern -outfile", "TEXT",
     "send standard output to files that are named by such a text",
     [](use& it) { set_file_pattern(it, 0); }},
    {section::output, "-errfile-pattern -errfile", "TEXT", "the same for standard error",
     [](use& it) { set_file_pattern(it, 1); }},
    {section::output, "--output-filename", "NAME[:nocopy]", "write each rank's output to NAME.RANK too",
     take_output_filename},
    {section::output, "--output", "WHAT,...",
     "tag, timestamp, merge-stderr-to-stdout, file=NAME[:nocopy] or dir=DIR[:nocopy]", take_output},

    {section::placement, "--bind-to", "OBJECT[:N]|none|rr|user:LIST",
     "bind each rank to N objects: hwthread, core, l1cache to l3cache, numa or socket "
     "(default: an equal share of the cores, if the ranks fit them)", take_bind_to},
    {section::placement, "--map-by", "OBJECT[:N]|ppr:N:OBJECT|slot|node|seq",
     "spread ranks over such objects, put N on each, fill each host in turn (default), give each "
     "host one in turn, or follow the host file's lines; :PE=N gives each rank N cores", take_map_by},
    {section::placement, "--rank-by", "slot|fill|span|node", "the order in which ranks are numbered",
     take_rank_by},
    {section::placement, "--report-bindings", "", "print each rank's cores as it starts",
     [](use& it) {
       it.pass_to_ranks("--report-bindings");
       it.job().reports_bindings = true;
     }},
    {section::placement, "--rankfile -rf", "FILE", "place ranks by lines such as 'rank 0=a slot=1:0-2'",
     [](use& it) { it.job().mapping.rank_file = it.path(); }},
    {section::placement, "--display", "map,bind", "print the map or the bindings, and start the job",
     take_display},
    {section::placement, "--dry-run --do-not-launch", "",
     "print the ranks' hosts and cores, and start nothing",
     [](use& it) { it.job().dry_run = true; }},

    {section::hosts, "--hosts -host -H", "LIST",
     "such as 'a,b:4,r[1-2]n[01-16]:8', where :N gives each host N slots; after a colon, for that "
     "program alone", take_hosts},
    {section::hosts, "--hostfile -f -machinefile", "FILE", "such a list on each line, or NAME slots=N",
     take_host_file},
    {section::hosts, "--default-hostfile", "FILE", "the same, if no other hosts are named",
     [](use& it) {
       it.state.default_host_file = it.path();
       if (it.spelling == "HYDRA_HOST_FILE" && !it.job().hosts) it.job().mapping.goes_round = true;
     }},
    {section::hosts, "--per-host -ppn -perhost", "N", "give each host N ranks in turn",
     [](use& it) {
       it.job().mapping.ranks_per_host = it.count(it.value());
       it.job().mapping.goes_round = true;
     }},
    {section::hosts, "--launcher -bootstrap", "srun|hydra|prrte",
     "who starts the ranks, or one of Hydra's ways, such as ssh (default: srun under Slurm, else "
     "the first that is installed)", take_launcher},
    {section::hosts, "-rmk", "user|slurm|pbs|lsf|sge", "the batch system whose hosts count; user is none",
     [](use& it) {
       it.job().mapping.allocation =
           static_cast<batch_system>(it.choice({"user", "slurm", "pbs", "lsf", "sge"}));
     }},
    {section::hosts, "-iface", "NAME", "the interface on which ranks listen",
     [](use& it) { it.state.shared.environment["HERALD_TCP_INTERFACES"] = it.value(); }},
    {section::hosts, "-launcher-exec -bootstrap-exec", "PROGRAM", "for Hydra: what it runs in place of ssh",
     pass_to_hydra},
    {section::hosts, "-localhost", "NAME", "for Hydra: the name by which others reach this host",
     pass_to_hydra},
    {section::hosts, "-enable-x", "", "for Hydra: have ssh forward X", pass_to_hydra},

    {section::synonym, "-N --npernode", "N", "--map-by ppr:N:node"},
    {section::synonym, "--pernode", "", "--map-by ppr:1:node"},
    {section::synonym, "--npersocket", "N", "--map-by ppr:N:socket"},
    {section::synonym, "--ppr", "N:OBJECT", "--map-by ppr:N:OBJECT"},
    {section::synonym, "--byslot", "", "--map-by slot"},
    {section::synonym, "--bynode -rr", "", "--map-by node"},
    {section::synonym, "--bycore", "", "--map-by core"},
    {section::synonym, "--bysocket", "", "--map-by socket"},
    {section::synonym, "--cpus-per-proc --cpus-per-rank", "N", "--map-by :PE=N"},
    {section::synonym, "--cpu-set --cpu-list", "CORES", "--map-by :PE-LIST=CORES"},
    {section::synonym, "--use-hwthread-cpus", "", "--map-by :HWTCPUS"},
    {section::synonym, "--nolocal -skip-launch-node", "", "--map-by :NOLOCAL"},
    {section::synonym, "--nooversubscribe", "", "--map-by :NOOVERSUBSCRIBE"},
    {section::synonym, "--bind-to-core", "", "--bind-to core"},
    {section::synonym, "--bind-to-socket", "", "--bind-to socket"},
    {section::synonym, "--bind-to-none", "", "--bind-to none"},
    {section::synonym, "-binding", "OBJECT", "--bind-to OBJECT"},
    {section::synonym, "--output-directory", "DIR", "--output dir=DIR"},
    {section::synonym, "--display-map --display-devel-map --display-allocation", "", "--display map"},
    {section::synonym, "--disable-recovery", "", "--with-ft no"},

    {section::in_force, "--oversubscribe --allow-run-as-root -disable-x --noprefix -q --quiet "
     "--leave-session-attached", "", ""},

    {section::ignored, "--mca --gmca --prtemca --pmixmca --gpmixmca --omca", "KEY VALUE",
     "but for those that place ranks or set variables", take_mca_parameter},
    {section::ignored, "-v --verbose -print-all-exitcodes -profile --show-progress --display-topo "
     "--debug-daemons --debug-daemons-file --output-proctable", "", only_prints},
    {section::ignored, "--get-stack-traces --report-state-on-timeout", "", "a timeout explains the job anyway"},
    {section::ignored, "--prefix --launch-agent --personality", "TEXT", "it concerns Open MPI's own daemons"},
    {section::ignored, "-demux -topolib", "TEXT", "it tunes Hydra"},
    {section::ignored, "--hetero-nodes", "", "each host places its own ranks"},
    {section::ignored, "-disable-hostname-propagation", "", "ranks find their own addresses"},

    {section::refused, "-membind", "POLICY", "start the program with numactl",
     [](use& it) {
       if (it.value() != "none" && it.value() != "firsttouch") it.refuse("start the program with numactl");
     }},
    {section::refused, "-rankmap -order-nodes --add-host --add-hostfile", "", "name the hosts in order, or use --rankfile"},
    {section::refused, "-gpus-per-proc -memory-alloc-kinds --gpu-support", "", "Herald knows only the host's memory"},
    {section::refused, "--preload-binary -s --preload-files -hybrid-hosts --set-cwd-to-session-dir", "", copies_nothing},
    {section::refused, "--xml --xml-file --xterm", "", "output is text; see --output-filename"},
    {section::refused, "--tune --am --runtime-options", "", "give what it holds as options"},
    {section::refused, "--unset-env --append-env --prepend-env", "", "start the program with env"},
    {section::refused, "--continuous --max-restarts", "", "ranks are not restarted; see --restart"},
    {section::refused, "--dvm --max-vm-size --terminate --report-uri --report-events -nameserver --ompi-server", "", no_machine},
    {section::refused, "--report-pid", "", "use the shell's $!"},
    {section::refused, "--report-child-jobs-separately", "", "a spawned job's failure is the whole job's"},
    {section::refused, "--pset", "", "the only process sets are mpi://WORLD and mpi://SELF"},
    {section::refused, "--forward-signals", "", "the signals that are passed on are fixed"},
    {section::refused, "--stop-on-exec --stop-in-init --stop-in-app", "", "start the program with a debugger"},
    {section::refused, "-pmi-port", "", "ranks inherit their socket"},
});
// clang-format on

constexpr auto variables = std::to_array<option_variable>({
    {"MPIEXEC_TIMEOUT", "--timeout"},
    {"HYDRA_HOST_FILE", "--default-hostfile"},
    {"HYDRA_BINDING", "--bind-to"},
    {"HYDRA_MAPPING", "--map-by"},
    {"HYDRA_MEMBIND", "-membind"},
    {"HYDRA_RMK", "-rmk"},
    {"OMPI_MCA_orte_default_hostfile", "--default-hostfile"},
    {"OMPI_MCA_hwloc_base_binding_policy", "--bind-to"},
    {"OMPI_MCA_rmaps_base_mapping_policy", "--map-by"},
    {"OMPI_MCA_rmaps_base_ranking_policy", "--rank-by"},
    {"OMPI_MCA_hwloc_base_cpu_set", "--cpu-set"},
    {"OMPI_MCA_hwloc_base_cpu_list", "--cpu-set"},
    {"OMPI_MCA_orte_rankfile", "--rankfile"},
    {"OMPI_MCA_rmaps_rank_file_path", "--rankfile"},
    {"PRTE_MCA_prte_default_hostfile", "--default-hostfile"},
    {"PRTE_MCA_hwloc_default_binding_policy", "--bind-to"},
    {"PRTE_MCA_rmaps_default_mapping_policy", "--map-by"},
    {"PRTE_MCA_rmaps_default_ranking_policy", "--rank-by"},
});

std::string_view without_dashes(std::string_view name) {
  return name.substr(name.starts_with("--") ? 2 : 1);
}

} // namespace

std::size_t option::value_count() const {
  return values.empty() ? 0 : 1 + static_cast<std::size_t>(std::ranges::count(values, ' '));
}

std::span<const option> all_options() {
  return options;
}

const option& find_option(std::string_view spelling) {
  for (const option& each : options) {
    for (const std::string& name : split(each.names, " ")) {
      if (without_dashes(name) == without_dashes(spelling)) return each;
    }
  }
  throw usage_error(fmt::format("{} is not an option", spelling));
}

std::span<const option_variable> option_variables() {
  return variables;
}

} // namespace herald::launcher
