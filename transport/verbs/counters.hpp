#pragma once

#include "transport/transport.hpp"

namespace herald::transport::verbs {

struct counters {
  host& owner;

  memory::counter work_requests =
      owner.count({"work_requests", "Sends, reads and writes that it has given to adapters."});
  memory::counter send_completions =
      owner.count({"send_completions", "Completions of those. Most sends ask for none."});
  memory::counter receive_completions =
      owner.count({"receive_completions", "Sends that have come from peers."});
  memory::counter failed_completions =
      owner.count({"failed_completions", "Completions that told of an error."});
  memory::counter wakeup_sends =
      owner.count({"nudges", "Empty sends that were to wake a peer which had not answered."});
  memory::counter acknowledgements =
      owner.count({"acknowledgements", "Empty sends that gave a peer room in its window."});
  memory::counter resent_frames =
      owner.count({"resent_frames", "Frames that were sent again, since their queue pair failed."});
  memory::counter links_on_tcp = owner.count(
      {"links_on_tcp", "Links whose frames take the control connection, for want of a rail.",
       memory::metric_kind::level});
  memory::counter links_on_datagrams = owner.count(
      {"links_on_datagrams", "Links whose frames go as datagrams.", memory::metric_kind::level});
  memory::counter resent_datagrams =
      owner.count({"resent_datagrams", "Datagrams that were lost or unanswered, and sent again."});
  memory::counter refills =
      owner.count({"refills", "Times that it gave buffers back to a shared receive queue."});
  memory::counter staged_out_bytes =
      owner.count({"staged_out_bytes", "Payload that it has copied into registered buffers."});
  memory::counter staged_in_bytes =
      owner.count({"staged_in_bytes", "Payload that has come through registered buffers."});
  memory::counter striped_bytes =
      owner.count({"striped_bytes", "What reads and writes have moved over further rails."});
  memory::counter queue_pairs =
      owner.count({"queue_pairs", "Those that are in use.", memory::metric_kind::level});
  memory::counter buffer_bytes =
      owner.count({"buffer_bytes", "Its registered buffers, which all peers share.",
                   memory::metric_kind::level});

  // Any thread may add to these.
  memory::counter registrations =
      owner.count({"registrations", "Times that users' memory was registered with an adapter."});
  memory::counter refused_registrations = owner.count(
      {"refused_registrations", "Times that it could not be, as under a low memlock limit."});
  memory::counter cache_hits =
      owner.count({"registration_cache_hits", "Times that a kept registration served."});
  memory::counter registered_bytes = owner.count(
      {"registered_bytes", "Users' memory that is registered, counted for each adapter.",
       memory::metric_kind::level});
};

} // namespace herald::transport::verbs
