#include "api/mpi/observers/type_check.hpp"

#include <deque>
#include <map>

#include "api/mpi/observers/findings.hpp"
#include "api/mpi/observers/type_signature.hpp"
#include "api/mpi/requests/request.hpp"
#include "memory/encoding/record_bytes.hpp"
#include "memory/encoding/text.hpp"

namespace herald::mpi::observers {
namespace {

/// The function's name, the basic types and the site's file follow it.
struct description_head {
  std::uint64_t bytes;
  std::uint64_t signature;
  std::uint64_t site_offset;
  std::uint32_t has_signature;
  std::uint32_t may_be_overtaken;
};

struct description {
  std::uint32_t number;
  description_head head;
  std::string bytes;
};

struct description_tables {
  std::mutex mutex;
  std::deque<std::pair<std::string, actors::operation>> leaving;
  std::map<std::tuple<std::uint64_t, int, int>, std::deque<description>> held; ///< By envelope.
};

description_tables& descriptions() {
  static auto* const tables = new description_tables;
  return *tables;
}

void collect_descriptions(const actors::communicator& ranks, int source) {
  for (;;) {
    actors::operation look;
    look.kind = actors::action::try_probe;
    ranks.expect(look, source, 0, ~std::uint64_t{0}, actors::subcontext::checks);
    if (!core().perform(current_call, look) || look.result != actors::outcome::success) return;
    std::string bytes(look.size, '\0');
    actors::operation receive;
    receive.kind = actors::action::receive;
    receive.data = memory::buffer::of(bytes.data(), bytes.size());
    ranks.expect(receive, source, look.bits, 0, actors::subcontext::checks);
    if (!core().perform(current_call, receive) || has_failed(receive)) return;
    const auto head = memory::record_reader(bytes).take<description_head>();
    descriptions().held[{ranks.context, source, static_cast<int>(look.bits)}].push_back(
        {static_cast<std::uint32_t>(receive.number), head, std::move(bytes)});
  }
}

/// Returns the message's description if that does not fit `signature`. A message from the C++
/// interface or from a checkpoint has none.
std::optional<description> take_misfit(std::deque<description>& held,
                                       const received_message& message,
                                       std::optional<std::uint64_t> signature) {
  const auto fits = [&](const description& each) {
    return !signature || each.head.has_signature == 0 || each.head.signature == *signature;
  };
  auto next = std::ranges::partition_point(held, [&](const description& each) {
    return static_cast<std::int32_t>(each.number - message.number) < 0;
  });
  auto chosen = held.end();
  while (next != held.begin()) {
    if ((--next)->head.bytes != message.bytes) continue;
    if (chosen == held.end() || fits(*next)) chosen = next;
    if (fits(*next) || next->head.may_be_overtaken == 0) break;
  }
  if (chosen == held.end()) return std::nullopt;
  if ((!signature || chosen->head.has_signature == 0) && chosen->head.may_be_overtaken != 0) {
    // It may have been another message's, so those that it cannot be told from prove nothing.
    for (description& each : held) {
      if (each.head.bytes == message.bytes) each.head.has_signature = 0;
    }
  }
  std::optional<description> misfit =
      fits(*chosen) ? std::nullopt : std::optional(std::move(*chosen));
  held.erase(chosen);
  return misfit;
}

} // namespace

void describe_to_receiver(const sent_message& message, const call_site& site,
                          bool may_be_overtaken) {
  const std::optional<std::uint64_t> signature = type_signature_of(*message.type, message.bytes);
  const std::scoped_lock lock(descriptions().mutex);
  auto& leaving = descriptions().leaving;
  while (!leaving.empty() && leaving.front().second.settled()) leaving.pop_front();
  auto& [bytes, send] = leaving.emplace_back();
  memory::put(bytes, description_head{message.bytes, signature.value_or(0), site.where.offset,
                                      signature.has_value(), may_be_overtaken});
  memory::put_list(bytes, std::string_view(site.function));
  memory::put_list(bytes, basic_types_text(*message.type));
  memory::put_list(bytes, site.where.file);
  send.data = memory::buffer::of(bytes.data(), bytes.size());
  message.comm->core_comm.aim(send, message.dest, static_cast<std::uint64_t>(message.tag),
                              actors::subcontext::checks);
  core().start(send);
}

void check_type(const communicator& comm, const received_message& message,
                const type_definition& type, const call_site& site) {
  const std::optional<std::uint64_t> signature = type_signature_of(type, message.bytes);
  // A wait for a description may run the program's code, and so come here again. That message
  // goes unchecked, or it could take the description that the outer call is about to receive.
  static std::recursive_mutex collecting;
  static bool is_collecting = false;
  std::unique_lock lock(collecting);
  if (std::exchange(is_collecting, true)) return;
  collect_descriptions(comm.core_comm, message.source);
  is_collecting = false;
  const auto held = descriptions().held.find({comm.core_comm.context, message.source, message.tag});
  if (held == descriptions().held.end()) return;
  const std::optional<description> misfit = take_misfit(held->second, message, signature);
  if (held->second.empty()) descriptions().held.erase(held);
  lock.unlock();
  if (!misfit) return;

  memory::record_reader input(misfit->bytes);
  input.take<description_head>();
  const std::string_view function = input.take_text();
  const std::string_view types = input.take_text();
  const memory::code_place where{std::string(input.take_text()), misfit->head.site_offset};
  if (!is_new_finding("type", site, where)) return;
  print_finding(
      severity::error,
      memory::printable(fmt::format(
          "type mismatch: {} receives {} bytes as {}, but rank {} has sent them as {}, by {}",
          site_text(site), message.bytes, basic_types_text(type), message.source, types,
          site_text(function, where))));
}

} // namespace herald::mpi::observers
