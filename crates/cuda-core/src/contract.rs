//! Launch contracts.
