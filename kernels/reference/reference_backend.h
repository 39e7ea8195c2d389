#pragma once

#include <memory>

#include "kernels/model/backend.h"

namespace isoprobe::kernels {

/// The definition of the "fma" arithmetic as plain scalar loops. The vector kernels must equal it in every
/// bit.
std::unique_ptr<Backend> make_reference_backend();

}  // namespace isoprobe::kernels
