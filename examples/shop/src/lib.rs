//! A shop's arithmetic, in cents.

pub mod cart;
pub mod shipping;
pub mod tax;
