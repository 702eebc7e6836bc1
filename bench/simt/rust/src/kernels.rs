//! The kernels, with every bounds check on. `unsafe` stands only where the interface has no safe
//! form: shared memory, atomics on a buffer, and output that is not one element for each thread.

use cuda_core::DeviceCopy;

pub const BLOCK: usize = 256;
pub const TILE: usize = 32;
pub const TILE_ROWS: usize = 8;
pub const BINS: usize = 256;

/// Four values that move as one.
#[derive(Clone, Copy, Debug, Default, PartialEq, DeviceCopy)]
#[repr(C, align(16))]
pub struct Four<T>(pub [T; 4]);

#[cuda_host::cuda_module]
pub mod gpu {
    use super::*;
    use cuda_device::atomic::AtomicOrdering::Relaxed;
    use cuda_device::atomic::{BlockAtomicU32, DeviceAtomicF32, DeviceAtomicU32};
    use cuda_device::*;

    const WARPS: usize = BLOCK / 32;

    #[kernel]
    #[launch_contract(domain = 1, block = (BLOCK, 1, 1))]
    pub fn vecadd(a: &[f32], b: &[f32], mut sum: DisjointSlice<f32>) {
        if let Some((out, i)) = sum.get_mut_indexed() {
            *out = a[i.get()] + b[i.get()];
        }
    }

    #[kernel]
    #[launch_contract(domain = 1, block = (BLOCK, 1, 1))]
    pub fn saxpy(a: f32, x: &[f32], mut y: DisjointSlice<f32>) {
        if let Some((y, i)) = y.get_mut_indexed() {
            *y += a * x[i.get()];
        }
    }

    /// The address of element `i`.
    fn element<T>(slice: &mut DisjointSlice<T>, i: usize) -> *mut T {
        assert!(i < slice.len());
        slice.as_mut_ptr().wrapping_add(i)
    }

    #[kernel]
    #[launch_contract(domain = 1, block = (BLOCK, 1, 1))]
    pub fn reduce(input: &[f32], mut total: DisjointSlice<f32>) {
        static mut SUMS: SharedArray<f32, WARPS> = SharedArray::UNINIT;
        let thread = threadIdx_x() as usize;
        let (mut i, mut sum) = (index_1d().get(), 0.0);
        while i < input.len() {
            sum += input[i];
            i += gridDim_x() as usize * BLOCK;
        }
        let sum = warp::reduce_sum_f32(sum);
        // SAFETY: each warp writes its own slot, before the barrier; `total` is used atomically.
        unsafe {
            if thread.is_multiple_of(32) {
                SUMS[thread / 32] = sum;
            }
            sync_threads();
            if thread < 32 {
                let sum = warp::reduce_sum_f32(if thread < WARPS { SUMS[thread] } else { 0.0 });
                if thread == 0 {
                    DeviceAtomicF32::from_ptr(element(&mut total, 0)).fetch_add(sum, Relaxed);
                }
            }
        }
    }

    /// The sum of `value` over the threads before this one, and over the whole block.
    fn block_scan(value: u32) -> (u32, u32) {
        static mut TOTALS: SharedArray<u32, WARPS> = SharedArray::UNINIT;
        let (lane, warp) = (threadIdx_x() % 32, threadIdx_x() as usize / 32);
        let mut running = value;
        for delta in [1, 2, 4, 8, 16] {
            let below = warp::shuffle_up(running, delta);
            if lane >= delta {
                running += below;
            }
        }
        let (mut before, mut all) = (running - value, 0);
        // SAFETY: each warp writes its own slot, and barriers keep the reads apart from the writes.
        unsafe {
            if lane == 31 {
                TOTALS[warp] = running;
            }
            sync_threads();
            #[allow(clippy::needless_range_loop)]
            for other in 0..WARPS {
                before += if other < warp { TOTALS[other] } else { 0 };
                all += TOTALS[other];
            }
            sync_threads();
        }
        (before, all)
    }

    #[kernel]
    #[launch_contract(domain = 1, block = (BLOCK, 1, 1))]
    pub fn scan_totals(input: &[Four<u32>], mut totals: DisjointSlice<u32>) {
        let Four(values) = input.get(index_1d().get()).copied().unwrap_or_default();
        let (_, all) = block_scan(values.iter().sum());
        if threadIdx_x() == 0 {
            // SAFETY: one thread of each block writes that block's element.
            unsafe { *element(&mut totals, blockIdx_x() as usize) = all };
        }
    }

