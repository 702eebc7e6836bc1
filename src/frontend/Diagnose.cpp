#include "frontend/Diagnose.h"

#include "backend/KernelFacts.h"
#include "support/Files.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace rutile::frontend {
namespace {

constexpr size_t maxFramesShown = 12;

/// One step of a chain of calls: a place, and the function that it is in.
struct Frame {
  std::string function;
  SourceLocation location;
  bool users = false;
};

/// A location's file as cargo shows it: relative to the workspace, where rustc runs, if within it.
std::string fileOf(const DILocation &location) {
  static const Path workspace = std::filesystem::current_path();
  Path file = Path(location.getDirectory().str()) / location.getFilename().str();
  Path relative = file.lexically_relative(workspace);
  return relative.empty() || *relative.begin() == ".." ? file : relative;
}

void appendFrames(const Instruction &instruction, std::vector<Frame> &frames) {
  if (!instruction.getDebugLoc())
    frames.push_back({rustName(instruction.getFunction()->getName())});
  for (const DILocation *at = instruction.getDebugLoc(); at; at = at->getInlinedAt()) {
    const DISubprogram *function = at->getScope()->getSubprogram();
    StringRef symbol = function->getLinkageName();
    frames.push_back({symbol.empty() ? function->getName().str() : rustName(symbol),
                      {fileOf(*at), at->getLine(), at->getColumn()},
                      isUsers(*at)});
  }
}

/// The instructions by which a root reaches `start`, nearest to `start` first.
std::vector<const Instruction *> pathFromRoot(const Value &start) {
  SetVector<const Value *> queue;
  DenseMap<const Value *, const Value *> reaches;
  queue.insert(&start);
  const Value *root = &start;
  for (size_t i = 0; i < queue.size(); ++i) {
    const Value *value = queue[i];
    auto visit = [&](const Value *next) {
      if (queue.insert(next))
        reaches[next] = value;
    };
    if (auto *instruction = dyn_cast<Instruction>(value)) {
      root = value;
      if (!instruction->getFunction()->hasLocalLinkage())
        break;
      visit(instruction->getFunction());
    } else {
      for_each(value->users(), visit);
    }
  }
  std::vector<const Instruction *> path;
  for (const Value *value = root; value; value = reaches.lookup(value))
    if (auto *instruction = dyn_cast<Instruction>(value))
      path.insert(path.begin(), instruction);
  return path;
}

Error errorAlong(const Value &start, const Twine &message, const Twine &help) {
  std::vector<const Instruction *> path = pathFromRoot(start);
  std::vector<Frame> frames;
  for (const Instruction *instruction : path)
    appendFrames(*instruction, frames);
  // The entry that the macro writes is not the user's business.
  while (!frames.empty() && StringRef(frames.back().function).contains("_CudaKernel"))
    frames.pop_back();

  // Nor are the wrappers between a tile kernel and the compiler.
  erase_if(frames, [](const Frame &frame) {
    StringRef name = StringRef(frame.function).ltrim('<');
    return name.starts_with("cutile::core::") || name.contains(" as cutile::core::");
  });

  Diagnostic diagnostic{.message = message.str(), .help = help.str()};
  auto inWorkspace = [](const Frame &f) { return f.users && !f.location.file.starts_with('/'); };
  auto primary = find_if(frames, inWorkspace);
  if (primary == frames.end())
    primary = find_if(frames, [](const Frame &frame) { return frame.users; });
  if (primary != frames.end())
    diagnostic.location = primary->location;

  if (!path.empty()) {
    const Function &root = *path.back()->getFunction();
    Attribute kernel = root.getFnAttribute(backend::kernelNameAttribute);
    std::string chain = kernel.isValid() ? "reached from kernel `" + kernel.getValueAsString().str()
                                         : "reached from `" + rustName(root.getName());
    chain += frames.empty() ? "`" : "`:";
    for (size_t i = 0; i < frames.size() && i < maxFramesShown; ++i) {
      const Frame &frame = frames[frames.size() - 1 - i];
      chain += "\n            " + frame.function;
      if (frame.location.known())
        chain += " at " + frame.location.str();
    }
    if (frames.size() > maxFramesShown)
      chain += "\n            and " + std::to_string(frames.size() - maxFramesShown) + " more";
    diagnostic.notes.push_back(chain);
  }
  return make_error<DiagnosticError>(std::move(diagnostic));
}

/// Rust's older mangling, which crates without a device pass have, writes `<` as `$LT$`.
std::string withoutEscapes(StringRef rest) {
  constexpr std::pair<StringLiteral, StringLiteral> escapes[] = {
      {"..", "::"},  {"::_$", "::$"}, {"$LT$", "<"}, {"$GT$", ">"}, {"$LP$", "("},
      {"$RP$", ")"}, {"$RF$", "&"},   {"$BP$", "*"}, {"$C$", ","},  {"$SP$", "@"}};
  std::string name = rest.drop_front(rest.starts_with("_$")).str();
  for (auto [escape, text] : escapes)
    name = join(to_vector(split(name, escape)), text);
  for (size_t at = 0; (at = name.find("$u", at)) != std::string::npos; ++at)
    if (uint8_t letter = 0; StringRef(name).substr(at + 4).starts_with("$") &&
                            !StringRef(name).substr(at + 2, 2).getAsInteger(16, letter))
      name.replace(at, strlen("$u00$"), 1, static_cast<char>(letter));
  return name;
}

} // namespace

