// Gathers the parts of lowering that only a program with a procedure needs.
#pragma once

#include "weft/lower/check_procedure.hpp"
#include "weft/lower/place_procedure.hpp"
#include "weft/support/entry.hpp"

namespace weft::detail {

// NOLINTNEXTLINE(misc-definitions-in-headers): where this is not inline, only src/runtime.cpp includes it
WEFT_ENTRY const ProcedurePasses procedure_passes{ProcedureChecker::check, place_procedure};

} // namespace weft::detail
