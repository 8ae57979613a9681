/// To see failfirst at work, change this and run the tests again.
const PERCENT: u64 = 20;

/// The tax on an amount, rounded half up.
pub fn on(amount: u64) -> u64 {
    (amount * PERCENT + 50) / 100
}
