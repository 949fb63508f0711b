#pragma once

#include "actors/metrics/survey_draft.hpp"
#include "actors/request_handler/receiver.hpp"

namespace herald::actors {

/// The request handler's part of a survey: how far each awaited operation has come, and what lies
/// at the ends of the queues.
void complete_survey(survey_draft& draft, const sender& sends, const receiver& receives);

} // namespace herald::actors
