; Each bounds check goes to the earliest place at which it fails only if it would have anyway.
; RUN: cat %S/Inputs/abi.txt %s | rutile-jit | FileCheck %s

; CHECK: tile.assert
; CHECK: tile.assert
; CHECK: scf.for
; CHECK-NOT: tile.assert
; CHECK: scf.if
; CHECK: tile.assert
; CHECK-NOT: tile.assert
; CHECK: // checks: 2 proved, 3 moved, 2 in place
; CHECK-NEXT: c0 g0 range w3 div w2 check # axis 1
; CHECK-NEXT: c0 w2 guard c0 w2 range c1 add w3 check # axis 4
; CHECK-NOT: check

define void @entry() {
start:
  call void @begin()
  %n = call i32 @int(i32 2)
  %m = call i32 @int(i32 3)
  %id = call i32 @__rutile_tile_block_id(i32 0)
  ; Proved.
  call void @__rutile_tile_check(i32 3, i32 4, i32 0)
  ; At launch.
  %row = sdiv i32 %id, %m
  call void @__rutile_tile_check(i32 %row, i32 %n, i32 1)
  ; In place: the two terms never reach their ends together.
  %rest = sub i32 %id, %row
  call void @__rutile_tile_check(i32 %rest, i32 %n, i32 2)
  %mixed = xor i32 %id, %m
  br label %head
head:
  %i = phi i32 [ 0, %start ], [ %next, %latch ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  ; Proved, at launch, and before the loop.
  call void @__rutile_tile_check(i32 %i, i32 %n, i32 3)
  %next = add nsw i32 %i, 1
  call void @__rutile_tile_check(i32 %next, i32 %m, i32 4)
  call void @__rutile_tile_check(i32 %mixed, i32 %n, i32 5)
  %chosen = icmp sgt i32 %id, %i
  br i1 %chosen, label %guarded, label %latch
guarded:
  ; In place.
  call void @__rutile_tile_check(i32 %i, i32 %m, i32 0)
  br label %latch
latch:
  br label %head
done:
  ret void
}
