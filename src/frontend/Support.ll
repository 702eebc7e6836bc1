; Functions that Rust expects of its platform. Only those that a kernel reaches are linked.

define i32 @memcmp(ptr %left, ptr %right, i64 %length) nounwind {
entry:
  br label %test
test:
  %i = phi i64 [ 0, %entry ], [ %next, %compare ]
  %more = icmp ult i64 %i, %length
  br i1 %more, label %compare, label %done
compare:
  %left.at = getelementptr inbounds i8, ptr %left, i64 %i
  %right.at = getelementptr inbounds i8, ptr %right, i64 %i
  %left.byte = load i8, ptr %left.at
  %right.byte = load i8, ptr %right.at
  %a = zext i8 %left.byte to i32
  %b = zext i8 %right.byte to i32
  %difference = sub nsw i32 %a, %b
  %next = add nuw i64 %i, 1
  %same = icmp eq i32 %difference, 0
  br i1 %same, label %test, label %done
done:
  %result = phi i32 [ 0, %test ], [ %difference, %compare ]
  ret i32 %result
}

define i32 @bcmp(ptr %left, ptr %right, i64 %length) nounwind {
  %result = call i32 @memcmp(ptr %left, ptr %right, i64 %length)
  ret i32 %result
}

define i64 @strlen(ptr %text) nounwind {
entry:
  br label %scan
scan:
  %i = phi i64 [ 0, %entry ], [ %next, %scan ]
  %at = getelementptr inbounds i8, ptr %text, i64 %i
  %byte = load i8, ptr %at
  %next = add nuw i64 %i, 1
  %end = icmp eq i8 %byte, 0
  br i1 %end, label %done, label %scan
done:
  ret i64 %i
}

; Squares and multiplies in the host's order, so that the roundings agree.
define float @rutile.powif(float %base, i32 %exponent) nounwind alwaysinline {
entry:
  %magnitude = call i32 @llvm.abs.i32(i32 %exponent, i1 false)
  br label %step
step:
  %bits = phi i32 [ %magnitude, %entry ], [ %rest, %step ]
  %power = phi float [ %base, %entry ], [ %squared, %step ]
  %product = phi float [ 1.0, %entry ], [ %result, %step ]
  %odd = trunc i32 %bits to i1
  %multiplied = fmul float %product, %power
  %result = select i1 %odd, float %multiplied, float %product
  %squared = fmul float %power, %power
  %rest = lshr i32 %bits, 1
  %last = icmp eq i32 %rest, 0
  br i1 %last, label %done, label %step
done:
  %negative = icmp slt i32 %exponent, 0
  br i1 %negative, label %invert, label %keep
invert:
  %inverse = fdiv float 1.0, %result
  ret float %inverse
keep:
  ret float %result
}

define double @rutile.powi(double %base, i32 %exponent) nounwind alwaysinline {
entry:
  %magnitude = call i32 @llvm.abs.i32(i32 %exponent, i1 false)
  br label %step
step:
  %bits = phi i32 [ %magnitude, %entry ], [ %rest, %step ]
  %power = phi double [ %base, %entry ], [ %squared, %step ]
  %product = phi double [ 1.0, %entry ], [ %result, %step ]
  %odd = trunc i32 %bits to i1
  %multiplied = fmul double %product, %power
  %result = select i1 %odd, double %multiplied, double %product
  %squared = fmul double %power, %power
  %rest = lshr i32 %bits, 1
  %last = icmp eq i32 %rest, 0
  br i1 %last, label %done, label %step
done:
  %negative = icmp slt i32 %exponent, 0
  br i1 %negative, label %invert, label %keep
invert:
  %inverse = fdiv double 1.0, %result
  ret double %inverse
keep:
  ret double %result
}

; Rust's allocator, on the driver's heap. That aligns to 16 bytes; a block that needs more is
; placed within a larger one, whose address is kept just before it.
declare ptr @malloc(i64)
declare void @free(ptr)

define ptr @rutile.__rust_alloc(i64 %size, i64 %alignment) nounwind {
entry:
  %plain = icmp ule i64 %alignment, 16
  %slack = select i1 %plain, i64 0, i64 %alignment
  %total = add i64 %size, %slack
  %block = call ptr @malloc(i64 %total)
  %failed = icmp eq ptr %block, null
  %as.is = or i1 %plain, %failed
  br i1 %as.is, label %done, label %place
place:
  %beyond = getelementptr i8, ptr %block, i64 %alignment
  %mask = sub i64 0, %alignment
  %aligned = call ptr @llvm.ptrmask.p0.i64(ptr %beyond, i64 %mask)
  %note = getelementptr ptr, ptr %aligned, i64 -1
  store ptr %block, ptr %note
  ret ptr %aligned
done:
  ret ptr %block
}

define void @rutile.__rust_dealloc(ptr %address, i64 %size, i64 %alignment) nounwind {
entry:
  %plain = icmp ule i64 %alignment, 16
  br i1 %plain, label %release, label %find
find:
  %note = getelementptr ptr, ptr %address, i64 -1
  %larger = load ptr, ptr %note
  br label %release
release:
  %block = phi ptr [ %address, %entry ], [ %larger, %find ]
  call void @free(ptr %block)
  ret void
}

define ptr @rutile.__rust_alloc_zeroed(i64 %size, i64 %alignment) nounwind {
  %address = call ptr @rutile.__rust_alloc(i64 %size, i64 %alignment)
  %failed = icmp eq ptr %address, null
  %length = select i1 %failed, i64 0, i64 %size
  call void @llvm.memset.p0.i64(ptr %address, i8 0, i64 %length, i1 false)
  ret ptr %address
}

define ptr @rutile.__rust_realloc(ptr %old, i64 %size, i64 %alignment, i64 %wanted) nounwind {
entry:
  %new = call ptr @rutile.__rust_alloc(i64 %wanted, i64 %alignment)
  %failed = icmp eq ptr %new, null
  br i1 %failed, label %done, label %move
move:
  %kept = call i64 @llvm.umin.i64(i64 %size, i64 %wanted)
  call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old, i64 %kept, i1 false)
  call void @rutile.__rust_dealloc(ptr %old, i64 %size, i64 %alignment)
  br label %done
done:
  ret ptr %new
}

define void @rutile.__rust_no_alloc_shim_is_unstable_v2() nounwind {
  ret void
}
