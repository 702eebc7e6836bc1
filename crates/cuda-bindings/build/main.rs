//! Expands the table of enumerations, and links the prebuilt runtime.

mod enums;
mod runtime;

fn main() {
    enums::generate();
    runtime::link();
    runtime::warn_without_wrapper();
}