char DiagnosticError::ID;

Error error(const Twine &message, const Twine &help) {
  return make_error<DiagnosticError>(Diagnostic{.message = message.str(), .help = help.str()});
}

Error errorAt(const Instruction &instruction, const Twine &message, const Twine &help) {
  return errorAlong(instruction, message, help);
}

Error errorAtUse(const GlobalValue &global, const Twine &message, const Twine &help) {
  return errorAlong(global, message, help);
}

std::vector<Diagnostic> toDiagnostics(Error error) {
  std::vector<Diagnostic> all;
  handleAllErrors(
      std::move(error), [&](const DiagnosticError &e) { all.push_back(e.diagnostic); },
      [&](const ErrorInfoBase &e) { all.push_back({.message = e.message()}); });
  return all;
}

std::string rustName(StringRef symbol) {
  std::string name = demangle(symbol.take_front(symbol.find(".rutile")));
  // Rust's older mangling ends in "::h" and 16 hexadecimal digits.
  constexpr size_t hashLength = 19;
  if (symbol.starts_with("_ZN") && name.size() > hashLength &&
      name.compare(name.size() - hashLength, 3, "::h") == 0)
    return withoutEscapes(StringRef(name).drop_back(hashLength));
  return name;
}

std::string rustPath(StringRef symbol) {
  std::string name = rustName(symbol);
  return name.ends_with('>') ? name.substr(0, name.find("::<")) : name;
}

bool isUsers(const DILocation &location) {
  StringRef crate;
  for (const DIScope *scope = location.getScope(); scope; scope = scope->getScope())
    if (isa<DINamespace>(scope))
      crate = scope->getName();
  auto isRusts = [](StringRef path) {
    return path.starts_with("/rustc/") || path.starts_with("/rust/deps");
  };
  return location.getLine() != 0 && !isRusts(location.getFilename()) &&
         !isRusts(location.getDirectory()) &&
         !is_contained({"core", "alloc", "std", "cuda_device", "cutile"}, crate);
}

void keepUserLines(Module &module) {
  for (Function &function : module) {
    for (Instruction &instruction : instructions(function)) {
      DILocation *at = instruction.getDebugLoc();
      while (at && !isUsers(*at))
        at = at->getInlinedAt();
      if (at)
        instruction.setDebugLoc(at);
    }
  }
}

} // namespace rutile::frontend
