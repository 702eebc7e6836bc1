// What the three files on panics share. A panic goes through these forms:
//
//   core::panicking::panic_fmt(template, arguments, location)              from rustc
//   rutile.panic-format(rutile.site(location), template, arguments)        Panics.cpp
//   rutile.panic-values(site, template, value, formatter, ...)             PanicMessages.cpp
//   __rutile_panic(7, "index {0} is out of range", ..., index)             and PanicSites.cpp
//
// Formatting on the device would cost every kernel that can panic its registers.
#pragma once

#include "support/PanicRecord.h"

#include <llvm/IR/IRBuilder.h>

namespace rutile::frontend {

inline constexpr llvm::StringLiteral siteFunction = "rutile.site";
inline constexpr llvm::StringLiteral formatFunction = "rutile.panic-format";

/// A panic's message under construction.
struct PanicMessage {
  std::string text;
  llvm::SmallVector<llvm::Value *> values;

  /// Appends a 64-bit value.
  void addValue(llvm::Value *value, PanicValue kind);
  /// Appends the value of Rust type `type` at `address`, or `{}` if the host cannot print one.
  void addValueAt(llvm::IRBuilder<> &builder, llvm::Value *address, llvm::StringRef type,
                  bool hexadecimal = false);
  /// Emits the call of `__rutile_panic`.
  void emit(llvm::IRBuilder<> &builder, llvm::Value *site) const;
};

/// Emits a call of `__rutile_panic` whose message is `length` bytes at `text`.
void emitPanic(llvm::IRBuilder<> &builder, llvm::Value *site, llvm::Value *text,
               llvm::Value *length, llvm::ArrayRef<llvm::Value *> values = {});

} // namespace rutile::frontend
