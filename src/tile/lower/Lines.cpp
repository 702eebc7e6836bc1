#include "tile/lower/Lines.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace rutile::tile {

Lines::Lines(Function &kernel) : kernel(kernel), builder(*kernel.getParent()) {
  Module &module = *kernel.getParent();
  if (module.getModuleFlag("Debug Info Version") == nullptr)
    module.addModuleFlag(Module::Warning, "Debug Info Version", DEBUG_METADATA_VERSION);
  builder.createCompileUnit(DISourceLanguageName(dwarf::DW_LANG_Rust),
                            builder.createFile(kernel.getName(), ""), "rutile", true, "", 0, "",
                            DICompileUnit::DebugDirectivesOnly);
  kernel.setSubprogram(scopeFor(kernel.getName()));
  builder.finalize();
}

DISubprogram *Lines::scopeFor(StringRef file) {
  DISubprogram *&scope = scopes[file];
  if (scope == nullptr) {
    DIFile *source = builder.createFile(file, "");
    scope = builder.createFunction(source, kernel.getName(), "", source, 0,
                                   builder.createSubroutineType(builder.getOrCreateTypeArray({})),
                                   0, DINode::FlagZero, DISubprogram::SPFlagDefinition);
  }
  return scope;
}

DILocation *Lines::at(mlir::Location location) {
  DILocation *nowhere = DILocation::get(kernel.getContext(), 0, 0, kernel.getSubprogram());
  auto place = location->findInstanceOf<mlir::FileLineColLoc>();
  if (!place)
    return nowhere;
  // Only functions keep their files in a line table, so each file poses as an inlined one.
  return DILocation::get(kernel.getContext(), place.getLine(), place.getColumn(),
                         scopeFor(place.getFilename().getValue()), nowhere);
}

} // namespace rutile::tile
