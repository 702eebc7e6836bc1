// RUN: rutile-tile-opt %s --until=allocate-shared | FileCheck %s
// RUN: rutile-tile-opt %s | FileCheck %s --check-prefix=BARRIERS --implicit-check-not=tile.barrier

// Large scratch memory is reused, which costs a barrier.
// CHECK-LABEL:   @large{{.*}}tile.shared = 4096
// CHECK-COUNT-2: tile.offset = 0
// BARRIERS-LABEL: @large
// BARRIERS:       tile.print
// BARRIERS-NEXT:  tile.barrier
// BARRIERS-NEXT:  tile.print
func.func @large() {
  %t = tile.iota : tensor<1024xi32>
  tile.print ["", ""] (%t : tensor<1024xi32>)
  tile.print ["", ""] (%t : tensor<1024xi32>)
  return
}

// Small scratch memory is not, and then each operation's own barrier protects the other's, even in
// a loop.
// CHECK-LABEL: @small{{.*}}tile.shared = 64
// CHECK:       tile.offset = 0
// CHECK:       tile.offset = 32
// BARRIERS-LABEL: @small
func.func @small(%n: i32) {
  %t = tile.iota : tensor<8xi32>
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 : i32 {
    tile.print ["", ""] (%t : tensor<8xi32>)
    tile.print ["", ""] (%t : tensor<8xi32>)
  }
  return
}

// An operation alone in a loop meets itself.
// BARRIERS-LABEL: @alone
// BARRIERS:       scf.for
// BARRIERS-NEXT:  tile.barrier
func.func @alone(%n: i32) {
  %t = tile.iota : tensor<8xi32>
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 : i32 {
    tile.print ["", ""] (%t : tensor<8xi32>)
  }
  return
}
