// The `tile` dialect: its types, attributes and enumerations.

#ifndef RUTILE_TILE_BASE_TD
#define RUTILE_TILE_BASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::rutile::tile";
  let summary = "Programs on tiles, each of which a whole thread block holds";
  let description = [{
    A kernel is a `func.func` with scalar arguments and no results. A tile is a builtin `tensor`
    whose extents are powers of two. Element-wise work is `arith` and `math` on such tensors, and
    control flow is `scf`. A scalar has the same value in every thread of the block.

    Addresses are `i64` counts of bytes into global memory, so a pointer tile is a tile of `i64`.
    Memory operations take effect in program order, whichever threads perform them. Two argument
    attributes say what an address may reach: `tile.noalias` (memory that no other argument
    reaches) and `tile.readonly` (memory that nothing writes while the kernel runs).
  }];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def Tile_OpaqueType : TypeDef<Tile_Dialect, "Opaque"> {
  let mnemonic = "llvm";
  let summary = "A scalar of an LLVM type that only `tile.call` looks into";
  let description = [{
    Carries pointers, vectors and literal structs of scalar code from one call to the next.

    ```mlir
    !tile.llvm<"{ i32, i1 }">
    ```
  }];
  let parameters = (ins StringRefParameter<"the type, as LLVM prints it">:$spelling);
  let assemblyFormat = "`<` $spelling `>`";
}

def Tile_BufferType : TypeDef<Tile_Dialect, "Buffer"> {
  let mnemonic = "buffer";
  let summary = "Shared memory for several stages of one tile";
  let description = [{
    ```mlir
    !tile.buffer<3, 8192>  // three stages of 8192 bytes
    ```
  }];
  let parameters = (ins "unsigned":$stages, "unsigned":$stageBytes);
  let assemblyFormat = "`<` $stages `,` $stageBytes `>`";
}

def Tile_LayoutAttr : AttrDef<Tile_Dialect, "Layout"> {
  let mnemonic = "layout";
  let summary = "Which thread holds which element of a tile";
  let description = [{
    The encoding of a tile's type once layouts are assigned. Entry `i` is what bit `i` of the
    thread's index adds to the element's row-major index, or zero where threads hold copies. The
    remaining bits of the index select a register.

    ```mlir
    // Each of 64 threads holds four neighbouring elements.
    tensor<256xf32, #tile.layout<[4, 8, 16, 32, 64, 128]>>
    ```
  }];
  let parameters = (ins ArrayRefParameter<"uint32_t">:$threads);
  let assemblyFormat = "`<` `[` $threads `]` `>`";
  let genVerifyDecl = 1;
}

class Tile_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::rutile::tile";
}

def Tile_Rounding : Tile_Enum<"Rounding", "a rounding mode", [
  I32EnumAttrCase<"NearestEven", 0, "nearest_even">, I32EnumAttrCase<"Zero", 1, "zero">,
  I32EnumAttrCase<"Down", 2, "down">, I32EnumAttrCase<"Up", 3, "up">,
  I32EnumAttrCase<"Approx", 4, "approx">, I32EnumAttrCase<"Full", 5, "full">]>;

def Tile_FloatKind : Tile_Enum<"FloatKind", "a floating-point operation", [
  I32EnumAttrCase<"Add", 0, "add">, I32EnumAttrCase<"Sub", 1, "sub">,
  I32EnumAttrCase<"Mul", 2, "mul">, I32EnumAttrCase<"Div", 3, "div">,
  I32EnumAttrCase<"Fma", 4, "fma">, I32EnumAttrCase<"Sqrt", 5, "sqrt">,
  I32EnumAttrCase<"Rsqrt", 6, "rsqrt">, I32EnumAttrCase<"Exp2", 7, "exp2">,
  I32EnumAttrCase<"Max", 8, "max">, I32EnumAttrCase<"Min", 9, "min">,
  I32EnumAttrCase<"MaxNan", 10, "max_nan">, I32EnumAttrCase<"MinNan", 11, "min_nan">]>;

def Tile_Ordering : Tile_Enum<"Ordering", "a memory ordering", [
  I32EnumAttrCase<"Weak", 0, "weak">, I32EnumAttrCase<"Relaxed", 1, "relaxed">,
  I32EnumAttrCase<"Acquire", 2, "acquire">, I32EnumAttrCase<"Release", 3, "release">,
  I32EnumAttrCase<"AcqRel", 4, "acq_rel">]>;

def Tile_Scope : Tile_Enum<"Scope", "the threads that an ordering concerns", [
  I32EnumAttrCase<"Block", 0, "block">, I32EnumAttrCase<"Device", 1, "device">,
  I32EnumAttrCase<"System", 2, "system">]>;

def Tile_AtomicKind : Tile_Enum<"AtomicKind", "an atomic update", [
  I32EnumAttrCase<"Add", 0, "add">, I32EnumAttrCase<"And", 1, "and">,
  I32EnumAttrCase<"Or", 2, "or">, I32EnumAttrCase<"Xor", 3, "xor">,
  I32EnumAttrCase<"Max", 4, "max">, I32EnumAttrCase<"Min", 5, "min">,
  I32EnumAttrCase<"UMax", 6, "umax">, I32EnumAttrCase<"UMin", 7, "umin">,
  I32EnumAttrCase<"Exchange", 8, "exchange">, I32EnumAttrCase<"Cas", 9, "cas">]>;

def Tile_Element : AnyTypeOf<[AnySignlessInteger, AnyFloat], "an integer or a float">;
def Tile_Tile : Type<CPred<"::rutile::tile::isTile($_self)">,
                     "a tile, whose extents are powers of two", "::mlir::RankedTensorType">;
class Tile_TileOf<int width> : Type<And<[Tile_Tile.predicate, CPred<
    "::llvm::cast<::mlir::ShapedType>($_self).getElementType().isSignlessInteger(" # width # ")">]>,
    "a tile of i" # width, "::mlir::RankedTensorType">;
def Tile_Value : AnyTypeOf<[Tile_Element, Tile_Tile], "a scalar or a tile">;
def Tile_Extent : AnyTypeOf<[I32, I64]>;

#endif
