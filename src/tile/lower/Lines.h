// Line tables, with which profilers and the simulator name the Rust line behind an instruction.
#pragma once

#include "mlir/IR/Location.h"
#include "llvm/IR/DIBuilder.h"

namespace rutile::tile {

class Lines {
public:
  explicit Lines(llvm::Function &kernel);

  llvm::DILocation *at(mlir::Location location);

private:
  llvm::DISubprogram *scopeFor(llvm::StringRef file);

  llvm::Function &kernel;
  llvm::DIBuilder builder;
  llvm::StringMap<llvm::DISubprogram *> scopes;
};

} // namespace rutile::tile
