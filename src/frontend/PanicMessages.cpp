#include "backend/Panic.h"
#include "frontend/Diagnose.h"
#include "frontend/Panics.h"
#include "frontend/Passes.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace rutile::frontend {
namespace {

constexpr StringLiteral valuesFunction = "rutile.panic-values";

/// Literal text, and then the argument that follows it, if any.
struct Piece {
  StringRef text;
  std::optional<unsigned> argument;
};

/// Reads the template of a `fmt::Arguments`: counted literals and placeholders, up to a zero.
SmallVector<Piece> parseTemplate(const Value *pointer) {
  StringRef bytes;
  SmallVector<Piece> pieces;
  if (!getConstantStringInfo(pointer, bytes, /*TrimAtNul=*/false))
    return pieces;
  auto take = [&](size_t count) {
    StringRef taken = bytes.take_front(count);
    bytes = bytes.substr(taken.size());
    return taken;
  };
  auto number = [&](size_t size) {
    unsigned value = 0;
    for (unsigned char byte : reverse(take(size)))
      value = value << 8 | byte;
    return value;
  };
  enum : unsigned {
    LongLiteral = 0x80,
    HasFlags = 1,
    HasWidth = 2,
    HasPrecision = 4,
    HasIndex = 8
  };
  for (unsigned next = 0, tag = number(1); tag != 0; tag = number(1)) {
    if (tag <= LongLiteral) {
      pieces.push_back({take(tag == LongLiteral ? number(2) : tag)});
      continue;
    }
    take((tag & HasFlags ? 4 : 0) + (tag & HasWidth ? 2 : 0) + (tag & HasPrecision ? 2 : 0));
    next = tag & HasIndex ? number(2) : next;
    pieces.push_back({"", next++});
  }
  return pieces;
}

template <typename Rewrite>
void rewriteCalls(Module &module, StringRef name, Rewrite rewrite) {
  Function *function = module.getFunction(name);
  if (!function)
    return;
  for (User *user : make_early_inc_range(function->users())) {
    auto &call = cast<CallInst>(*user);
    IRBuilder<> builder(&call);
    rewrite(builder, call);
    call.eraseFromParent();
  }
  function->eraseFromParent();
}

} // namespace

void PanicMessage::addValue(Value *value, PanicValue kind) {
  if (values.size() == maxPanicValues) {
    text += "{}";
    return;
  }
  text += {panicValueMarker, static_cast<char>('0' + values.size()), static_cast<char>(kind)};
  values.push_back(value);
}

void PanicMessage::addValueAt(IRBuilder<> &builder, Value *address, StringRef type,
                              bool hexadecimal) {
  StringRef base = type.ltrim('&');
  unsigned bits = base == "bool" ? 8 : 64;
  bool number = base.size() > 1 && StringRef("uif").contains(base[0]) &&
                (base.substr(1) == "size" || !base.substr(1).getAsInteger(10, bits));
  if ((!number && base != "bool") || bits > 64 || (base[0] == 'f' && bits < 32)) {
    text += "{}";
    return;
  }
  for (size_t i = base.size(); i < type.size(); ++i)
    address = builder.CreateLoad(builder.getPtrTy(), address);
  PanicValue kind = hexadecimal     ? PanicValue::Hexadecimal
                    : base == "f64" ? PanicValue::Double
                                    : static_cast<PanicValue>(base[0]);
  // Reading a float as a float lets SROA keep the variable in a float register.
  Type *stored = base == "f32"   ? builder.getFloatTy()
                 : base == "f64" ? builder.getDoubleTy()
                                 : builder.getIntNTy(bits);
  Value *value = builder.CreateBitCast(builder.CreateAlignedLoad(stored, address, Align(1)),
                                       builder.getIntNTy(bits));
  addValue(builder.CreateIntCast(value, builder.getInt64Ty(), kind == PanicValue::Signed), kind);
}

void PanicMessage::emit(IRBuilder<> &builder, Value *site) const {
  emitPanic(builder, site, builder.CreateGlobalString(text), builder.getInt64(text.size()), values);
}

void emitPanic(IRBuilder<> &builder, Value *site, Value *text, Value *length,
               ArrayRef<Value *> values) {
  SmallVector<Value *> arguments{site, text, length};
  append_range(arguments, values);
  while (arguments.size() <= backend::SecondValue)
    arguments.push_back(PoisonValue::get(builder.getInt64Ty()));
  builder.CreateCall(backend::panicFunction(*builder.GetInsertBlock()->getModule()), arguments);
}

void unpackPanicArguments(Module &module) {
  rewriteCalls(module, formatFunction, [&](IRBuilder<> &builder, CallInst &call) {
    Value *site = call.getArgOperand(0), *format = call.getArgOperand(1);
    // A message without arguments has its length, doubled and plus one, in their place.
    auto *tagged = dyn_cast<Operator>(call.getArgOperand(2));
    if (tagged && tagged->getOpcode() == Instruction::IntToPtr)
      return emitPanic(builder, site, format, builder.CreateLShr(tagged->getOperand(0), 1));

    SmallVector<Value *> operands{site, format};
    for (const Piece &piece : parseTemplate(format))
      for (unsigned field = 0; piece.argument && field < 2; ++field)
        operands.push_back(
            builder.CreateLoad(builder.getPtrTy(),
                               builder.CreateConstGEP1_64(builder.getPtrTy(), call.getArgOperand(2),
                                                          *piece.argument * 2 + field)));
    builder.CreateCall(
        module.getOrInsertFunction(valuesFunction, FunctionType::get(builder.getVoidTy(), true)),
        operands);
  });
}

void resolvePanicMessages(Module &module) {
  rewriteCalls(module, valuesFunction, [&](IRBuilder<> &builder, CallInst &call) {
    PanicMessage message;
    unsigned next = 2;
    for (const Piece &piece : parseTemplate(call.getArgOperand(1))) {
      message.text += piece.text;
      if (!piece.argument)
        continue;
      if (next == call.arg_size()) {
        message.text += "{}";
        continue;
      }
      // The formatter's name gives the type: `<&u32 as core::fmt::Debug>::fmt`.
      Value *address = call.getArgOperand(next++);
      auto *formatter = dyn_cast<Function>(call.getArgOperand(next++));
      std::string name = formatter ? rustName(formatter->getName()) : "";
      auto [type, trait] = StringRef(name).substr(1).split(" as core::fmt::");
      message.addValueAt(builder, address, type, trait.starts_with("LowerHex"));
    }
    if (message.text.empty())
      message.text = "explicit panic";
    message.emit(builder, call.getArgOperand(0));
  });
}

} // namespace rutile::frontend
