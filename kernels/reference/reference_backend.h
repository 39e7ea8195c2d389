#pragma once

#include <memory>

#include "kernels/model/backend.h"
#include "kernels/replay/tensor_core.h"

namespace isoprobe::kernels {

/// The definition of each arithmetic as plain scalar loops: "fma", or that of a GPU with these tensor cores.
/// Every other invariant backend must equal it in every bit.
std::unique_ptr<Backend> make_reference_backend(const TensorCore* core = nullptr);

}  // namespace isoprobe::kernels
