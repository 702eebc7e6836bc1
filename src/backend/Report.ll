; What a panic calls before it traps. The first thread to arrive fills in the host's PanicRecord; the others wait
; for it, since a trap would stop it half way. Panic.cpp fills in the blanks that start with `$`.

@__rutile_panic_record = addrspace(1) externally_initialized global i64 0
@__rutile_panic_state = internal addrspace(1) global i32 0

define internal void @__rutile_report(ptr %kernel, i32 %site, ptr %message, i64 %length $PARAMETERS)
    noinline nounwind cold {
entry:
  %address = load i64, ptr addrspace(1) @__rutile_panic_record
  %record = inttoptr i64 %address to ptr addrspace(1)
  %unheard = icmp eq i64 %address, 0
  br i1 %unheard, label %stop, label %claim
claim:
  %claimed = cmpxchg ptr addrspace(1) @__rutile_panic_state, i32 0, i32 1 syncscope("device") monotonic monotonic
  %first = extractvalue { i32, i1 } %claimed, 1
  br i1 %first, label %fields, label %wait
wait:
  %state = load atomic i32, ptr addrspace(1) @__rutile_panic_state syncscope("device") monotonic, align 4
  %finished = icmp eq i32 %state, 2
  br i1 %finished, label %stop, label %wait
fields:
  %site.at = getelementptr i8, ptr addrspace(1) %record, i32 4
  store i32 %site, ptr addrspace(1) %site.at
  %table.at = getelementptr i8, ptr addrspace(1) %record, i32 8
  store i64 $TABLE, ptr addrspace(1) %table.at
  %values = getelementptr i8, ptr addrspace(1) %record, i32 16
  $STORES
  %block.x = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %block.y = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
  %block.z = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.z()
  %thread.x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %thread.y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  %thread.z = call i32 @llvm.nvvm.read.ptx.sreg.tid.z()
  %place.0 = insertvalue [6 x i32] poison, i32 %block.x, 0
  %place.1 = insertvalue [6 x i32] %place.0, i32 %block.y, 1
  %place.2 = insertvalue [6 x i32] %place.1, i32 %block.z, 2
  %place.3 = insertvalue [6 x i32] %place.2, i32 %thread.x, 3
  %place.4 = insertvalue [6 x i32] %place.3, i32 %thread.y, 4
  %place = insertvalue [6 x i32] %place.4, i32 %thread.z, 5
  %place.at = getelementptr i8, ptr addrspace(1) %record, i32 80
  store [6 x i32] %place, ptr addrspace(1) %place.at
  %text = getelementptr i8, ptr addrspace(1) %record, i32 104
  br label %name
name:                                       ; Up to its line feed, and at most 200 bytes.
  %i = phi i32 [ 0, %fields ], [ %start, %name ]
  %letter.from = getelementptr i8, ptr %kernel, i32 %i
  %letter.read = load i8, ptr %letter.from
  %long = icmp eq i32 %i, 200
  %letter = select i1 %long, i8 10, i8 %letter.read
  %letter.to = getelementptr i8, ptr addrspace(1) %text, i32 %i
  store i8 %letter, ptr addrspace(1) %letter.to
  %start = add i32 %i, 1
  %named = icmp eq i8 %letter, 10
  br i1 %named, label %measure, label %name, !llvm.loop !0
measure:
  %kept.wide = call i64 @llvm.umin.i64(i64 %length, i64 700)
  %kept = trunc i64 %kept.wide to i32
  %rest = getelementptr i8, ptr addrspace(1) %text, i32 %start
  br label %test
test:
  %j = phi i32 [ 0, %measure ], [ %next, %copy ]
  %byte.to = getelementptr i8, ptr addrspace(1) %rest, i32 %j
  %more = icmp ult i32 %j, %kept
  br i1 %more, label %copy, label %publish
copy:
  %byte.from = getelementptr i8, ptr %message, i32 %j
  %byte = load i8, ptr %byte.from
  store i8 %byte, ptr addrspace(1) %byte.to
  %next = add i32 %j, 1
  br label %test, !llvm.loop !1
publish:
  store i8 0, ptr addrspace(1) %byte.to
  store atomic i32 1, ptr addrspace(1) %record release, align 4
  fence seq_cst
  store atomic i32 2, ptr addrspace(1) @__rutile_panic_state syncscope("device") monotonic, align 4
  br label %stop
stop:
  ret void
}

!0 = distinct !{!0, !2}
!1 = distinct !{!1, !2}
!2 = !{!"llvm.loop.unroll.disable"}
