; Each `;each` line is repeated, with its number for N and the next for M.
; RUN: awk -v n=1100 -f %S/repeat.awk %s > %t.ll
; RUN: rutile-opt %t.ll --step rutile-split-long-functions | FileCheck %s
; RUN: awk -v n=900 -f %S/repeat.awk %s > %t.ll
; RUN: rutile-opt %t.ll --step rutile-split-long-functions | FileCheck %s --check-prefix=SHORT

; CHECK-LABEL: define void @long(
; CHECK-COUNT-4: call {{.*}} @long.
; CHECK-LABEL: define void @with_effects(
; CHECK-NOT: @with_effects.
; SHORT-NOT: @long.
define void @long(i64 %len) {
  br label %b0
;each bN: %cN = icmp ult i64 N, %len  br i1 %cN, label %bM, label %fN  fN: unreachable
;last bN: ret void
}

define void @with_effects(i64 %len) {
  call void asm sideeffect "wgmma.fence.sync.aligned;", ""()
  br label %b0
;each bN: %cN = icmp ult i64 N, %len  br i1 %cN, label %bM, label %fN  fN: unreachable
;last bN: ret void
}
