#include "actors/protocols/collective/signature_query.hpp"

#include "actors/protocols/collective/stamp.hpp"
#include "actors/protocols/matching/receiver.hpp"

namespace herald::actors {

void query_filter::handle(const signature_query& message) {
  if (message.what == signature_query::step::abandon) return end_transfers(message);
  link& to = host_.frames.to(message.peer);
  if (to.failure != nullptr) return;
  const type kind = message.what == signature_query::step::ask ? type::query : type::answer;
  host_.frames.send_control(to, frame::make(kind, message.context, message.serial),
                            transport::urgency::urgent, frame::bytes_of(message.said));
}

bool query_filter::on_frame(link& from, const frame::header& header, frame::bytes payload) {
  const auto kind = frame::type_of<type>(header);
  if (kind != type::query && kind != type::answer) return false;
  if (from.has(link::is_client)) throw frame::violation("it posed as a rank");
  const signature_query heard{
      kind == type::query ? signature_query::step::ask : signature_query::step::answer, from.peer,
      frame::number_of(header), frame::value_of(header),
      frame::fields_in<signature_query::fields>(payload)};
  if (kind == type::query) {
    outbox_.send(collectives_, heard);
  } else if (!host_.frames.knows_of_failed_ranks()) { // After a death, ranks leave collectives.
    end_transfers(heard);
  }
  return true;
}

void query_filter::end_transfers(const signature_query& cause) {
  const bool is_answer = cause.what == signature_query::step::answer;
  const auto is_doomed = [&](const operation& each) {
    const envelope& label = each.match.wanted;
    return label.context == sibling_of(cause.context, subcontext::collectives) &&
           ((label.bits ^ cause.serial) & stamp::serial_mask) == 0 &&
           (!is_answer || each.peer == cause.peer);
  };
  // These fields say what a receive has matched, so a transfer that fails has no use for them.
  const auto explain = [&](operation& each) {
    const collective_signature& theirs = cause.said.signature;
    each.bits = stamp::call_code(theirs) << 8 | static_cast<std::uint64_t>(cause.said.found);
    each.source = theirs.root;
    each.size = theirs.bytes;
  };
  host_.sends.end_unmatched([&](operation& each) {
    if (!is_doomed(each)) return sender::ending{};
    explain(each);
    return sender::ending{outcome::other_call};
  });
  for (operation* receive : host_.receives.take_waiting(is_doomed)) {
    explain(*receive);
    host_.completions.release(*receive, outcome::other_call);
  }
}

mismatch query_filter::mismatch_in(const operation& doomed) {
  mismatch found{doomed.peer, static_cast<mismatch::evidence>(doomed.bits & 0xff),
                 stamp::call_in(doomed.bits >> 8)};
  found.theirs.root = doomed.source;
  found.theirs.bytes = doomed.size;
  return found;
}

} // namespace herald::actors
