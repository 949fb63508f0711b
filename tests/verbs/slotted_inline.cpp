// Preloaded, this makes any device lay out inline sends as Broadcom's provider does in rdma-core 37
// to 46: each entry starts 16 bytes after the one before it, whatever that one's length.

#include <dlfcn.h>
#include <infiniband/verbs.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <span>
#include <string_view>

namespace {

constexpr std::size_t slot_bytes = 16;

template <class Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

decltype(ibv_context_ops::post_send) providers_post = nullptr;

int post_in_slots(ibv_qp* pair, ibv_send_wr* request, ibv_send_wr** refused) {
  if ((request->send_flags & IBV_SEND_INLINE) == 0) return providers_post(pair, request, refused);
  static std::once_flag told;
  std::call_once(told, [] { std::puts("inline sends go through slots"); });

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
  return providers_post(pair, &laid_out, refused);
}

} // namespace

#pragma GCC visibility push(default)

/// Herald looks for its calls in the library's own handle, where nothing preloaded is found. So it
/// gets the program's instead.
extern "C" void* dlopen(const char* file, int mode) noexcept {
  const auto open = original<void*(const char*, int)>("dlopen");
  if (file == nullptr || std::string_view(file) != "libibverbs.so.1") return open(file, mode);
  return open(file, RTLD_NOW | RTLD_GLOBAL) != nullptr ? open(nullptr, mode) : nullptr;
}

extern "C" ibv_context* ibv_open_device(ibv_device* device) {
  ibv_context* context = original<ibv_context*(ibv_device*)>("ibv_open_device")(device);
  if (context == nullptr) return nullptr;
  providers_post = context->ops.post_send;
  context->ops.post_send = post_in_slots;
  return context;
}

#pragma GCC visibility pop
