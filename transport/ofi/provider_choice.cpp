#include "transport/ofi/provider_choice.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include <fmt/core.h>

namespace herald::transport::ofi {
namespace {

enum class provider_sort : std::uint8_t { own_fabric, verbs_device, software };

/// One that is layered comes after a semicolon.
provider_sort sort_of(std::string_view provider) {
  constexpr std::array<std::string_view, 4> of_fabrics{"cxi", "efa", "opx", "psm2"};
  const std::string_view core = provider.substr(0, provider.find(';'));
  if (std::ranges::count(of_fabrics, core) != 0) return provider_sort::own_fabric;
  return core == "verbs" || core == "psm3" ? provider_sort::verbs_device : provider_sort::software;
}

/// Without the RDMA connection manager, verbs is offered only under rxd, where a flood can hang.
bool is_allowed(std::string_view provider, const options& settings) {
  if (provider == "verbs;ofi_rxd") return settings.provider == provider;
  const provider_sort sort = sort_of(provider);
  return !settings.provider.empty() || sort == provider_sort::own_fabric ||
         (sort == provider_sort::software ? settings.may_use_software && provider != "shm"
                                          : settings.may_use_verbs_devices);
}

/// Its place among those, or their number if it is at another. 0 if it has no such address. An
/// InfiniBand address comes last, since verbs also offers one for RoCE, where it cannot be opened.
std::size_t place_among(std::span<const ip_address> addresses, const fi_info& offer) {
  if (offer.addr_format == FI_SOCKADDR_IB) return addresses.size() + 1;
  const bool is_ip = offer.addr_format == FI_SOCKADDR || offer.addr_format == FI_SOCKADDR_IN ||
                     offer.addr_format == FI_SOCKADDR_IN6;
  if (!is_ip) return 0;
  if (offer.src_addr == nullptr) return addresses.size();
  const std::string own =
      ip_address(*static_cast<const sockaddr*>(offer.src_addr)).with_port(0).text();
  return static_cast<std::size_t>(std::ranges::find(addresses, own, &ip_address::text) -
                                  addresses.begin());
}

/// Frames have numbers of their own, so asking for their order only keeps efa from offering its
/// bare device. Any thread registers memory. The modes are those that Herald honours.
owned<fi_info> offers_for(const options& settings, std::uint64_t order) {
  const owned<fi_info> hints(fi().dupinfo(nullptr));
  if (!hints) throw std::bad_alloc();
  hints->caps = FI_MSG | FI_RMA;
  hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV | FI_RX_CQ_DATA;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->msg_order = FI_ORDER_SAS | order;
  hints->domain_attr->threading = FI_THREAD_SAFE;
  hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->domain_attr->mr_mode =
      FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  if (!settings.provider.empty())
    hints->fabric_attr->prov_name = ::strdup(settings.provider.c_str());
  fi_info* found = nullptr;
  // Before 1.18, efa aborts on some adapters. From 1.20 on, structures that callers allocate grow.
  const auto version =
      std::clamp<std::uint32_t>(fi().version(), FI_VERSION(1, 9), FI_VERSION(1, 18));
  const int result = fi().getinfo(version, nullptr, nullptr, 0, hints.get(), &found);
  if (result != -FI_ENODATA) check(result, "listing libfabric's providers");
  return owned<fi_info>(found);
}

} // namespace

/// Adapters with IP addresses may be on separate networks, so all ranks take the same.
const fi_info* choose_offer(const fi_info* offers, const options& settings,
                            std::span<const ip_address> addresses, unsigned turn) {
  const fi_info* best = nullptr;
  std::map<std::string_view, const fi_info*> adapters;
  for (const fi_info* each = offers; each != nullptr; each = each->next) {
    const std::string_view provider = each->fabric_attr->prov_name;
    const std::size_t place = place_among(addresses, *each);
    if (!is_allowed(provider, settings) || each->domain_attr->mr_key_size > sizeof(std::uint64_t) ||
        (best != nullptr && provider != best->fabric_attr->prov_name) ||
        (sort_of(provider) == provider_sort::software && place == addresses.size()))
      continue;
    if (best == nullptr || place < place_among(addresses, *best)) best = each;
    if (sort_of(provider) == provider_sort::own_fabric)
      adapters.emplace(each->domain_attr->name, each);
  }
  if (adapters.empty()) return best;
  return std::next(adapters.begin(), static_cast<std::ptrdiff_t>(turn % adapters.size()))->second;
}

/// Reads and writes that keep their order can overlap, but that must not decide the provider.
owned<fi_info> choose_provider(const options& settings, std::span<const ip_address> addresses,
                               unsigned turn) {
  const owned<fi_info> offers = offers_for(settings, 0);
  const fi_info* const chosen = choose_offer(offers.get(), settings, addresses, turn);
  if (chosen == nullptr) {
    throw std::runtime_error(
        settings.provider.empty()
            ? "libfabric has no provider for this host's hardware"
            : fmt::format("libfabric has no provider {:?} with reliable datagrams and RMA, at an "
                          "address that HERALD_TCP_INTERFACES allows; "
                          "`fi_info -t FI_EP_RDM` lists those that it has",
                          settings.provider));
  }
  const options same{chosen->fabric_attr->prov_name};
  const owned<fi_info> ordered = offers_for(same, FI_ORDER_RMA_RAW | FI_ORDER_RMA_WAW);
  const fi_info* const better = choose_offer(ordered.get(), same, addresses, turn);
  return owned<fi_info>(fi().dupinfo(better != nullptr ? better : chosen));
}

} // namespace herald::transport::ofi
