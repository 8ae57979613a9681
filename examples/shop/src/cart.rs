/// The price of lines of quantity and unit price.
pub fn subtotal(lines: &[(u64, u64)]) -> u64 {
    lines.iter().map(|(quantity, price)| quantity * price).sum()
}
