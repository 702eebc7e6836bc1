// The error type of the libraries that do not use LLVM.
#pragma once

#include <stdexcept>

namespace rutile {

/// A failure that a user can cause. Its text gives the cause and the way out.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace rutile
