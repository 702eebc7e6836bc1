; A range's iterator, as rustc writes it, becomes `scf.for` even with a panic in the body. A loop
; with a second exit becomes `scf.while`.
; RUN: cat %S/Inputs/abi.txt %s | rutile-jit --symbols=11,64 | FileCheck %s

; CHECK: %[[SUM:.*]] = scf.for %[[I:.*]] = %c0{{.*}} to %arg2 step %c1{{.*}} iter_args(%[[ACC:.*]] = %{{.*}}) -> (tensor<64xf32>)
; CHECK-NOT: scf.if
; CHECK: tile.assert %{{.*}} else "panic"(%[[I]])
; CHECK-NOT: scf.if
; CHECK: %[[NEXT:.*]] = arith.divf %[[ACC]]
; CHECK: scf.yield %[[NEXT]]
; CHECK: scf.while ({{.*}} = %[[SUM]]
; CHECK: tile.store

define void @entry() {
start:
  call void @begin()
  %end = call i32 @int(i32 2)
  %bad = call i32 @int(i32 3)
  %first = call i64 @load(i32 0)
  br label %next
next:
  %position = phi i32 [ 0, %start ], [ %advanced, %rest ]
  %sum = phi i64 [ %first, %start ], [ %new, %rest ]
  %more = icmp slt i32 %position, %end
  br i1 %more, label %some, label %option
some:
  %plus = add nsw i32 %position, 1
  br label %option
option:
  %advanced = phi i32 [ %plus, %some ], [ %position, %next ]
  %i = phi i32 [ %position, %some ], [ undef, %next ]
  %tag = phi i1 [ true, %some ], [ false, %next ]
  br i1 %tag, label %body, label %search
body:
  %fails = icmp sgt i32 %i, %bad
  br i1 %fails, label %panic, label %rest
panic:
  %shown = sext i32 %i to i64
  call void (i32, ptr, i64, i64, i64, ...) @__rutile_panic(i32 0, ptr @name, i64 1, i64 %shown, i64 0)
  unreachable
rest:
  %x = call i64 @load(i32 %i)
  %new = call i64 @divide(i64 %sum, i64 %x)
  br label %next
search:
  %j = phi i32 [ 0, %option ], [ %j.next, %again ]
  %tile = phi i64 [ %sum, %option ], [ %smaller, %again ]
  %inside = icmp slt i32 %j, %end
  br i1 %inside, label %again, label %done
again:
  %smaller = call i64 @divide(i64 %tile, i64 %first)
  %j.next = add i32 %j, 1
  %found = icmp eq i32 %j, %bad
  br i1 %found, label %done, label %search
done:
  %result = phi i64 [ %tile, %search ], [ %smaller, %again ]
  call void @store(i64 %result)
  ret void
}
