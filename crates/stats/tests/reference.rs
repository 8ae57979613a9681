//! Every statistic against what SciPy and statsmodels give; `reference.py` wrote that down.

use failfirst_stats::*;

fn samples(shape: &str, size: u32) -> Vec<Vec<f64>> {
    let mut state = u64::from(size);
    let mut uniform = || {
        state = state * 48_271 % 2_147_483_647;
        state as f64 / 2_147_483_647.0
    };
    let mut value = |group: u32, place: u32| {
        let bell = uniform()
            + uniform()
            + uniform()
            + uniform()
            + f64::from(group) / f64::from(size).sqrt() / 2.0;
        match shape {
            "tied" => (2.0 * bell).floor(),
            "peaks" => bell + 5.0 * f64::from(place % 2),
            "outlier" if place == 0 => 1e6,
            "constant" if group == 1 => 2.25,
            _ => bell,
        }
    };
    (0..4).map(|group| (0..size).map(|place| value(group, place)).collect()).collect()
}

fn figures(name: &str, groups: &[&[f64]]) -> Vec<f64> {
    let (one, other, anova) = (groups[0], groups[1], Anova::new(groups).unwrap());
    let both = |test: Option<Tested>| {
        test.into_iter().flat_map(|test| [test.statistic, test.p]).collect::<Vec<_>>()
    };
    match name {
        "anderson-darling" => both(anderson_darling(one)),
        "bartlett" => both(bartlett(groups)),
        "anova" => both(Some(anova.test)),
        "two-way" => two_way_anova(&[groups[..2].into(), groups[2..].into()])
            .unwrap()
            .map(Some)
            .map(both)
            .concat(),
        "scheffe" => vec![anova.scheffe(0, 1)],
        "duncan" => vec![anova.duncan(0, 1)],
        "kruskal-wallis" => both(kruskal_wallis(groups)),
        "friedman" => both(friedman(groups)),
        "mann-whitney" => both(mann_whitney(one, other)),
        "a12" => vec![a12(one, other)],
        "wilcoxon" => both(wilcoxon(
            &one.iter().zip(other).map(|(one, other)| one - other).collect::<Vec<_>>(),
        )),
        "pseudomedian" => Pseudomedian::new(other)
            .map(|found| [&[found.value][..], &found.interval.unwrap()].concat())
            .unwrap(),
        "quartiles" => BoxPlot::new(one).unwrap().quartiles.into(),
        "q-q" => normal_quantiles(one)[0].into(),
        "jain" => vec![jain_sample_size(one, 2.0).unwrap()],
        _ => holm(&one[1..6].iter().map(|value| (value - 2.0).abs() / 20.0).collect::<Vec<_>>()),
    }
}

#[test]
fn all_agree_to_a_millionth() {
    let expected: Vec<(String, u32, String, Vec<f64>)> =
        serde_json::from_str(include_str!("reference.json")).unwrap();
    assert_eq!(expected.len(), 9 * 16);
    for (shape, size, name, expected) in expected {
        let groups = samples(&shape, size);
        let found = figures(&name, &groups.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let is_near = |(found, expected): (&f64, &f64)| {
            (found - expected).abs() <= 1e-6 * expected.abs().max(1e-2)
        };
        assert!(
            found.len() == expected.len() && found.iter().zip(&expected).all(is_near),
            "{name} of {shape} {size}: {found:?} {expected:?}"
        );
    }
}

#[test]
fn nothing_is_concluded_from_constant_or_missing_values() {
    for groups in [[&[0.1; 9][..], &[0.1; 9]], [&[], &[]]] {
        let tests = [
            anderson_darling(groups[0]),
            bartlett(&groups),
            kruskal_wallis(&groups),
            friedman(&groups),
            mann_whitney(groups[0], groups[1]),
        ];
        assert_eq!(tests, [None; 5]);
        assert!(Anova::new(&groups).is_none());
    }
    assert_eq!(wilcoxon(&[0.0, 0.0]), None);
    assert_eq!(Pseudomedian::new(&[3.0, 1.0]), Some(Pseudomedian { value: 2.0, interval: None }));
    assert_eq!(
        BoxPlot::new(&[1.0, 2.0, 3.0, 4.0, 100.0]).map(|plot| (plot.whiskers, plot.outliers)),
        Some(([1.0, 4.0], vec![100.0]))
    );
}
