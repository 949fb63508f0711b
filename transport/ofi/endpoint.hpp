#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <set>

#include "memory/fork/fork_sentinel.hpp"
#include "memory/registration/remote_key.hpp"
#include "transport/ofi/library.hpp"
#include "transport/transport.hpp"

namespace herald::transport::ofi {

/// A runtime's one reliable datagram endpoint, with the objects that it is made from, and the
/// memory that is registered for it. Any thread may register memory.
class endpoint final : public memory::registrar, public std::enable_shared_from_this<endpoint> {
public:
  using registration = std::shared_ptr<fid_mr>;

  /// Throws `std::runtime_error` if the provider refuses.
  explicit endpoint(owned<fi_info> chosen);
  endpoint(const endpoint&) = delete;
  endpoint& operator=(const endpoint&) = delete;
  ~endpoint() = default;

  void open(host& owner);

  /// Ends all of it, whoever still holds a registration. The provider then touches no memory.
  void close();

  const fi_info& info() const { return *info_; }
  std::string_view provider() const { return info_->fabric_attr->prov_name; }
  fid_ep* get() const { return endpoint_.get(); }
  fid_cq* completions() const { return completions_.get(); }

  // Peers.

  /// In the provider's format.
  const std::string& name() const { return name_; }

  /// Nothing if the provider does not take that name.
  std::optional<fi_addr_t> add_peer(std::string_view name);
  void remove_peer(fi_addr_t peer);

  // Waiting.

  /// The wait object, or -1 if the provider has none.
  int fd() const { return fd_; }

  /// True if all that happens from now on makes that readable, and nothing has yet.
  bool prepare_to_wait();

  /// Reads and writes that are under way, and messages that wait to be read. The provider may need
  /// polls for those, with no completion to show for them.
  std::atomic<std::size_t> transfers{0};

  // Memory.

  bool needs_local_registration() const { return has_mode(FI_MR_LOCAL); }

  /// Null if the provider refuses. `access` is a mask such as `FI_READ | FI_WRITE`.
  registration register_memory(std::span<std::byte> bytes, std::uint64_t access);

  memory::remote_key expose(std::span<std::byte> bytes, memory::remote_access rights) override;
  bool pays_to_expose(std::span<std::byte> /*message*/) const override { return true; }
  memory::remote_key expose_message(std::span<std::byte> message) override;

  /// Turns a place in what a peer has exposed into the provider's terms.
  fi_rma_iov locate(const memory::remote_address& place, std::size_t bytes) const;

private:
  bool has_mode(int bit) const { return (info_->domain_attr->mr_mode & bit) != 0; }
  void open_completions();
  void release(fid_mr* region);

  const owned<fi_info> info_;
  owned<fid_fabric> fabric_;
  owned<fid_domain> domain_;
  owned<fid_av> peers_;
  owned<fid_cq> completions_;
  owned<fid_ep> endpoint_;
  std::string name_;
  int fd_ = -1;

  std::mutex mutex_; ///< Over what follows, and closing.
  std::set<fid_mr*> regions_;
  std::optional<memory::counter> registrations_;
  memory::fork_sentinel origin_;
};

} // namespace herald::transport::ofi
