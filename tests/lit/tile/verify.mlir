// RUN: rutile-tile-opt %s --verify-diagnostics --emit=llvm

func.func @reshape() {
  %t = tile.iota : tensor<8xi32>
  // expected-error @below {{cannot reshape [8] to [4, 4]: the numbers of elements differ}}
  %u = tile.reshape %t : (tensor<8xi32>) -> tensor<4x4xi32>
  return
}

// -----

func.func @broadcast() {
  %t = tile.iota : tensor<2x4xi32>
  // expected-error @below {{cannot broadcast [2, 4] to [4, 4]}}
  %u = tile.broadcast %t : (tensor<2x4xi32>) -> tensor<4x4xi32>
  return
}

// -----

func.func @permute() {
  %t = tile.iota : tensor<2x4xi32>
  // expected-error @below {{a permutation must name each of the 2 axes once}}
  %u = tile.permute %t [1, 1] : (tensor<2x4xi32>) -> tensor<4x4xi32>
  return
}

// -----

func.func @axis() {
  %t = tile.iota : tensor<8xi32>
  // expected-error @below {{a tile of shape [8] has no axis 1}}
  %u = tile.reduce %t axis 1 : tensor<8xi32> -> tensor<i32> {
  ^bb0(%a: i32, %b: i32):
    tile.yield %a : i32
  }
  return
}

// -----

func.func @product() {
  %t = arith.constant dense<1.0> : tensor<16x8xf32>
  // expected-error @below {{cannot multiply [16, 8] by [16, 8] into [16, 8]}}
  %u = tile.mma %t, %t, %t : tensor<16x8xf32>, tensor<16x8xf32>, tensor<16x8xf32>
  return
}

// -----

func.func @ragged() {
  // expected-error @below {{extents must be powers of two}}
  %t = arith.constant dense<1.0> : tensor<12xf32>
  return
}

// -----

func.func @huge() {
  // expected-error @below {{at most 262144 elements}}
  %t = arith.constant dense<1.0> : tensor<1024x1024xf32>
  return
}

// -----

func.func @nibbles(%p: i64, %n: i32) {
  // expected-error @below {{have no address; access them as bytes}}
  %t = tile.load %p[%n : i32] sizes [%n : i32] strides [%n : i32] : tensor<8xf4E2M1FN>
  return
}

// -----

func.func @atomic() {
  %p = tile.iota : tensor<8xi64>
  %t = arith.constant dense<1.0> : tensor<8xf32>
  // expected-error @below {{there is no atomic `xor` of 'f32'}}
  %u = tile.atomic xor relaxed device %t, %p : tensor<8xf32>, tensor<8xi64>
  return
}

// -----

func.func @unsupported(%x: f32) {
  // expected-error @below {{`math.erf` is not supported for 'f32'}}
  %y = math.erf %x : f32
  tile.print ["", ""] (%y : f32)
  return
}

// -----

func.func @unknown(%x: f32) {
  // expected-error @below {{there is no function `missing` that fits this call}}
  tile.call "missing"(%x) : (f32) -> ()
  return
}

// -----

func.func @too_much_shared_memory() {
  %t = tile.iota : tensor<256x256xi32>
  // expected-error @below {{needs 262144 bytes of shared memory, and sm_80 has 166912}}
  tile.print ["", ""] (%t : tensor<256x256xi32>)
  return
}
