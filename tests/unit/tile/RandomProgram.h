// Random tile programs, each with the memory that it must leave behind.
//
// Every element is an integer from -8 to 7, which all the element types used hold exactly, so the
// reference is plain integer arithmetic on row-major arrays and knows nothing of layouts.
#pragma once

#include "Device.h"

namespace rutile::tile::test {

struct Program {
  std::string text;
  unsigned warps = 0;
  std::vector<int64_t> scalars;
  std::vector<Bytes> before;
  std::vector<Bytes> after;
};

Program randomProgram(unsigned seed);

} // namespace rutile::tile::test
