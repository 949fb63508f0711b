#include <pmix.h>

#include <cstdlib>
#include <stdexcept>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "memory/os/shared_library.hpp"
#include "memory/os/signals_blocked.hpp"
#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/launcher_link.hpp"
#include "transport/bootstrap/launcher_process.hpp"
#include "transport/bootstrap/process_mapping.hpp"

namespace herald::transport {
namespace {

constexpr int lookup_timeout_seconds = 60;

/// The calls that Herald uses. The library stays loaded, since it has a thread of its own.
class libpmix {
  memory::shared_library library_{
      "libpmix.so.2", "install it (libpmix2 on Debian), or name its folder in LD_LIBRARY_PATH",
      "this process was started by a launcher that speaks PMIx, but libpmix"};

public:
  decltype(&PMIx_Init) init = library_.find("PMIx_Init");
  decltype(&PMIx_Finalize) finalize = library_.find("PMIx_Finalize");
  decltype(&PMIx_Put) put = library_.find("PMIx_Put");
  decltype(&PMIx_Commit) commit = library_.find("PMIx_Commit");
  decltype(&PMIx_Fence) fence = library_.find("PMIx_Fence");
  decltype(&PMIx_Get) get = library_.find("PMIx_Get");
  decltype(&PMIx_Abort) abort = library_.find("PMIx_Abort");
  decltype(&PMIx_Error_string) explain = library_.find("PMIx_Error_string");
};

/// The headers' own macros for this call into the library, which is not linked.
struct value_deleter {
  void operator()(pmix_value_t* value) const {
    if (value->type == PMIX_STRING) std::free(value->data.string);
    std::free(value);
  }
};
using owned_value = std::unique_ptr<pmix_value_t, value_deleter>;

pmix_info_t flag(std::string_view key) {
  pmix_info_t info{};
  key.copy(info.key, PMIX_MAX_KEYLEN);
  info.value.type = PMIX_BOOL;
  info.value.data.flag = true;
  return info;
}

class pmix_link final : public launcher_link {
public:
  greeting open() override {
    const pmix_status_t status = init_without_signals();
    // With no server in reach, libpmix may make up a job of one, and call that a success.
    const char* job = std::getenv("PMIX_NAMESPACE");
    if (status != PMIX_SUCCESS || job == nullptr || job != std::string_view(self_.nspace)) {
      throw std::runtime_error(fmt::format(
          "PMIX_RANK is set, but libpmix cannot reach the launcher ({}); a rank must be in its "
          "launcher's network namespace, and have a libpmix that suits it",
          pmix_.explain(status != PMIX_SUCCESS ? status : PMIX_ERR_UNREACH)));
    }
    return read_greeting();
  }

  void close() override { check(pmix_.finalize(nullptr, 0), "PMIx_Finalize"); }

  /// A server drops a rank that finalizes from the fence in which faster ranks already wait.
  bool may_return() const override { return false; }

  void put(const std::string& key, const std::string& value) override {
    pmix_value_t text{};
    text.type = PMIX_STRING;
    text.data.string = const_cast<char*>(value.c_str()); // It is only copied.
    check(pmix_.put(PMIX_GLOBAL, key.c_str(), &text), "PMIx_Put");
    check(pmix_.commit(), "PMIx_Commit");
  }

  /// Slurm's server can lose what it knows of a node, and then only on that node.
  std::vector<int> hosts(unsigned size) override {
    if (under_slurm()) return hosts_in(text(PMIX_ANL_MAP), size);
    return hosts_by_asking([&](unsigned rank) { return number(rank, PMIX_NODEID); }, size,
                           number(PMIX_RANK_WILDCARD, PMIX_NUM_NODES).value_or(0));
  }

  /// The first values stay on their hosts, since a rank needs few of them. But a host fetches
  /// another's only once, so those of later runtimes have to be brought to all.
  void barrier() override {
    const pmix_proc_t all = process(PMIX_RANK_WILDCARD);
    const pmix_info_t collect = flag(PMIX_COLLECT_DATA);
    check(std::exchange(has_fenced_, true) ? pmix_.fence(&all, 1, &collect, 1)
                                           : pmix_.fence(&all, 1, nullptr, 0),
          "PMIx_Fence");
  }

  /// A server whose ranks have all ended may never answer.
  std::string get(unsigned rank, const std::string& key) override {
    const pmix_proc_t owner = process(rank);
    pmix_info_t timeout = flag(PMIX_TIMEOUT);
    timeout.value.type = PMIX_INT;
    timeout.value.data.integer = lookup_timeout_seconds;
    pmix_value_t* found = nullptr;
    check(pmix_.get(&owner, key.c_str(), &timeout, 1, &found), "PMIx_Get");
    const owned_value value(found);
    if (value->type != PMIX_STRING) check(PMIX_ERR_TYPE_MISMATCH, "PMIx_Get");
    return value->data.string != nullptr ? value->data.string : "";
  }

  void abort(int status, bool /*caused_by_peer*/) override {
    pmix_.abort(status, "a rank aborted the job", nullptr, 0);
  }

private:
  /// The library's thread inherits this one's mask, and must not take the program's signals.
  pmix_status_t init_without_signals() {
    const memory::signals_blocked guard;
    return pmix_.init(&self_, nullptr, 0);
  }

  bool under_slurm() const { return std::string_view(self_.nspace).starts_with("slurm."); }

  greeting read_greeting() const {
    const std::optional<unsigned> size = number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE);
    if (!size) throw std::runtime_error("the launcher's PMIx server does not give the job's size");
    // Slurm's server can lose the local size when a node's name is not its host's.
    return {self_.rank,
            *size,
            under_slurm() ? slurm_ranks_on_host() : number(PMIX_RANK_WILDCARD, PMIX_LOCAL_SIZE),
            number(self_.rank, PMIX_APPNUM).value_or(0),
            ancestor_without("PMIX_RANK"),
            self_.nspace};
  }

  pmix_proc_t process(pmix_rank_t rank) const {
    pmix_proc_t other = self_;
    other.rank = rank;
    return other;
  }

  /// A text about the whole job. Empty if the launcher left it out.
  std::string text(const char* key) const {
    const pmix_proc_t all = process(PMIX_RANK_WILDCARD);
    const pmix_info_t optional = flag(PMIX_OPTIONAL);
    pmix_value_t* found = nullptr;
    if (pmix_.get(&all, key, &optional, 1, &found) != PMIX_SUCCESS) return {};
    const owned_value value(found);
    return value->type == PMIX_STRING && value->data.string != nullptr ? value->data.string : "";
  }

  /// A fact that the launcher gave at the start. One that it left out is not waited for.
  std::optional<unsigned> number(pmix_rank_t rank, const char* key) const {
    const pmix_proc_t owner = process(rank);
    const pmix_info_t optional = flag(PMIX_OPTIONAL);
    pmix_value_t* found = nullptr;
    if (pmix_.get(&owner, key, &optional, 1, &found) != PMIX_SUCCESS) return std::nullopt;
    const owned_value value(found);
    if (value->type != PMIX_UINT32) return std::nullopt;
    return value->data.uint32;
  }

  void check(pmix_status_t status, const char* call) const {
    if (status != PMIX_SUCCESS)
      throw std::runtime_error(fmt::format("{} failed: {}", call, pmix_.explain(status)));
  }

  const libpmix pmix_;
  pmix_proc_t self_{};
  bool has_fenced_ = false;
};

} // namespace

std::unique_ptr<launcher_link> make_pmix_link() {
  return std::make_unique<pmix_link>();
}

} // namespace herald::transport
