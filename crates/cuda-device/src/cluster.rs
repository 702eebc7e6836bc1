//! Clusters of blocks, which can reach each other's shared memory (sm_90).
//!
//! # Safety
//!
//! A pointer must be into this block's shared memory, and a rank below [`cluster_size`]. The other
//! block must have started and not ended, which takes a [`cluster_sync`] before and after. Each
//! thread must alternate between arriving and waiting; for an `_aligned` form, all lanes of its
//! warp must make the same call.

#![allow(non_snake_case)]

intrinsics! {
    /// The block's position in its cluster, along x.
    pub fn cluster_ctaidX() -> u32 =
        pure "mov.u32 $0, %cluster_ctaid.x;", "sm_90" "8.0";
    /// The block's position in its cluster, along y.
    pub fn cluster_ctaidY() -> u32 =
        pure "mov.u32 $0, %cluster_ctaid.y;", "sm_90" "8.0";
    /// The block's position in its cluster, along z.
    pub fn cluster_ctaidZ() -> u32 =
        pure "mov.u32 $0, %cluster_ctaid.z;", "sm_90" "8.0";
    /// The cluster's extent in blocks, along x.
    pub fn cluster_nctaidX() -> u32 =
        pure "mov.u32 $0, %cluster_nctaid.x;", "sm_90" "8.0";
    /// The cluster's extent in blocks, along y.
    pub fn cluster_nctaidY() -> u32 =
        pure "mov.u32 $0, %cluster_nctaid.y;", "sm_90" "8.0";
    /// The cluster's extent in blocks, along z.
    pub fn cluster_nctaidZ() -> u32 =
        pure "mov.u32 $0, %cluster_nctaid.z;", "sm_90" "8.0";
    /// The block's number in its cluster.
    pub fn block_rank() -> u32 =
        pure "mov.u32 $0, %cluster_ctarank;", "sm_90" "8.0";
    /// The number of blocks in a cluster.
    pub fn cluster_size() -> u32 =
        pure "mov.u32 $0, %cluster_nctarank;", "sm_90" "8.0";
    /// The cluster's number in the grid, with x varying fastest.
    pub fn cluster_idx() -> u32 =
        pure "{ .reg .b32 i, n, at; mov.u32 i, %clusterid.z; mov.u32 n, %nclusterid.y; mov.u32 at, %clusterid.y; mad.lo.u32 i, i, n, at; mov.u32 n, %nclusterid.x; mov.u32 at, %clusterid.x; mad.lo.u32 $0, i, n, at; }", "sm_90" "8.0";
    /// The number of clusters in the grid.
    pub fn num_clusters() -> u32 =
        pure "{ .reg .b32 x, y, z; mov.u32 x, %nclusterid.x; mov.u32 y, %nclusterid.y; mov.u32 z, %nclusterid.z; mul.lo.u32 x, x, y; mul.lo.u32 $0, x, z; }", "sm_90" "8.0";
    /// Waits for all threads of the cluster, and makes their writes visible.
    pub fn cluster_sync() =
        asm "barrier.cluster.arrive; barrier.cluster.wait;", "sm_90" "8.0";
}

unsafe_intrinsics! {
    /// Arrives at the cluster's barrier, releasing this thread's writes.
    pub fn barrier_cluster_arrive() =
        asm "barrier.cluster.arrive;", "sm_90" "8.0";
    /// The same, for a whole warp at once.
    pub fn barrier_cluster_arrive_aligned() =
        asm "barrier.cluster.arrive.aligned;", "sm_90" "8.0";
    /// Arrives, and releases nothing.
    pub fn barrier_cluster_arrive_relaxed() =
        asm "barrier.cluster.arrive.relaxed;", "sm_90" "8.0";
    /// The same, for a whole warp at once.
    pub fn barrier_cluster_arrive_relaxed_aligned() =
        asm "barrier.cluster.arrive.relaxed.aligned;", "sm_90" "8.0";
    /// Waits until all threads of the cluster have arrived.
    pub fn barrier_cluster_wait() =
        asm "barrier.cluster.wait;", "sm_90" "8.0";
    /// The same, for a whole warp at once.
    pub fn barrier_cluster_wait_aligned() =
        asm "barrier.cluster.wait.aligned;", "sm_90" "8.0";
}

/// The same place in the shared memory of the block `rank`.
///
/// # Safety
///
/// See the [module's rules](self#safety).
#[inline(always)]
pub unsafe fn map_shared_rank<T>(local: *const T, rank: u32) -> *const T {
    let local = local.cast::<u8>();
    // SAFETY: the caller keeps the module's rules.
    let mapped = unsafe {
        lower!(map_shared_rank(local: *const u8, rank: u32) -> *const u8 =
            asm "mapa.u64 $0, $1, $2;", "sm_90" "8.0")
    };
    mapped.cast()
}

/// [`map_shared_rank`] for writing.
///
/// # Safety
///
/// See the [module's rules](self#safety).
#[inline(always)]
pub unsafe fn map_shared_rank_mut<T>(local: *mut T, rank: u32) -> *mut T {
    // SAFETY: the caller keeps the module's rules.
    unsafe { map_shared_rank(local, rank).cast_mut() }
}

/// Reads the same place in the shared memory of the block `rank`.
///
/// # Safety
///
/// See the [module's rules](self#safety).
#[inline(always)]
pub unsafe fn dsmem_read_u32(local: *const u32, rank: u32) -> u32 {
    // SAFETY: the caller keeps the module's rules.
    unsafe { map_shared_rank(local, rank).read() }
}
