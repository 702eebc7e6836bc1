// The `tile` dialect. TileBase.td explains the model, and TileOps.td each operation.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir {
class PatternRewriter;
} // namespace mlir

namespace rutile::tile {

/// A tile has at most this many elements.
constexpr int64_t maxTileElements = int64_t{1} << 18;

/// Argument attributes of a kernel; see the dialect's description.
constexpr llvm::StringLiteral noAliasAttr = "tile.noalias";
constexpr llvm::StringLiteral readOnlyAttr = "tile.readonly";

/// Whether `type` is a tensor of integers or floats whose extents are powers of two.
bool isTile(mlir::Type type);

/// The bits of an element's value as `tile.repack` and `arith.bitcast` count them (`tf32`: 32).
unsigned bitWidth(mlir::Type element);

/// The bytes that an element takes in memory.
unsigned byteWidth(mlir::Type element);

} // namespace rutile::tile

#include "tile/dialect/TileDialect.h.inc"
#include "tile/dialect/TileEnums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "tile/dialect/TileAttrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "tile/dialect/TileTypes.h.inc"
#define GET_OP_CLASSES
#include "tile/dialect/TileOps.h.inc"