    /// For one block.
    #[kernel]
    #[launch_contract(domain = 1, block = (BLOCK, 1, 1), requires = (offsets.len() == totals.len()))]
    pub unsafe fn scan_offsets(totals: &[u32], mut offsets: DisjointSlice<u32>) {
        let mut carry = 0;
        for start in (0..totals.len()).step_by(BLOCK) {
            let i = start + threadIdx_x() as usize;
            let (before, all) = block_scan(totals.get(i).copied().unwrap_or(0));
            if i < totals.len() {
                // SAFETY: within the one block, each thread has another `i`.
                unsafe { *element(&mut offsets, i) = carry + before };
            }
            carry += all;
        }
    }

    #[kernel]
    #[launch_contract(domain = 1, block = (BLOCK, 1, 1))]
    pub fn scan_apply(input: &[Four<u32>], offsets: &[u32], mut output: DisjointSlice<Four<u32>>) {
        let index = index_1d();
        let Four(values) = input.get(index.get()).copied().unwrap_or_default();
        let mut running = offsets[blockIdx_x() as usize] + block_scan(values.iter().sum()).0;
        if let Some(out) = output.get_mut(index) {
            *out = Four(values.map(|value| {
                running += value;
                running
            }));
        }
    }

    #[kernel]
    #[launch_contract(domain = 1, block = (BLOCK, 1, 1))]
    pub fn histogram(words: &[u32], mut bins: DisjointSlice<u32>) {
        static mut COUNTS: SharedArray<BlockAtomicU32, BINS> = SharedArray::UNINIT;
        let thread = threadIdx_x() as usize;
        // SAFETY: between the barriers the counts are used atomically, and so is `bins`.
        unsafe {
            COUNTS[thread] = BlockAtomicU32::new(0);
            sync_threads();
            let mut i = index_1d().get();
            while i < words.len() {
                for byte in words[i].to_le_bytes() {
                    COUNTS[byte as usize].fetch_add(1, Relaxed);
                }
                i += gridDim_x() as usize * BLOCK;
            }
            sync_threads();
            let count = COUNTS[thread].load(Relaxed);
            DeviceAtomicU32::from_ptr(element(&mut bins, thread)).fetch_add(count, Relaxed);
        }
    }

    /// For a grid that just covers the square.
    #[kernel]
    #[launch_contract(domain = 2, block = (TILE, TILE_ROWS, 1))]
    pub unsafe fn transpose(input: &[f32], mut output: DisjointSlice<f32, Runtime2DIndex>) {
        static mut SQUARE: SharedArray<[f32; TILE + 1], TILE> = SharedArray::UNINIT;
        let (x, y, n) =
            (threadIdx_x() as usize, threadIdx_y() as usize, output.row_width() as usize);
        let (left, top) = (blockIdx_x() as usize * TILE, blockIdx_y() as usize * TILE);
        // SAFETY: each thread has its own elements, of the square and of the output.
        unsafe {
            for step in (0..TILE).step_by(TILE_ROWS) {
                SQUARE[y + step][x] = input[(top + y + step) * n + left + x];
            }
            sync_threads();
            for step in (0..TILE).step_by(TILE_ROWS) {
                let i = (left + y + step) * n + top + x;
                assert!(i < output.len());
                *output.get_unchecked_mut(i) = SQUARE[x][y + step];
            }
        }
    }

    #[kernel]
    #[launch_contract(domain = 2, block = (TILE, TILE_ROWS, 1), requires = (input.len() == output.len()))]
    pub fn stencil(input: &[f32], height: u32, mut output: DisjointSlice<f32, Runtime2DIndex>) {
        let (width, height) = (output.row_width() as usize, height as usize);
        let Some(index) = index_2d_runtime(&output) else { return };
        let (x, y) = (index.col(), index.row());
        let Some(out) = output.get_mut(index) else { return };
        let i = y * width + x;
        *out = if x == 0 || y == 0 || x == width - 1 || y == height - 1 {
            input[i]
        } else {
            0.5 * input[i]
                + 0.125 * (input[i - 1] + input[i + 1] + input[i - width] + input[i + width])
        };
    }

