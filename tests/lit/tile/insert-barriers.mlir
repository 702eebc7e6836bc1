// RUN: rutile-tile-opt %s | FileCheck %s --implicit-check-not=tile.barrier

// Each thread writes the elements that it read, and other arguments are other memory.
// CHECK-LABEL: @in_place
func.func @in_place(%p: i64 {tile.noalias}, %q: i64 {tile.noalias}, %n: i32, %i: i32) {
  %c1 = arith.constant 1 : i32
  %t = tile.load %p[%i : i32] sizes [%n : i32] strides [%c1 : i32] : tensor<1024xf32>
  %u = arith.addf %t, %t : tensor<1024xf32>
  tile.store %u, %p[%i : i32] sizes [%n : i32] strides [%c1 : i32] : tensor<1024xf32>
  tile.store %u, %q[%c1 : i32] sizes [%n : i32] strides [%c1 : i32] : tensor<1024xf32>
  return
}

// CHECK-LABEL: @shifted
// CHECK:       tile.load
// CHECK-NEXT:  tile.barrier
// CHECK-NEXT:  tile.store
func.func @shifted(%p: i64 {tile.noalias}, %n: i32, %i: i32) {
  %c1 = arith.constant 1 : i32
  %t = tile.load %p[%i : i32] sizes [%n : i32] strides [%c1 : i32] : tensor<1024xf32>
  tile.store %t, %p[%c1 : i32] sizes [%n : i32] strides [%c1 : i32] : tensor<1024xf32>
  return
}

// A release publishes what all threads of the block wrote.
// CHECK-LABEL: @release
// CHECK:       tile.store
// CHECK-NEXT:  tile.barrier
// CHECK-NEXT:  tile.store
func.func @release(%p: i64 {tile.noalias}, %flag: i64 {tile.noalias}, %n: i32) {
  %c1 = arith.constant 1 : i32
  %t = tile.iota : tensor<1024xi32>
  %one = arith.constant dense<1> : tensor<i32>
  tile.store %t, %p[%c1 : i32] sizes [%n : i32] strides [%c1 : i32] : tensor<1024xi32>
  tile.store %one, %flag[] sizes [] strides [] {ordering = 3 : i32} : tensor<i32>
  return
}

// Memory that the kernel writes is not read-only, whatever it was said to be.
// CHECK-LABEL: @broken_promise
// CHECK-NOT:   tile.readonly
// CHECK:       tile.barrier
func.func @broken_promise(%p: i64 {tile.readonly}, %n: i32, %i: i32) {
  %c1 = arith.constant 1 : i32
  %t = tile.load %p[%i : i32] sizes [%n : i32] strides [%c1 : i32] : tensor<1024xf32>
  tile.store %t, %p[%c1 : i32] sizes [%n : i32] strides [%c1 : i32] : tensor<1024xf32>
  return
}
