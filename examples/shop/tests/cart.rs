mod slow;

#[test]
fn an_empty_cart_is_free() {
    slow::wait(600);
    assert_eq!(shop::cart::subtotal(&[]), 0);
}

#[test]
fn lines_add_up() {
    slow::wait(1200);
    assert_eq!(shop::cart::subtotal(&[(2, 150), (1, 99)]), 399);
}