    #[kernel]
    #[launch_contract(domain = 1, block = (BLOCK, 1, 1))]
    pub fn nbody(bodies: &[Four<f32>], mut accelerations: DisjointSlice<Four<f32>>) {
        static mut NEARBY: SharedArray<Four<f32>, BLOCK> = SharedArray::UNINIT;
        let (index, thread) = (index_1d(), threadIdx_x() as usize);
        let Four([x, y, z, _]) = bodies[index.get()];
        let mut sum = [0.0; 4];
        for start in (0..bodies.len()).step_by(BLOCK) {
            // SAFETY: each thread writes its own slot, and barriers keep the reads apart.
            unsafe { NEARBY[thread] = bodies[start + thread] };
            sync_threads();
            #[allow(clippy::needless_range_loop)]
            for j in 0..BLOCK {
                // SAFETY: as above.
                let Four([other_x, other_y, other_z, mass]) = unsafe { NEARBY[j] };
                let (dx, dy, dz) = (other_x - x, other_y - y, other_z - z);
                let inverse = 1.0 / (dx * dx + dy * dy + dz * dz + 0.01).sqrt();
                let pull = mass * inverse * inverse * inverse;
                sum = [sum[0] + dx * pull, sum[1] + dy * pull, sum[2] + dz * pull, 0.0];
            }
            sync_threads();
        }
        if let Some(out) = accelerations.get_mut(index) {
            *out = Four(sum);
        }
    }

    #[kernel]
    #[launch_contract(domain = 2, block = (TILE, TILE, 1))]
    pub fn sgemm(a: &[f32], b: &[f32], mut c: DisjointSlice<f32, Runtime2DIndex>) {
        static mut A: SharedArray<[f32; TILE], TILE> = SharedArray::UNINIT;
        static mut B: SharedArray<[f32; TILE], TILE> = SharedArray::UNINIT;
        let (x, y, n) = (threadIdx_x() as usize, threadIdx_y() as usize, c.row_width() as usize);
        let (row, column) = (index_2d_row(), index_2d_col());
        let mut sum = 0.0;
        for start in (0..n).step_by(TILE) {
            // SAFETY: each thread writes its own slots, and barriers keep the reads apart.
            unsafe {
                A[y][x] = a[row * n + start + x];
                B[y][x] = b[(start + y) * n + column];
                sync_threads();
                #[allow(clippy::needless_range_loop)]
                for k in 0..TILE {
                    sum += A[y][k] * B[k][x];
                }
                sync_threads();
            }
        }
        if let Some(out) = index_2d_runtime(&c).and_then(|index| c.get_mut(index)) {
            *out = sum;
        }
    }

    fn normal_cdf(d: f32) -> f32 {
        let k = 1.0 / (1.0 + 0.2316419 * d.abs());
        let series = k
            * (0.31938153 + k * (-0.35656378 + k * (1.7814779 + k * (-1.8212559 + k * 1.3302744))));
        let tail = 0.3989423 * (-0.5 * d * d).exp() * series;
        if d > 0.0 { 1.0 - tail } else { tail }
    }

    #[kernel]
    #[launch_contract(
        domain = 1,
        block = (BLOCK, 1, 1),
        requires = (
            strike.len() == price.len(),
            years.len() == price.len(),
            call.len() == price.len(),
            put.len() == price.len(),
        ),
    )]
    pub fn black_scholes(
        price: &[f32],
        strike: &[f32],
        years: &[f32],
        rate: f32,
        volatility: f32,
        mut call: DisjointSlice<f32>,
        mut put: DisjointSlice<f32>,
    ) {
        let (Some((call, i)), Some((put, _))) = (call.get_mut_indexed(), put.get_mut_indexed())
        else {
            return;
        };
        let (s, x, t) = (price[i.get()], strike[i.get()], years[i.get()]);
        let spread = volatility * t.sqrt();
        let d1 = ((s / x).ln() + (rate + 0.5 * volatility * volatility) * t) / spread;
        let (n1, n2) = (normal_cdf(d1), normal_cdf(d1 - spread));
        let discounted = x * (-rate * t).exp();
        *call = s * n1 - discounted * n2;
        *put = discounted * (1.0 - n2) - s * (1.0 - n1);
    }
}
