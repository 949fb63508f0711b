#include "api/mpi/requests/status.hpp"

#include "api/mpi/common/library.hpp"
#include "api/mpi/datatypes/datatype.hpp"
#include "api/start.hpp"

namespace herald::mpi {
namespace {

failure failure_for(actors::outcome result, const actors::peer_failure* cause,
                    const std::string& text) {
  using actors::outcome;
  core().note_error(result, cause);
  if (result == outcome::truncated)
    return {MPI_ERR_TRUNCATE, text + "; the receive's count is too small"};
  if (is_mismatch(result)) {
    failure differs(result == outcome::other_size ? MPI_ERR_TRUNCATE : MPI_ERR_NOT_SAME, text);
    differs.is_mismatch = true;
    return differs;
  }
  if (result == outcome::too_many_envelopes || result == outcome::no_memory)
    return {MPI_ERR_NO_MEM, text};
  if (result == outcome::out_of_bounds || result == outcome::released)
    return {MPI_ERR_RMA_RANGE, text};
  if (result == outcome::revoked) return {MPIX_ERR_REVOKED, text};
  if (result == outcome::bad_request) return {MPI_ERR_TYPE, text};
  if (result == outcome::unreachable || result == outcome::rejected ||
      result == outcome::operator_threw)
    return {MPI_ERR_OTHER, text};
  failure lost(MPI_ERR_PROC_ABORTED, text);
  lost.caused_by_peer = true;
  return lost;
}

status_detail detail_of(const MPI_Status* status) {
  return detail_in(required(status, "status"));
}

template <class Count>
void get_count(const MPI_Status* status, MPI_Datatype handle, Count* count) {
  const std::uint64_t bytes = detail_of(status).bytes;
  const std::size_t size = type_of(handle).size;
  Count& result = required(count, "count");
  if (size == 0) {
    result = bytes == 0 ? 0 : MPI_UNDEFINED;
  } else {
    result = bytes % size == 0 ? or_undefined<Count>(bytes / size) : Count{MPI_UNDEFINED};
  }
}

template <class Count>
void get_elements(const MPI_Status* status, MPI_Datatype handle, Count* count) {
  const std::uint64_t bytes = detail_of(status).bytes;
  const std::optional<std::size_t> elements = type_of(handle).definition->elements_in(bytes);
  required(count, "count") = elements ? or_undefined<Count>(*elements) : Count{MPI_UNDEFINED};
}

} // namespace

failure failure_of(const actors::operation& failed) {
  return failure_for(failed.result, failed.failure, explain(failed));
}

failure failure_of(const actors::schedule& failed) {
  has_failed_collective = true;
  const auto [result, peer] = cause_of(failed, core());
  failure cause = failure_for(result, peer,
                              result == failed.result()
                                  ? explain(failed, actors::collective_signature::wording::mpi)
                                  : explain(result, peer));
  // The launcher then leaves time for the rank that knows both calls to speak.
  cause.caused_by_peer |= cause.is_mismatch && failed.trouble().second_hand;
  return cause;
}

failure failure_of(const actors::access_fault& failed) {
  return failure_for(failed.result, failed.peer, explain(failed));
}

void Get_count(const MPI_Status* status, MPI_Datatype datatype, int* count) {
  get_count(status, datatype, count);
}
void Get_count(const MPI_Status* status, MPI_Datatype datatype, MPI_Count* count) {
  get_count(status, datatype, count);
}
void Get_elements(const MPI_Status* status, MPI_Datatype datatype, int* count) {
  get_elements(status, datatype, count);
}
void Get_elements(const MPI_Status* status, MPI_Datatype datatype, MPI_Count* count) {
  get_elements(status, datatype, count);
}
void Get_elements_x(const MPI_Status* status, MPI_Datatype datatype, MPI_Count* count) {
  get_elements(status, datatype, count);
}

void Status_set_elements(MPI_Status* status, MPI_Datatype datatype, MPI_Count count) {
  status_detail detail = detail_of(status);
  detail.bytes = type_of(datatype).definition->bytes_in(count_of(count, "count"));
  set_status(status, status->MPI_SOURCE, status->MPI_TAG, detail);
}
void Status_set_elements_x(MPI_Status* status, MPI_Datatype datatype, MPI_Count count) {
  Status_set_elements(status, datatype, count);
}

void Test_cancelled(const MPI_Status* status, int* flag) {
  required(flag, "flag") = detail_of(status).cancelled != 0;
}

void Status_set_cancelled(MPI_Status* status, int flag) {
  const status_detail detail{detail_of(status).bytes, flag != 0};
  set_status(status, status->MPI_SOURCE, status->MPI_TAG, detail);
}

void Status_get_source(const MPI_Status* status, int* source) {
  required(source, "source") = required(status, "status").MPI_SOURCE;
}
void Status_get_tag(const MPI_Status* status, int* tag) {
  required(tag, "tag") = required(status, "status").MPI_TAG;
}
void Status_get_error(const MPI_Status* status, int* error) {
  required(error, "error") = required(status, "status").MPI_ERROR;
}
void Status_set_source(MPI_Status* status, int source) {
  required(status, "status").MPI_SOURCE = source;
}
void Status_set_tag(MPI_Status* status, int tag) {
  required(status, "status").MPI_TAG = tag;
}
void Status_set_error(MPI_Status* status, int error) {
  required(status, "status").MPI_ERROR = error;
}

} // namespace herald::mpi
