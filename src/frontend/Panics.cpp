#include "frontend/Panics.h"

#include "frontend/Diagnose.h"
#include "frontend/Passes.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace rutile::frontend {
namespace {

/// How an entry takes its message.
enum class Form { Fixed, Text, Format, Bounds, Comparison };

struct Entry {
  StringLiteral path;
  Form form;
  bool hasLocation = true;
  StringLiteral message = "";
};

// Everything else that panics ends in one of these, and is inlined down to it.
constexpr Entry entries[] = {
    {"core::panicking::panic_fmt", Form::Format},
    {"core::panicking::panic_nounwind_fmt", Form::Format},
    {"core::panicking::panic", Form::Text},
    {"core::panicking::panic_nounwind", Form::Text, false},
    {"core::panicking::panic_bounds_check", Form::Bounds},
    {"core::panicking::assert_failed", Form::Comparison},
    {"core::option::expect_failed", Form::Text},
    {"core::option::unwrap_failed", Form::Fixed, true,
     "called `Option::unwrap()` on a `None` value"},
    {"core::result::unwrap_failed", Form::Text},
    {"core::str::slice_error_fail", Form::Fixed, true,
     "a byte index is out of bounds or not a char boundary"},
    {"std::panicking::begin_panic", Form::Text},
    {"alloc::alloc::handle_alloc_error", Form::Fixed, false,
     "the device's heap is full; allocate less in the kernel, or pass it a buffer"},
    {"std::process::abort", Form::Fixed, false, "aborted"},
};

const Entry *findEntry(StringRef symbol) {
  // Demangling every symbol of `std` would take longer than the link.
  if (none_of(std::array{"panic", "fail", "abort", "error"},
              [&](StringRef word) { return symbol.contains(word); }))
    return nullptr;
  std::string path = rustPath(symbol);
  const Entry *entry = find_if(entries, [&](const Entry &e) { return e.path == path; });
  return entry == std::end(entries) ? nullptr : entry;
}

bool takes(const Function &function, unsigned index, Type::TypeID type) {
  return index < function.arg_size() && function.getArg(index)->getType()->getTypeID() == type;
}

/// `assert_failed::<T, U>(kind, &left, &right, ..)`; kind 0 is `assert_eq!`.
void emitComparison(IRBuilder<> &builder, Function &function, Value *site) {
  std::string name = rustName(function.getName());
  auto [left, right] = StringRef(name).split("::<").second.drop_back().split(", ");
  BasicBlock *equal = BasicBlock::Create(builder.getContext(), "", &function);
  BasicBlock *unequal = BasicBlock::Create(builder.getContext(), "", &function);
  builder.CreateCondBr(builder.CreateIsNull(function.getArg(0)), equal, unequal);
  for (BasicBlock *block : {equal, unequal}) {
    builder.SetInsertPoint(block);
    PanicMessage message{block == equal ? "assertion `left == right` failed"
                                        : "assertion `left != right` failed"};
    if (takes(function, 1, Type::PointerTyID) && takes(function, 2, Type::PointerTyID)) {
      message.text += "\n  left: ";
      message.addValueAt(builder, function.getArg(1), left);
      message.text += "\n right: ";
      message.addValueAt(builder, function.getArg(2), right);
    }
    message.emit(builder, site);
    if (block == equal)
      builder.CreateUnreachable();
  }
}

void define(Function &function, const Entry &entry) {
  Module &module = *function.getParent();
  IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", &function));
  auto argument = [&](unsigned index) { return function.getArg(index); };
  Value *site = builder.getInt32(0);
  if (entry.hasLocation && takes(function, function.arg_size() - 1, Type::PointerTyID))
    site = builder.CreateCall(
        module.getOrInsertFunction(siteFunction, builder.getInt32Ty(), builder.getPtrTy()),
        argument(function.arg_size() - 1));

  if (entry.form == Form::Bounds) {
    PanicMessage message{"index out of bounds: the len is "};
    message.addValue(argument(1), PanicValue::Unsigned);
    message.text += " but the index is ";
    message.addValue(argument(0), PanicValue::Unsigned);
    message.emit(builder, site);
  } else if (entry.form == Form::Comparison) {
    emitComparison(builder, function, site);
  } else if (entry.form == Form::Text && takes(function, 0, Type::PointerTyID) &&
             takes(function, 1, Type::IntegerTyID)) {
    emitPanic(builder, site, argument(0), argument(1));
  } else if (entry.form == Form::Format && function.arg_size() > 2 &&
             takes(function, 1, Type::PointerTyID)) {
    builder.CreateCall(module.getOrInsertFunction(formatFunction, builder.getVoidTy(),
                                                  site->getType(), builder.getPtrTy(),
                                                  builder.getPtrTy()),
                       {site, argument(0), argument(1)});
  } else {
    // Before Rust 1.93, `fmt::Arguments` has another layout, which is not decoded.
    PanicMessage{entry.message.empty() ? "explicit panic" : entry.message.str()}.emit(builder,
                                                                                      site);
  }
  builder.CreateUnreachable();
  function.setLinkage(GlobalValue::InternalLinkage);
}

void forceInline(Function &function) {
  function.removeFnAttr(Attribute::NoInline);
  function.addFnAttr(Attribute::AlwaysInline);
  for (User *user : function.users())
    if (auto *call = dyn_cast<CallBase>(user))
      call->removeFnAttr(Attribute::NoInline);
}

} // namespace

bool isReplaced(StringRef symbol) { return findEntry(symbol) != nullptr; }

void definePanics(Module &module) {
  SetVector<Function *> takeLocation;
  for (Function &function : module) {
    if (const Entry *entry = function.isDeclaration() ? findEntry(function.getName()) : nullptr) {
      define(function, *entry);
      if (entry->hasLocation)
        takeLocation.insert(&function);
    }
    if (!function.isDeclaration() && function.doesNotReturn() && function.hasLocalLinkage())
      forceInline(function);
  }
  // A `#[track_caller]` function passes on its last parameter. Inlined, it panics at a constant.
  for (size_t i = 0; i < takeLocation.size(); ++i) {
    forceInline(*takeLocation[i]);
    for (User *user : takeLocation[i]->users()) {
      auto *call = dyn_cast<CallBase>(user);
      if (!call || call->arg_empty() || call->getCalledFunction() != takeLocation[i])
        continue;
      if (auto *passed = dyn_cast<Argument>(call->getArgOperand(call->arg_size() - 1));
          passed && passed->getArgNo() + 1 == passed->getParent()->arg_size())
        takeLocation.insert(passed->getParent());
    }
  }
}

} // namespace rutile::frontend
