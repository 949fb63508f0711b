// Making a region, mapping its parts, and ending it. region.cpp has its accesses.

#include "actors/client/region/region.hpp"
#include "actors/protocols/collective/segment_exchange.hpp"

namespace herald::actors {
namespace {

/// Ranks share memory where the shm transport would join them.
std::uint64_t host_of(const network& net) {
  for (const transport_ports& each : net.transports) {
    if (each.info.name == "shm") return std::hash<std::string>()(each.info.scope) | 1;
  }
  return 0;
}

/// Begins the plan too.
collective::subgroup ranks_to_know(const core& runtime, const communicator& parent,
                                   const part_options& own, schedule& plan) {
  plan.begin(parent, schedule::origin::window);
  plan.open(schedule::kind::allgather); // Its first steps differ from host to host.
  return parent.members.size() > own.max_known_parts && runtime.spans_known_hosts(parent.members)
             ? collective::subgroup::on_own_host(plan, parent.hosts.get())
             : collective::subgroup(plan);
}

} // namespace

/// The part gets its key before the last collective, so no request comes too early.
region::region(core& runtime, const communicator& parent, const part_options& own)
    : runtime_(runtime),
      parent_(parent),
      host_(host_of(runtime.net())),
      known_ranks_(ranks_to_know(runtime, parent_, own, introductions_)),
      parts_(known_ranks_),
      views_(parts_.known_ranks().size() + 1),
      remote_{{parent.members, parent.rank, 0}} {
  own_.members = parent.members;
  own_.rank = parent.rank;
  own_.peers = &runtime.peers();
  views_.back().is_known = true;
  bool has_memory = true;
  try {
    make_own_part(own);
    runtime.progress().submit(runtime.actors().rma.expose, {&own_});
    runtime.progress().leave();
  } catch (const std::bad_alloc&) {
    has_memory = false; // The others wait for this rank, and learn of it from the summary.
  }
  const std::uint64_t context = parent.rank == 0 ? runtime.new_context_for(parent.members) : 0;
  const auto add_summing = [&] { parts_.add_summing(introductions_, context, has_memory); };
  if (known_ranks_.size > 1) {
    exchange_ = std::make_unique<segment_exchange>(host_, &runtime.heap()->file());
    exchange_->add_steps(known_ranks_, add_summing);
  } else {
    add_summing();
  }
  introductions_.call(set_key_);
  parts_.add_gathering(known_ranks_);
  if (known_ranks_.size != parent.members.size()) collective::barrier(introductions_);
}

void region::make_own_part(const part_options& own) {
  const std::size_t control_bytes =
      memory::round_up(control_block::bytes_for(own.locks), memory::page_bytes());
  const bool allocates = own.from == part_options::source::allocated;
  std::size_t bytes = control_bytes + (own.alignment > memory::page_bytes() ? own.alignment : 0);
  if (allocates && __builtin_add_overflow(bytes, own.bytes, &bytes)) throw std::bad_alloc();
  memory::shared_heap& heap = *runtime_.heap();
  const memory::shared_heap::span& pages = spans_.emplace_back(heap.allocate(bytes));

  own_.description = &parts_.own();
  own_.data = allocates ? memory::align_up(pages.data() + control_bytes, own.alignment) : own.data;
  own_.size = own.bytes;
  own_.is_dynamic = own.from == part_options::source::dynamic;
  own_.control = reinterpret_cast<control_block*>(pages.data());
  own_.locks = own.locks;
  own_.find_arithmetic = own.find_arithmetic;
  own_.control->lock_free.divide(own.bytes);
  if (own.is_lock_free) own_.control->lock_free.add_all();
  own_.control->is_open = true;

  const std::size_t rank = parts_.place_of(parent_.rank);
  views_[rank].data = own_.data;
  views_[rank].direct_bytes = own_.size;
  views_[rank].control = own_.control;
  views_[rank].traffic = &runtime_.mapped_traffic_with(parent_.members.peer(parent_.rank));
  views_[rank].is_direct = views_[rank].is_known = true;

  part_table::part_info& mine = parts_.own();
  mine.bytes = own.bytes;
  mine.unit = own.unit;
  mine.host = host_;
  mine.control = pages.place();
  mine.data = heap.place_of(own_.data, own_.size);
  mine.registered = open_to_adapters();
  mine.locks = own.locks;
  mine.is_dynamic = own_.is_dynamic;
}

/// A part that cannot be pinned is left to its RMA target, as a dynamic one always is.
memory::remote_address region::open_to_adapters() {
  memory::registrar* adapters = runtime_.net().registrar();
  if (adapters == nullptr || own_.is_dynamic || own_.size == 0 ||
      runtime_.shares_memory_with(parent_.members))
    return {};
  tenure_ = runtime_.heap()->registrations().declare_stable({own_.data, own_.size});
  remote_key_ = adapters->expose({own_.data, own_.size}, memory::remote_access::both);
  if (is_pinned()) own_.control->watch.add_silent_writer();
  return remote_key_.place;
}

/// A part can then be mapped on first use with no help from its owner. One whose heap has not come
/// is left to its RMA target.
void region::attach_heaps() {
  const std::unique_ptr<segment_exchange> exchange = std::move(exchange_);
  memory::shared_heap& heap = *runtime_.heap();
  const auto keep = [&](std::shared_ptr<const memory::peer_heap> found) {
    return found && heaps_.emplace_back(std::move(found));
  };
  bool has_all = true; // Other regions often have them already.
  for (const int rank : parts_.known_ranks()) {
    if (rank == parent_.rank || !is_near(rank)) continue;
    const part_table::part_info& theirs = parts_[rank];
    has_all &= keep(heap.attached(theirs.control));
    if (theirs.data.heap != theirs.control.heap) keep(heap.attached(theirs.data));
  }
  if (!has_all) exchange->receive([&](const memory::descriptor& file) { keep(heap.attach(file)); });
}

access_fault region::open(std::string_view name) {
  parts_.complete();
  attach_heaps();
  introductions_.shed();
  if (const std::int64_t rank = parts_.all().first_without_memory;
      rank != part_table::summary::nobody)
    return {outcome::no_memory, static_cast<int>(rank)};
  if (runtime_.net().registrar() != nullptr && !own_.is_dynamic) {
    remote_.reachable_part = [this](int rank) -> const part_description* {
      static constexpr part_description out_of_reach{};
      return !parts_.knows(rank) ? nullptr : is_near(rank) ? &out_of_reach : &parts_[rank];
    };
  }
  communicator& ranks = remote_.comm;
  ranks.context = parts_.all().context;
  ranks.hosts = parent_.hosts;
  ranks = runtime_.establish(std::move(ranks), name);
  remote_.shown_locks.open(runtime_.counters(), ranks.context);
  return {};
}

void region::map_part(int rank) {
  const std::scoped_lock lock(mapping_);
  view& found = views_[parts_.place_of(rank)];
  if (found.is_known) return;
  const part_table::part_info& theirs = parts_[rank];
  const auto map = [&](const memory::heap_place& place, std::size_t bytes) -> std::byte* {
    std::optional<memory::shared_heap::span> pages = runtime_.heap()->map(place, bytes);
    return pages ? spans_.emplace_back(std::move(*pages)).data() : nullptr;
  };
  if (is_near(rank)) {
    found.control = reinterpret_cast<control_block*>(
        map(theirs.control, control_block::bytes_for(theirs.locks)));
  }
  if (found.control != nullptr) found.data = map(theirs.data, theirs.bytes);
  found.is_direct = found.data != nullptr;
  if (found.is_direct) {
    found.pages = &spans_.back();
    found.pages->leave_out_of_core_dumps();
    found.traffic = &runtime_.mapped_traffic_with(parent_.members.peer(rank));
  }
  found.direct_bytes = found.is_direct ? theirs.bytes : 0;
  found.is_known = true;
}

std::optional<std::byte*> region::address_of(int rank) {
  const view& found = view_of(rank);
  if (found.pages != nullptr) found.pages->show_to_program();
  return found.is_direct ? std::optional(found.data) : std::nullopt;
}

bool region::attach(const void* first, std::size_t bytes) {
  return own_.attach(reinterpret_cast<std::intptr_t>(first), bytes);
}

bool region::detach(const char* call, const void* first) {
  if (!own_.detach(reinterpret_cast<std::intptr_t>(first))) return false;
  drain(call);
  return true;
}

/// Waits for the requests that the RMA target has admitted to this rank's part.
void region::drain(const char* call) {
  operation receipt;
  runtime_.issue(receipt);
  runtime_.progress().submit(runtime_.actors().rma.drain, {&own_, &receipt});
  runtime_.wait_for(call, receipt);
}

region::~region() {
  if (own_.control == nullptr || runtime_.inherited()) return;
  own_.control->is_open = false;
  close_to_adapters();
  if (runtime_.halted()) return;
  constexpr const char* call = "release";
  if (remote_.unsettled != 0) perform_remotely(call, {.what = verb::forget, .rank = every_rank});
  runtime_.progress().submit(runtime_.actors().rma.conceal, {&own_});
  drain(call);
}

} // namespace herald::actors
