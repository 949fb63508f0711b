#pragma once

// libibverbs, which is loaded at run time so that one build runs where it is absent. Posting and
// polling are inline in its header, and go straight to the device's provider.

#include <infiniband/verbs.h>

#include <cerrno>
#include <memory>
#include <system_error>

#include "memory/os/shared_library.hpp"

namespace herald::transport::verbs {

/// The calls that Herald uses.
struct library : private memory::shared_library {
  library()
      : shared_library("libibverbs.so.1",
                       "install rdma-core 35 or later (ibverbs-providers on Debian)") {}

  decltype(&ibv_ack_async_event) ack_async_event = find("ibv_ack_async_event");
  decltype(&ibv_ack_cq_events) ack_cq_events = find("ibv_ack_cq_events");
  decltype(&ibv_alloc_pd) alloc_pd = find("ibv_alloc_pd");
  decltype(&ibv_close_device) close_device = find("ibv_close_device");
  decltype(&ibv_create_ah) create_ah = find("ibv_create_ah");
  decltype(&ibv_create_comp_channel) create_comp_channel = find("ibv_create_comp_channel");
  decltype(&ibv_create_cq) create_cq = find("ibv_create_cq");
  decltype(&ibv_create_qp) create_qp = find("ibv_create_qp");
  decltype(&ibv_create_srq) create_srq = find("ibv_create_srq");
  decltype(&ibv_dealloc_pd) dealloc_pd = find("ibv_dealloc_pd");
  decltype(&ibv_dereg_mr) dereg_mr = find("ibv_dereg_mr");
  decltype(&ibv_destroy_ah) destroy_ah = find("ibv_destroy_ah");
  decltype(&ibv_destroy_comp_channel) destroy_comp_channel = find("ibv_destroy_comp_channel");
  decltype(&ibv_destroy_cq) destroy_cq = find("ibv_destroy_cq");
  decltype(&ibv_destroy_qp) destroy_qp = find("ibv_destroy_qp");
  decltype(&ibv_destroy_srq) destroy_srq = find("ibv_destroy_srq");
  decltype(&ibv_event_type_str) event_type_str = find("ibv_event_type_str");
  decltype(&ibv_fork_init) fork_init = find("ibv_fork_init");
  decltype(&ibv_free_device_list) free_device_list = find("ibv_free_device_list");
  decltype(&ibv_get_async_event) get_async_event = find("ibv_get_async_event");
  decltype(&ibv_get_cq_event) get_cq_event = find("ibv_get_cq_event");
  decltype(&ibv_get_device_list) get_device_list = find("ibv_get_device_list");
  decltype(&ibv_is_fork_initialized) is_fork_initialized = find("ibv_is_fork_initialized");
  decltype(&ibv_modify_qp) modify_qp = find("ibv_modify_qp");
  decltype(&ibv_modify_srq) modify_srq = find("ibv_modify_srq");
  decltype(&ibv_open_device) open_device = find("ibv_open_device");
  decltype(&ibv_port_state_str) port_state_str = find("ibv_port_state_str");
  decltype(&ibv_query_device) query_device = find("ibv_query_device");
  decltype(&_ibv_query_gid_ex) query_gid = find("_ibv_query_gid_ex");
  decltype(&ibv_query_pkey) query_pkey = find("ibv_query_pkey");
  decltype(&ibv_reg_mr) reg_mr = find("ibv_reg_mr");
  decltype(&ibv_wc_status_str) wc_status_str = find("ibv_wc_status_str");

  /// It fills in the fields up to `flags`.
  int (*query_port)(ibv_context*, std::uint8_t, ibv_port_attr*) = find("ibv_query_port");
};

/// Lets an adapter's writes pass each other on the bus, without which some processors halve its
/// speed. A completion never passes them, so it is safe for memory that is read only after one. The
/// library ignores it where the kernel or the device lacks it.
inline constexpr int relaxed_order = IBV_ACCESS_RELAXED_ORDERING;

/// Loads the library on first use, for good. Throws `std::runtime_error` if that fails.
const library& ibv();

struct releaser {
  void operator()(ibv_device** list) const { ibv().free_device_list(list); }
  void operator()(ibv_context* context) const { ibv().close_device(context); }
  void operator()(ibv_pd* domain) const { ibv().dealloc_pd(domain); }
  void operator()(ibv_mr* region) const { ibv().dereg_mr(region); }
  void operator()(ibv_mw* window) const { ibv_dealloc_mw(window); }
  void operator()(ibv_ah* path) const { ibv().destroy_ah(path); }
  void operator()(ibv_comp_channel* channel) const { ibv().destroy_comp_channel(channel); }
  void operator()(ibv_cq* queue) const { ibv().destroy_cq(queue); }
  void operator()(ibv_srq* queue) const { ibv().destroy_srq(queue); }
  void operator()(ibv_qp* pair) const { ibv().destroy_qp(pair); }
};

/// An object must end before those that it was made from.
template <class Object>
using owned = std::unique_ptr<Object, releaser>;

/// Takes what a call has made, or throws `std::system_error` naming what was tried.
template <class Object>
owned<Object> own(Object* made, const char* attempt) {
  if (made == nullptr) throw std::system_error(errno, std::generic_category(), attempt);
  return owned<Object>(made);
}

/// The same for a call that returns an error's number.
inline void check(int error, const char* attempt) {
  if (error != 0) throw std::system_error(error, std::generic_category(), attempt);
}

} // namespace herald::transport::verbs
