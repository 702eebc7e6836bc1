; RUN: rutile-opt %s --step 'function(rutile-widen-loads,adce)' | FileCheck %s

@table = addrspace(3) global [64 x i32] undef, align 4

; CHECK-LABEL: define {{.*}} @whole(
; CHECK: load <1 x i32>
; CHECK-NOT: load
; CHECK-LABEL: define {{.*}} @with_a_gap(
; CHECK-NOT: load <1 x i32>
define i16 @whole(i64 %i) {
  %slot = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @table to ptr), i64 %i
  %second = getelementptr i8, ptr %slot, i64 1
  %third = getelementptr i8, ptr %slot, i64 2
  %a = load i8, ptr %slot
  %b = load i8, ptr %second
  %c = load i16, ptr %third
  %same = icmp eq i8 %a, %b
  %result = select i1 %same, i16 %c, i16 0
  ret i16 %result
}

define i16 @with_a_gap(i64 %i) {
  %slot = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @table to ptr), i64 %i
  %third = getelementptr i8, ptr %slot, i64 2
  %a = load i8, ptr %slot
  %c = load i16, ptr %third
  %zero = icmp eq i8 %a, 0
  %result = select i1 %zero, i16 %c, i16 0
  ret i16 %result
}

define i16 @with_a_write_between(i64 %i, ptr %any) {
  %slot = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @table to ptr), i64 %i
  %second = getelementptr i8, ptr %slot, i64 1
  %third = getelementptr i8, ptr %slot, i64 2
  %a = load i8, ptr %slot
  %b = load i8, ptr %second
  store i16 0, ptr %any
  %c = load i16, ptr %third
  %same = icmp eq i8 %a, %b
  %result = select i1 %same, i16 %c, i16 0
  ret i16 %result
}
