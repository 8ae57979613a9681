mod slow;

#[test]
fn large_orders_ship_free() {
    slow::wait(700);
    assert_eq!(shop::shipping::fee(5000, 9000), 0);
}

#[test]
fn a_started_kilogram_counts() {
    slow::wait(900);
    assert_eq!(shop::shipping::fee(1000, 1001), 600);
}
