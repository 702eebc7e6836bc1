// RUN: rutile-tile-opt %s --emit=ptx --warps=1 | FileCheck %s

// CHECK-LABEL: .entry aligned
// CHECK-NOT:   bra
// CHECK:       @%p{{[0-9]+}} ld.global.nc.v4.b32
// CHECK:       @%p{{[0-9]+}} st.global.v4.b32
func.func @aligned(%from: i64 {tile.readonly}, %to: i64, %size: i32) {
  %p = tile.assume %from divisible_by 16 : i64
  %q = tile.assume %to divisible_by 16 : i64
  %n = tile.assume %size divisible_by 8 : i32
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %t = tile.load %p[%c0 : i32] sizes [%n : i32] strides [%c1 : i32] : tensor<256xf16>
  tile.store %t, %q[%c0 : i32] sizes [%n : i32] strides [%c1 : i32] : tensor<256xf16>
  return
}

// Only the tile that the edge crosses gives up vectors.
// CHECK-LABEL: .entry ragged
// CHECK-DAG:   st.global.v4.b32
// CHECK-DAG:   st.global.b32
// CHECK:       ret
func.func @ragged(%to: i64, %n: i32) {
  %q = tile.assume %to divisible_by 16 : i64
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %t = tile.iota : tensor<128xi32>
  tile.store %t, %q[%c0 : i32] sizes [%n : i32] strides [%c1 : i32] : tensor<128xi32>
  return
}

// Contiguity is recovered from address arithmetic, also round a loop.
// CHECK-LABEL: .entry pointers
// CHECK:       ld.global.v4.b32
// CHECK:       st.global.v4.b32
func.func @pointers(%from: i64, %skew: i64, %n: i32) {
  %p = tile.assume %from divisible_by 16 : i64
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %i = tile.iota : tensor<128xi32>
  %wide = arith.extsi %i : tensor<128xi32> to tensor<128xi64>
  %four = arith.constant dense<4> : tensor<128xi64>
  %step = arith.constant dense<512> : tensor<128xi64>
  %bytes = arith.muli %wide, %four : tensor<128xi64>
  %base = tile.splat %p : i64 -> tensor<128xi64>
  %first = arith.addi %base, %bytes : tensor<128xi64>
  %last = scf.for %k = %c0 to %n step %c1 iter_args(%at = %first) -> tensor<128xi64> : i32 {
    %t = tile.gather %at : tensor<128xi64> -> tensor<128xf32>
    %even = tile.assume %skew divisible_by 16 : i64
    %s = tile.splat %even : i64 -> tensor<128xi64>
    %there = arith.addi %at, %s : tensor<128xi64>
    tile.scatter %t, %there : tensor<128xf32>, tensor<128xi64>
    %next = arith.addi %at, %step : tensor<128xi64>
    scf.yield %next : tensor<128xi64>
  }
  return
}

// One thread performs the update, with its ordering and scope, and tells the others.
// CHECK-LABEL: .entry counter
// CHECK:       @%p{{[0-9]+}} atom.acq_rel.sys.global.add.u32
// CHECK:       st.shared
// CHECK:       ld.shared
func.func @counter(%address: i64) {
  %p = tile.splat %address : i64 -> tensor<i64>
  %one = arith.constant dense<1> : tensor<i32>
  %old = tile.atomic add acq_rel system %one, %p : tensor<i32>, tensor<i64>
  tile.print ["", ""] (%old : tensor<i32>)
  return
}
