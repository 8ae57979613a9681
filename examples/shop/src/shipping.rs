/// Free from 50.00, and otherwise 4.00 plus 1.00 for each started kilogram.
pub fn fee(subtotal: u64, grams: u64) -> u64 {
    if subtotal >= 5000 { 0 } else { 400 + 100 * grams.div_ceil(1000) }
}
