use cuda_device::*;

#[kernel]
fn witnesses(mut flat: DisjointSlice<u32>, mut rows: DisjointSlice<u32, Index2D<8>>) {
    flat.get_mut(0); //~ mismatched types
    flat.get_mut(ThreadIndex::new(0, 0, true)); //~ is private
    flat.get_mut(index_1d().clone()); //~ no method named `clone`
    rows.get_mut(index_1d()); //~ mismatched types
    rows.get_mut(index_2d::<4>().unwrap()); //~ mismatched types
}

// No thread can choose a row width of its own.
#[kernel]
fn widths(mut rows: DisjointSlice<u32, Runtime2DIndex>) {
    rows.data = threadIdx_x(); //~ is private
}

static PASSED_ON: std::sync::Mutex<Option<ThreadIndex>> = std::sync::Mutex::new(None); //~ cannot be sent between threads

#[kernel]
#[launch_contract(domain = 2, block = (8, 8, 1))]
fn wrong_domain(flat: DisjointSlice<u32>) {} //~ does not suit a contract with `domain = 2`

fn main() {}
