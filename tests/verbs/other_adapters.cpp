// Preloaded, this makes Soft-RoCE act like other hardware in the one respect that ADAPTER names:
//
//   inline       Each entry of an inline send starts 16 bytes after the one before it, whatever
//                that one's length, as in Broadcom's provider in rdma-core 37 to 46.
//   late_limit   A receive queue's limit is armed only at the next post, as in the same provider.
//   many_ports   A device has as many GIDs as nine ports of an mlx5 device.
//   few_pairs    A device has room for 32 queue pairs.
//   hole:DEVICE  That device's packets reach nobody.
//   flaky        A queue pair fails at every 61st request.
//   narrow       A queue pair fails at a send of more than 1500 bytes, as behind such a switch.
//   garbling     The last byte of such a send is wrong.
//   lossy        One datagram in 13 is lost, one doubled, and one overtaken by the next.
//   no_windows   A device has no memory windows.
//   no_srq       A device has no shared receive queues, like Intel's E810.
//   paging       A device pages on demand, so that one registration covers all memory.
//
// It says on standard output when it first has an effect.

#include <dlfcn.h>
#include <infiniband/verbs.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#undef ibv_reg_mr

namespace {

constexpr std::size_t slot_bytes = 16;

const std::string_view adapter = std::getenv("ADAPTER");

template <class Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

bool imitates(std::string_view what) {
  static std::once_flag told;
  if (adapter == what) std::call_once(told, [] { std::printf("imitating %s\n", adapter.data()); });
  return adapter == what;
}

ibv_context_ops provider{};
std::mutex limits_mutex;
std::map<ibv_srq*, ibv_srq_attr> late_limits;

int post_in_slots(ibv_qp* pair, ibv_send_wr* request, ibv_send_wr** refused) {
  std::array<char, 1024> slots{};
  ibv_sge whole{reinterpret_cast<std::uintptr_t>(slots.data()), 0, 0};
  std::size_t slot = 0;
  for (const ibv_sge& each : std::span(request->sg_list, static_cast<unsigned>(request->num_sge))) {
    std::memcpy(&slots.at(slot++ * slot_bytes), reinterpret_cast<void*>(each.addr), each.length);
    whole.length += each.length;
  }
  ibv_send_wr laid_out = *request;
  laid_out.sg_list = &whole;
  laid_out.num_sge = 1;
  return provider.post_send(pair, &laid_out, refused);
}

/// A datagram is lost by its Q_Key, so that its send still completes. One is overtaken by being
/// lost and, if it is small, sent after the next.
int post_datagram(ibv_qp* pair, const ibv_send_wr& request, ibv_send_wr** refused) {
  static std::atomic<unsigned> datagrams{0};
  static std::mutex mutex;
  static std::map<ibv_qp*, std::pair<ibv_send_wr, std::string>> late;
  const std::scoped_lock lock(mutex);
  const unsigned fate = ++datagrams % 13;
  ibv_send_wr changed = request;
  if (fate == 2 || fate == 9) changed.wr.ud.remote_qkey ^= 1;
  ibv_send_wr extra = request;
  extra.send_flags &= ~unsigned{IBV_SEND_SIGNALED};
  const bool is_small = (request.send_flags & IBV_SEND_INLINE) != 0;
  if (fate == 5 && is_small) provider.post_send(pair, &extra, refused);
  const int error = provider.post_send(pair, &changed, refused);
  if (auto held = late.extract(pair); held && held.mapped().first.wr.ud.ah == request.wr.ud.ah) {
    auto& [overtaken, contents] = held.mapped();
    ibv_sge entry{reinterpret_cast<std::uintptr_t>(contents.data()),
                  static_cast<std::uint32_t>(contents.size()), 0};
    overtaken.sg_list = &entry;
    provider.post_send(pair, &overtaken, refused);
  }
  if (fate == 9 && is_small)
    late[pair] = {extra, {reinterpret_cast<char*>(request.sg_list->addr), request.sg_list->length}};
  return error;
}

constexpr std::uint32_t key_of_all_memory = 0x7fff'ff00;

/// The pages stay pinned until the process ends.
void fault_in(ibv_qp* pair, ibv_sge& entry) {
  entry.lkey =
      original<decltype(ibv_reg_mr)>("ibv_reg_mr")(pair->pd, reinterpret_cast<void*>(entry.addr),
                                                   entry.length, IBV_ACCESS_LOCAL_WRITE)
          ->lkey;
}

int query_with_paging(ibv_context* /*context*/, const ibv_query_device_ex_input* /*input*/,
                      ibv_device_attr_ex* device, std::size_t /*size*/) {
  device->odp_caps.general_caps = IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT;
  device->odp_caps.per_transport_caps.rc_odp_caps = IBV_ODP_SUPPORT_READ | IBV_ODP_SUPPORT_WRITE;
  return 0;
}

/// A request that fails in this way may or may not have reached its peer.
int post_send(ibv_qp* pair, ibv_send_wr* request, ibv_send_wr** refused) {
  static std::atomic<unsigned> requests{0};
  if ((request->send_flags & IBV_SEND_INLINE) != 0 && imitates("inline"))
    return post_in_slots(pair, request, refused);
  if (pair->qp_type == IBV_QPT_UD && imitates("lossy"))
    return post_datagram(pair, *request, refused);
  if (pair->qp_type == IBV_QPT_UD && imitates("hole:" + std::string(pair->context->device->name)))
    request->wr.ud.remote_qpn = 0x7777;
  ibv_sge* const data = request->num_sge != 0 ? request->sg_list : nullptr;
  if (data != nullptr && data->lkey == key_of_all_memory && imitates("paging"))
    fault_in(pair, *data);
  const bool is_large = data != nullptr && data->length > 1500;
  if (is_large && imitates("garbling")) ++reinterpret_cast<char*>(data->addr)[data->length - 1];
  const unsigned number = ++requests;
  const bool is_flaky = number % 61 == 0 && imitates("flaky");
  if (!is_flaky && !(is_large && imitates("narrow")))
    return provider.post_send(pair, request, refused);
  if (is_flaky && number % 2 == 0) provider.post_send(pair, request, refused);
  ibv_qp_attr broken{};
  broken.qp_state = IBV_QPS_ERR;
  ibv_modify_qp(pair, &broken, IBV_QP_STATE);
  return EIO;
}

int post_receives(ibv_srq* queue, ibv_recv_wr* requests, ibv_recv_wr** refused) {
  const int error = provider.post_srq_recv(queue, requests, refused);
  const std::scoped_lock lock(limits_mutex);
  if (auto limit = late_limits.extract(queue))
    original<decltype(ibv_modify_srq)>("ibv_modify_srq")(queue, &limit.mapped(), IBV_SRQ_LIMIT);
  return error;
}

} // namespace

