/// Stands for the time that a real test spends on a database or a network.
pub fn wait(milliseconds: u64) {
    std::thread::sleep(std::time::Duration::from_millis(milliseconds));
}
