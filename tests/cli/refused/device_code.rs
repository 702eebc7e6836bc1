use cuda_device::*;

unsafe extern "C" {
    safe fn elsewhere() -> u32;
}

#[inline(never)]
fn helper() -> u32 {
    elsewhere() //~ reached from kernel `calls`
}

#[kernel]
fn calls(out: &mut [u32]) {
    out[0] = helper();
    unsafe { core::arch::asm!("nop") }; //~ `asm!` for the host's processor
}

#[kernel]
fn too_much(out: &mut [u8]) {
    static mut TILE: SharedArray<u8, 240_000> = SharedArray::UNINIT;
    unsafe { core::ptr::swap(&mut TILE[out.len()], &mut out[0]) }; //~ 240000 bytes of static shared
}

thread_local!(static COUNT: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });

#[device]
fn counted(value: u32) -> u32 {
    COUNT.replace(value) //~ a thread-local variable
}

#[kernel]
fn beyond(out: &mut [u128]) {
    unsafe { core::arch::asm!("jmp {}", label { out[1] = 1 }) }; //~ `asm!` for the host's
    out[3] = core::hint::black_box(&mut [out[0]; 1 << 16])[7]; //~ takes 1048576 bytes of stack
    std::thread::park(); //~ park` cannot run on a GPU
}

#[kernel]
fn unknown(out: &mut [u64]) {
    out[0] = unsafe { core::arch::x86_64::_rdtsc() }; //~ instruction `x86.rdtsc`
    out[1] = counted(out[2] as u32).into();
    out[3] = std::fs::remove_file("x").is_ok().into(); //~ `std::fs::remove_file` cannot run
    std::thread::sleep(std::time::Duration::from_secs(out[4])); //~ sleep` cannot run on a GPU
}

fn main() {}
