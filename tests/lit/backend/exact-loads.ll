; RUN: rutile-opt %s --arch sm_90 --ptx | FileCheck %s

; The slice may end after the third word.
; CHECK-LABEL: .entry words(
; CHECK-NOT: .v4.
; CHECK-LABEL: .entry elements(
; CHECK: ld.global.nc.v4.b32
define ptx_kernel void @words(ptr noalias readonly align 16 "rutile.element-bytes"="4" %a, i64 %len, ptr %out) {
  %second = getelementptr inbounds i8, ptr %a, i64 4
  %third = getelementptr inbounds i8, ptr %a, i64 8
  %x = load i32, ptr %a, align 16
  %y = load i32, ptr %second, align 4
  %z = load i32, ptr %third, align 8
  %product = mul i32 %x, %y
  %sum = add i32 %product, %z
  store i32 %sum, ptr %out
  ret void
}

define ptx_kernel void @elements(ptr noalias readonly align 16 "rutile.element-bytes"="16" %a, i64 %len, ptr %out) {
  %second = getelementptr inbounds i8, ptr %a, i64 4
  %third = getelementptr inbounds i8, ptr %a, i64 8
  %x = load i32, ptr %a, align 16
  %y = load i32, ptr %second, align 4
  %z = load i32, ptr %third, align 8
  %product = mul i32 %x, %y
  %sum = add i32 %product, %z
  store i32 %sum, ptr %out
  ret void
}
