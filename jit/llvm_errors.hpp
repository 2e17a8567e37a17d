// Turns LLVM's errors into Weft's.
#pragma once

#include <llvm/Support/Error.h>

#include "weft/ir/core/message.hpp"

namespace weft::detail {

inline void succeed(llvm::Error error) {
  if (error) fail("LLVM could not load a kernel: ", llvm::toString(std::move(error)));
}

template <class T>
T succeed(llvm::Expected<T> result) {
  succeed(result.takeError());
  return std::forward<T>(*result);
}

}  // namespace weft::detail
