// With 32-bit local pointers, LLVM 22 aborts where a function takes the address of a parameter that
// is passed by value, as `extern "C"` does with a large struct. It can read one at fixed offsets.
#include "backend/Passes.h"

#include <llvm/IR/IRBuilder.h>

using namespace llvm;

namespace rutile::backend {

bool copyParameters(Function &function, FunctionAnalysisManager &) {
  if (function.getCallingConv() == CallingConv::PTX_Kernel)
    return false;
  bool changed = false;
  for (Argument &parameter : function.args()) {
    if (!parameter.hasByValAttr() || parameter.use_empty())
      continue;
    IRBuilder<> builder(&function.getEntryBlock().front());
    uint64_t bytes = parameter.getPassPointeeByValueCopySize(function.getDataLayout());
    Align alignment = parameter.getParamAlign().valueOrOne();
    AllocaInst *copy = builder.CreateAlloca(parameter.getParamByValType());
    copy->setAlignment(alignment);
    parameter.replaceAllUsesWith(copy);
    for (uint64_t offset = 0, step = 0; offset < bytes; offset += step) {
      step = std::min({alignment.value(), uint64_t{8}, bit_floor(bytes - offset)});
      auto at = [&](Value *base) {
        return builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), base, offset);
      };
      Value *part =
          builder.CreateAlignedLoad(builder.getIntNTy(8 * step), at(&parameter), Align(step));
      builder.CreateAlignedStore(part, at(copy), Align(step));
    }
    changed = true;
  }
  return changed;
}

} // namespace rutile::backend
