mod slow;

#[test]
fn nothing_is_not_taxed() {
    slow::wait(100);
    assert_eq!(shop::tax::on(0), 0);
}

#[test]
fn tax_rounds_half_up() {
    slow::wait(100);
    assert_eq!(shop::tax::on(1003), 201);
}
