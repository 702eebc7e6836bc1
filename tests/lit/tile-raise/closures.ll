; A closure's body leaves the kernel with its branches, and takes what it captures as scalars.
; Scalar code that `arith` lacks becomes a call too.
; RUN: cat %S/Inputs/abi.txt %s | rutile-jit --symbols=7,32 | FileCheck %s

; CHECK: %[[BITS:.*]] = tile.call "{{.*}}"(%arg3) pure : (i32) -> i32
; CHECK: %[[X:.*]] = tile.load
; CHECK-NOT: scf.if
; CHECK: %[[Y:.*]] = tile.call "{{.*}}"(%[[X]], %[[BITS]]) pure : (tensor<32xi64>, i32) -> tensor<32xi64>
; CHECK: tile.store %[[Y]]

define void @entry() {
start:
  %captured = alloca i32
  call void @begin()
  %word = call i32 @int(i32 3)
  %bits = call i32 @llvm.ctpop.i32(i32 %word)
  store i32 %bits, ptr %captured
  %tile = call i64 @load(i32 0)
  %open = call i64 @__rutile_tile_open()
  %x = call i64 @__rutile_tile_argument(i32 0)
  %zero = icmp eq i64 %x, 0
  br i1 %zero, label %close, label %divide
divide:
  %top = load i32, ptr %captured
  %wide = zext i32 %top to i64
  %quotient = udiv i64 %wide, %x
  br label %close
close:
  %y = phi i64 [ 0, %start ], [ %quotient, %divide ]
  %closure = call i64 @__rutile_tile_close(i64 %open, i64 %y)
  %type = call i64 @type()
  %mapped = call i64 @__rutile_tile_map(i64 %type, i64 %closure, i64 %tile, i64 0, i64 0)
  call void @store(i64 %mapped)
  ret void
}
