#include "transport/ofi/endpoint.hpp"

#include <poll.h>
#include <sodium.h>

#include <algorithm>

namespace herald::transport::ofi {
namespace {

/// More than all the requests that Herald has out at a time.
constexpr std::size_t completion_entries = 1024;

/// Where peers count from a region's start, this stands for that, since 0 means nowhere.
constexpr std::uint64_t first_offset = 1 << 12;

/// Others hand one out too. But that of psm2 and psm3 tells only of what a poll has found, and that
/// of net stays readable.
bool has_working_wait_object(std::string_view provider) {
  constexpr std::array<std::string_view, 4> known{"cxi", "efa", "tcp", "verbs"};
  return std::ranges::count(known, provider.substr(0, provider.find(';'))) != 0;
}

template <class Object, class Opener>
owned<Object> make(const char* attempt, Opener open) {
  Object* made = nullptr;
  check(open(&made), attempt);
  return owned<Object>(made);
}

} // namespace

endpoint::endpoint(owned<fi_info> chosen) : info_(std::move(chosen)) {
  fabric_ = make<fid_fabric>("opening its fabric", [&](fid_fabric** made) {
    return fi().fabric(info_->fabric_attr, made, nullptr);
  });
  domain_ = make<fid_domain>("opening its domain", [&](fid_domain** made) {
    return fi_domain(fabric_.get(), info_.get(), made, nullptr);
  });
  fi_av_attr table{};
  table.type = info_->domain_attr->av_type;
  peers_ = make<fid_av>("making an address vector", [&](fid_av** made) {
    return fi_av_open(domain_.get(), &table, made, nullptr);
  });
  open_completions();
  endpoint_ = make<fid_ep>("making an endpoint", [&](fid_ep** made) {
    return fi_endpoint(domain_.get(), info_.get(), made, nullptr);
  });
  check(fi_ep_bind(get(), &peers_->fid, 0), "binding an address vector");
  check(fi_ep_bind(get(), &completions_->fid, FI_TRANSMIT | FI_RECV), "binding a completion queue");
  check(fi_enable(get()), "enabling an endpoint");

  std::size_t length = 256;
  name_.resize(length);
  check(fi_getname(&get()->fid, name_.data(), &length), "reading an endpoint's name");
  name_.resize(length);
}

void endpoint::open_completions() {
  fi_cq_attr attributes{};
  attributes.size = completion_entries;
  attributes.format = FI_CQ_FORMAT_MSG;
  attributes.wait_obj = FI_WAIT_FD;
  const auto open = [&](fid_cq** made) {
    return fi_cq_open(domain_.get(), &attributes, made, nullptr);
  };
  if (fid_cq* made = nullptr; has_working_wait_object(provider()) && open(&made) == 0) {
    completions_.reset(made);
    if (fi_control(&made->fid, FI_GETWAIT, &fd_) == 0) return;
  }
  fd_ = -1;
  attributes.wait_obj = FI_WAIT_NONE;
  completions_ = make<fid_cq>("making a completion queue", open);
}

void endpoint::open(host& owner) {
  registrations_ = owner.count({"registrations", "Times that users' memory was registered."});
}

/// A registration that is bound to the endpoint has to end before it. Otherwise the endpoint goes
/// first, since its receives use one.
void endpoint::close() {
  const std::scoped_lock lock(mutex_);
  if (!has_mode(FI_MR_ENDPOINT)) endpoint_.reset();
  for (fid_mr* each : std::exchange(regions_, {})) releaser()(each);
  endpoint_.reset();
  completions_.reset();
  peers_.reset();
  domain_.reset();
  fabric_.reset();
}

std::optional<fi_addr_t> endpoint::add_peer(std::string_view name) {
  std::string padded(name); // The provider reads as much as its own names have.
  padded.resize(std::max(name.size(), name_.size()) + 1);
  fi_addr_t made = FI_ADDR_NOTAVAIL;
  if (fi_av_insert(peers_.get(), padded.data(), 1, &made, 0, nullptr) != 1) return std::nullopt;
  return made;
}

void endpoint::remove_peer(fi_addr_t peer) {
  fi_av_remove(peers_.get(), &peer, 1, 0);
}

/// Its descriptor is watched for edges, so it must also be seen unreadable.
bool endpoint::prepare_to_wait() {
  fid* queue = &completions_->fid;
  pollfd watched{fd_, POLLIN, 0};
  return fi_trywait(fabric_.get(), &queue, 1) != -FI_EAGAIN && ::poll(&watched, 1, 0) == 0;
}

/// A key that is ours to choose is random, so that no stranger can guess it.
endpoint::registration endpoint::register_memory(std::span<std::byte> bytes, std::uint64_t access) {
  const std::scoped_lock lock(mutex_);
  if (!endpoint_) return nullptr;
  std::uint64_t key = 0;
  randombytes_buf(&key, sizeof key);
  key >>= 65 - 8 * std::max<std::size_t>(info_->domain_attr->mr_key_size, 1);
  fid_mr* made = nullptr;
  if (fi_mr_reg(domain_.get(), bytes.data(), bytes.size(), access, 0, key, 0, &made, nullptr) != 0)
    return nullptr;
  owned<fid_mr> region(made);
  if (has_mode(FI_MR_ENDPOINT) &&
      (fi_mr_bind(made, &get()->fid, 0) != 0 || fi_mr_enable(made) != 0))
    return nullptr;
  regions_.insert(made);
  if (registrations_) registrations_->add_shared();
  return {region.release(), [self = shared_from_this()](fid_mr* ended) { self->release(ended); }};
}

/// A forked child shares the device's descriptor, and would end its parent's registration.
void endpoint::release(fid_mr* region) {
  if (origin_.in_child()) return;
  const std::scoped_lock lock(mutex_);
  if (regions_.erase(region) != 0) releaser()(region);
}

/// The key's halves take two adapters' places. The third shows that there is one, as it may be 0.
memory::remote_key endpoint::expose(std::span<std::byte> bytes, memory::remote_access rights) {
  constexpr std::array<std::uint64_t, 4> masks{0, FI_REMOTE_READ, FI_REMOTE_WRITE,
                                               FI_REMOTE_READ | FI_REMOTE_WRITE};
  if (bytes.empty()) return {};
  registration region = register_memory(bytes, masks.at(static_cast<std::size_t>(rights)));
  const std::scoped_lock lock(mutex_);
  if (!regions_.contains(region.get())) return {};
  const std::uint64_t key = fi_mr_key(region.get());
  return {
      {has_mode(FI_MR_VIRT_ADDR) ? reinterpret_cast<std::uintptr_t>(bytes.data()) : first_offset,
       {static_cast<std::uint32_t>(key), static_cast<std::uint32_t>(key >> 32), 1}},
      std::move(region)};
}

memory::remote_key endpoint::expose_message(std::span<std::byte> message) {
  memory::remote_key key = expose(message, memory::remote_access::read);
  if (!key) return key;
  ++transfers;
  key.registrations = {nullptr, [self = shared_from_this(),
                                 region = key.registrations](auto /*none*/) { --self->transfers; }};
  return key;
}

fi_rma_iov endpoint::locate(const memory::remote_address& place, std::size_t bytes) const {
  return {place.address - (has_mode(FI_MR_VIRT_ADDR) ? 0 : first_offset), bytes,
          std::uint64_t{place.keys[1]} << 32 | place.keys[0]};
}

} // namespace herald::transport::ofi