#pragma GCC visibility push(default)
extern "C" {

/// Herald looks for its calls in the library's own handle, where nothing preloaded is found. So it
/// gets the program's instead.
void* dlopen(const char* file, int mode) noexcept {
  const auto open = original<void*(const char*, int)>("dlopen");
  if (file == nullptr || std::string_view(file) != "libibverbs.so.1") return open(file, mode);
  return open(file, RTLD_NOW | RTLD_GLOBAL) != nullptr ? open(nullptr, mode) : nullptr;
}

ibv_context* ibv_open_device(ibv_device* device) {
  ibv_context* context = original<decltype(ibv_open_device)>("ibv_open_device")(device);
  if (context == nullptr) return nullptr;
  provider = context->ops;
  context->ops.post_send = post_send;
  context->ops.post_srq_recv = post_receives;
  if (adapter == "paging") verbs_get_ctx(context)->query_device_ex = query_with_paging;
  return context;
}

ibv_mr* ibv_reg_mr(ibv_pd* pd, void* addr, size_t length, int access) {
  if ((access & IBV_ACCESS_ON_DEMAND) != 0)
    return new ibv_mr{pd->context, pd, addr, length, 0, key_of_all_memory, 0};
  return original<decltype(ibv_reg_mr)>("ibv_reg_mr")(pd, addr, length, access);
}

int ibv_dereg_mr(ibv_mr* mr) {
  if (mr->lkey != key_of_all_memory) return original<decltype(ibv_dereg_mr)>("ibv_dereg_mr")(mr);
  delete mr;
  return 0;
}

int ibv_query_device(ibv_context* context, ibv_device_attr* device_attr) {
  const int error = original<decltype(ibv_query_device)>("ibv_query_device")(context, device_attr);
  if (imitates("few_pairs")) device_attr->max_qp = 32;
  if (imitates("no_srq")) device_attr->max_srq = 0;
  if (imitates("no_windows")) device_attr->device_cap_flags &= ~unsigned{IBV_DEVICE_MEM_WINDOW};
  return error;
}

ssize_t _ibv_query_gid_table(ibv_context* context, ibv_gid_entry* entries, size_t max_entries,
                             uint32_t flags, size_t entry_size) {
  if (adapter == "many_ports") return -EINVAL;
  return original<decltype(_ibv_query_gid_table)>("_ibv_query_gid_table")(
      context, entries, max_entries, flags, entry_size);
}

int ibv_modify_srq(ibv_srq* srq, ibv_srq_attr* srq_attr, int srq_attr_mask) {
  if (!imitates("late_limit"))
    return original<decltype(ibv_modify_srq)>("ibv_modify_srq")(srq, srq_attr, srq_attr_mask);
  const std::scoped_lock lock(limits_mutex);
  late_limits[srq] = *srq_attr;
  return 0;
}

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
  ibv_qp_attr changed = *attr;
  if ((attr_mask & IBV_QP_DEST_QPN) != 0 &&
      imitates("hole:" + std::string(qp->context->device->name)))
    changed.dest_qp_num = 0x7777;
  return original<decltype(ibv_modify_qp)>("ibv_modify_qp")(qp, &changed, attr_mask);
}
}
#pragma GCC visibility pop
