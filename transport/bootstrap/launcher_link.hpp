#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace herald::transport {

/// A process's connection to its launcher, by PMI-1, PMI-2 or PMIx. `get`, `report_loss` and
/// `abort` may be called while another thread waits in `barrier`. Failures are thrown as
/// `std::runtime_error`, and never quote a value, since address lists hold secrets.
class launcher_link {
public:
  /// What the launcher says about this process.
  struct greeting {
    unsigned rank = 0;
    unsigned size = 1;
    std::optional<unsigned> ranks_on_host;
    unsigned program = 0;
    pid_t launcher = 0; ///< 0 if it is hidden.
    std::string job{};  ///< The launcher's name for it.
  };

  virtual ~launcher_link() = default;

  virtual greeting open() = 0;
  virtual void close() = 0;

  /// Whether the link can be opened again after it has been closed. Known once it is open.
  virtual bool may_return() const = 0;

  /// A number for the host of each rank, or nothing. All ranks get the same answer.
  virtual std::vector<int> hosts(unsigned size) = 0;

  /// Other ranks see the value after the next barrier. It holds no space, newline or `=`.
  virtual void put(const std::string& key, const std::string& value) = 0;
  virtual void barrier() = 0;
  virtual std::string get(unsigned rank, const std::string& key) = 0;

  /// Takes an encoded `spawn_request` for this host. Returns false if the launcher takes none.
  virtual bool spawn(std::string_view /*order*/) { return false; }
  virtual std::optional<std::string> parent_address() { return std::nullopt; }

  virtual void report_loss(std::optional<unsigned> /*rank*/) {}
  virtual void abort(int status, bool caused_by_peer) = 0;
};

/// PMI-1 on the socket in `PMI_FD`: Herald's mpiexec and Hydra.
std::unique_ptr<launcher_link> make_pmi1_link();

/// PMI-2 on the same socket: `srun --mpi=pmi2`.
std::unique_ptr<launcher_link> make_pmi2_link();

/// PMIx, through libpmix: `srun --mpi=pmix` and PRRTE.
std::unique_ptr<launcher_link> make_pmix_link();

} // namespace herald::transport
