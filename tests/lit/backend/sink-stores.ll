; RUN: rutile-opt %s --step rutile-sink-stores | FileCheck %s

declare void @fail() noreturn memory(inaccessiblemem: readwrite)
declare void @print(ptr) noreturn

; CHECK-LABEL: define {{.*}} @past_a_check(
; CHECK: work:
; CHECK: store i8 1
; CHECK-NEXT: store i8 2
define ptx_kernel void @past_a_check(ptr "rutile.element-bytes"="1" %p, i64 %len, i1 %ok) {
  store i8 1, ptr %p
  br i1 %ok, label %work, label %panic
work:
  %next = getelementptr i8, ptr %p, i64 1
  store i8 2, ptr %next
  ret void
panic:
  call void @fail()
  unreachable
}

; CHECK-LABEL: define {{.*}} @may_return(
; CHECK-NEXT: store i8 1
define ptx_kernel void @may_return(ptr "rutile.element-bytes"="1" %p, i64 %len, i1 %ok) {
  store i8 1, ptr %p
  br i1 %ok, label %work, label %end
work:
  %next = getelementptr i8, ptr %p, i64 1
  store i8 2, ptr %next
  br label %end
end:
  ret void
}

; CHECK-LABEL: define {{.*}} @may_read(
; CHECK-NEXT: store i8 1
define ptx_kernel void @may_read(ptr "rutile.element-bytes"="1" %p, i64 %len, ptr %q) {
  store i8 1, ptr %p
  br label %work
work:
  %value = load i8, ptr %q
  %next = getelementptr i8, ptr %p, i64 1
  store i8 %value, ptr %next
  ret void
}

; CHECK-LABEL: define {{.*}} @may_print(
; CHECK-NEXT: store i8 1
define ptx_kernel void @may_print(ptr "rutile.element-bytes"="1" %p, i64 %len, i1 %ok) {
  store i8 1, ptr %p
  br i1 %ok, label %work, label %panic
work:
  %next = getelementptr i8, ptr %p, i64 1
  store i8 2, ptr %next
  ret void
panic:
  call void @print(ptr %p)
  unreachable
}
