// For a GPU, LLVM inlines functions eleven times as large as for a processor. That pays in
// arithmetic. In code that allocates or prints it saves nothing, and multiplies ptxas's time.
#include "backend/Calls.h"
#include "backend/Machine.h"

#include <llvm/Analysis/InlineCost.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace rutile::backend {

void limitInlining(Module &module) {
  Functions slow;
  for (StringRef name : {"malloc", "free", "vprintf"})
    if (Function *function = module.getFunction(name))
      for (User *user : function->users())
        if (auto *call = dyn_cast<CallInst>(user))
          slow.insert(call->getFunction());
  for (Function *function : Calls(module).withCallers(slow))
    function->addFnAttr(InlineConstants::FunctionInlineCostMultiplierAttributeName, "11");
}

} // namespace rutile::backend
