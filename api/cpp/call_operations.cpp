#include "api/cpp/call_operations.hpp"

#include <fmt/format.h>

#include "api/cpp/invocation.hpp"
#include "memory/encoding/record_bytes.hpp"

namespace herald {
namespace detail {
namespace {

/// The program's container, on its way to a thread that holds no turn.
class leftover final : public actors::completion {
public:
  explicit leftover(std::unique_ptr<owned_bytes> container) : container_(std::move(container)) {}
  void run() override { delete this; }

private:
  std::unique_ptr<owned_bytes> container_;
};

void dispose_of(void* owner, void* context) {
  std::unique_ptr<owned_bytes> container(static_cast<owned_bytes*>(owner));
  auto& runtime = *static_cast<runtime_state*>(context);
  if (!container->only_frees_memory && !runtime.has_stopped)
    runtime.detached_others.post(*new leftover(std::move(container)));
}

/// Shows a call's result to its interceptors.
class finish_callbacks final : public attachment {
public:
  explicit finish_callbacks(std::vector<std::function<void(const result<>&)>> callbacks)
      : callbacks_(std::move(callbacks)) {}

  std::optional<error> conclude(operation_state& finished) override {
    const result<status> end = finished.failure ? result<status>(*finished.failure)
                                                : result_of(finished.work, *finished.owner);
    for (const auto& each : callbacks_ | std::views::reverse) {
      try {
        each(end ? result<>() : end.error());
      } catch (...) {
        finished.runtime().warn_of_exception("an interceptor threw at a call's end");
      }
    }
    return std::nullopt;
  }

private:
  std::vector<std::function<void(const result<>&)>> callbacks_;
};

operation_state* new_call_operation(const std::shared_ptr<communicator_state>& owner,
                                    actors::action kind, rpc::call* kept) {
  auto* made = new operation_state(owner);
  made->work.kind = kind;
  made->work.fits_message = true;
  made->work.reply_context = kept;
  return made;
}

void start_unless_stopped(operation_state& state, rpc::owned_data* data = nullptr) {
  if (state.runtime().inherited() || state.core().halted())
    return state.refuse(stopped_error(state.runtime()));
  state.core().start_rpc(state.work, state.work.kind, state.work.reply_context, data);
}

} // namespace

void release_call(const actors::operation& work) noexcept {
  intrusive_ptr_release(static_cast<rpc::call*>(work.reply_context));
}

error long_name(std::string_view name) {
  return invalid("the handler's name has {} bytes, but may have at most {}", name.size(),
                 rpc::wire::max_name_bytes);
}

rpc::owned_data own_data(runtime_state& runtime, payload&& data) {
  if (!data.owner) return rpc::owned_data::copy_of(data.bytes);
  return {data.bytes, {data.owner.release(), {dispose_of, &runtime}}};
}

operation_state* start_on_call(const std::shared_ptr<communicator_state>& owner,
                               actors::action kind, rpc::call& call) {
  intrusive_ptr_add_ref(&call);
  operation_state* const made = new_call_operation(owner, kind, &call);
  made->detaches = kind == actors::action::close_stream || kind == actors::action::discard_items;
  start_unless_stopped(*made);
  return made;
}

operation<void> start_write(const std::shared_ptr<communicator_state>& owner, rpc::call& call,
                            payload&& item) {
  auto data = std::make_unique<kept<rpc::owned_data>>(own_data(*owner->runtime, std::move(item)));
  intrusive_ptr_add_ref(&call);
  operation_state* const made = new_call_operation(owner, actors::action::write_item, &call);
  rpc::owned_data* const bytes = &data->value;
  made->buffer = std::move(data);
  made->detaches = true;
  start_unless_stopped(*made, bytes);
  return own<void>(made);
}

operation_state* start_on(const std::shared_ptr<communicator_state>& owner, actors::action kind,
                          std::shared_ptr<void> subject) {
  operation_state* const made = new_call_operation(owner, kind, nullptr);
  made->work.reply_context = subject.get();
  made->buffer = keep(std::move(subject));
  made->detaches = kind == actors::action::close_dialer || kind == actors::action::remove_server;
  made->delivers = kind == actors::action::remove_server;
  start_unless_stopped(*made);
  return made;
}

call_builder::call_builder(const std::shared_ptr<communicator_state>& owner, int rank,
                           std::shared_ptr<rpc::dialer> route, std::string_view name,
                           payload&& arguments)
    : call_(new rpc::outgoing_call) {
  state_ = new_call_operation(owner, actors::action::call, call_);
  const actors::communicator& members = owner->core_comm;
  call_->context = members.context;
  call_->callers_rank = static_cast<std::uint32_t>(members.rank);
  call_->other_rank = rank;
  call_->route = std::move(route);
  if (const std::optional<error> refusal = check_rank(*owner, "rank", rank)) [[unlikely]] {
    refuse(*refusal);
  } else if (name.size() > rpc::wire::max_name_bytes) [[unlikely]] {
    refuse(long_name(name));
  } else {
    state_->work.peer = members.members.peer(rank);
    call_->name = name;
    if (arguments.bytes.size() <= call_->small_arguments.capacity()) {
      call_->small_arguments.assign(arguments.bytes.begin(), arguments.bytes.end());
    } else {
      call_->large_arguments = own_data(*owner->runtime, std::move(arguments));
    }
  }
}

void call_builder::apply(const call_options& options) {
  if (options.timeout) call_->deadline = after(*options.timeout);
  if (options.parent) {
    const invocation& parent = *access::state(*options.parent);
    call_->deadline = std::min(call_->deadline, options.parent->deadline());
    if (parent.owner()->runtime == state_->owner->runtime) call_->parent = &parent.record();
  }
  for (const auto& [key, value] : options.metadata) {
    memory::put_list(call_->metadata, key);
    memory::put_list(call_->metadata, value);
  }
  if (call_->metadata.size() > rpc::wire::max_metadata_bytes) {
    refuse(invalid("the call's metadata takes {} bytes, but may take at most {}",
                   call_->metadata.size(), rpc::wire::max_metadata_bytes));
  }
  if (!options.region) return;
  if (call_->has(rpc::wire::one_way)) refuse(invalid("a one-way call cannot have a region"));
  payload keeper;
  keeper.owner = keep(call_region(options.region));
  keeper.owner->only_frees_memory = access::state(options.region)->only_frees_memory;
  call_->region = std::make_shared<rpc::lent_region>(
      rpc::lent_region{options.region.as(), own_data(state_->runtime(), std::move(keeper))});
  call_->extras.region_bytes = call_->region->bytes.size();
  call_->extras.region_rights = static_cast<std::uint64_t>(options.region.allowed());
}

void call_builder::refuse(const error& reason) {
  if (!state_->failure) state_->refuse(reason);
}

void call_builder::on_finish(std::vector<std::function<void(const result<>&)>> callbacks) {
  if (!callbacks.empty()) state_->extra = std::make_unique<finish_callbacks>(std::move(callbacks));
}

operation_state* call_builder::start() {
  const communicator_state& owner = *state_->owner;
  if (!owner.usable()) [[unlikely]]
    refuse(stopped_error(owner));
  if (state_->failure) [[unlikely]]
    return state_;
  state_->detaches = state_->delivers = call_->has(rpc::wire::one_way);
  start_unless_stopped(*state_);
  if (!owner.usable()) [[unlikely]]
    cancel(state_); // Another thread has just closed its endpoint.
  return state_;
}

} // namespace detail

[[gnu::flatten]] operation<message> communicator::start_call(int rank, std::string_view name,
                                                             detail::payload&& arguments) const {
  return wrap<message>(
      detail::call_builder(state_, rank, nullptr, name, std::move(arguments)).start());
}

} // namespace herald
