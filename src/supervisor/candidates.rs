//! Which of npm's releases are worth a try, and in what order.

use semver::Version;

use crate::dsh::releases;

/// A fault of `latest` is often absent from the releases just before it.
const NEIGHBOURS: usize = 3;
/// A need for a newer Node, or a change of the wire, is shared by a whole line.
const EARLIER_LINES: usize = 2;

fn line(release: &Version) -> (u64, u64, u64) {
    (release.major, release.minor, release.patch)
}

/// Newest first: `latest`, its neighbours, the last release of some lines before those, and the
/// tested releases. All are newer than `locked`.
pub fn in_order(latest: &Version, published: &[Version], locked: &Version) -> Vec<Version> {
    if latest <= locked {
        return Vec::new();
    }
    let mut earlier: Vec<_> = published
        .iter()
        .filter(|release| locked < *release && *release < latest)
        .collect();
    earlier.sort_by(|a, b| b.cmp(a));

    let mut chosen = vec![latest.clone()];
    let mut last_line = line(latest);
    let mut lines_left = EARLIER_LINES;
    for (position, release) in earlier.into_iter().enumerate() {
        let is_neighbour = position < NEIGHBOURS;
        let stands_for_line = !is_neighbour && lines_left > 0 && line(release) != last_line;
        if stands_for_line {
            lines_left -= 1;
        }
        if is_neighbour || stands_for_line || releases::is_tested(release) {
            chosen.push(release.clone());
        }
        last_line = line(release);
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    fn versions(list: &str) -> Vec<Version> {
        let words = list.split_whitespace();
        words.map(|word| word.parse().unwrap()).collect()
    }

    fn order(latest: &str, published: &[Version]) -> Vec<Version> {
        let locked = "0.1.0-rc.8".parse().unwrap();
        in_order(&latest.parse().unwrap(), published, &locked)
    }

    const PUBLISHED: &str = "0.1.0-rc.6 0.1.0-rc.8 0.1.5-rc.1 0.1.7-rc.2 0.2.1-rc.2 0.2.2-rc.4 \
        0.2.2-rc.5 0.2.3-alpha.3 0.2.3-alpha.4 0.3.0-rc.1 0.3.0-rc.10 0.3.0-rc.2 0.3.0-rc.3 \
        0.3.0-rc.4 0.4.0-rc.1";

    #[test]
    fn one_broken_line_does_not_use_up_the_tries() {
        let expected = "0.3.0-rc.10 0.3.0-rc.4 0.3.0-rc.3 0.3.0-rc.2 0.2.3-alpha.4 0.2.2-rc.5 \
            0.2.1-rc.2 0.1.5-rc.1";
        assert_eq!(
            order("0.3.0-rc.10", &versions(PUBLISHED)),
            versions(expected)
        );
    }

    #[test]
    fn whatever_is_published_the_list_is_short_and_falls_from_latest_to_above_the_locked() {
        let all = versions(PUBLISHED);
        let locked = &all[1];
        for subset in (0..1u32 << all.len()).step_by(7) {
            let published: Vec<_> = (0..all.len())
                .filter(|index| subset >> index & 1 == 1)
                .map(|index| all[index].clone())
                .collect();
            for latest in &published {
                let order = in_order(latest, &published, locked);
                assert!(order.len() <= 8);
                assert_eq!(order.first(), Some(latest).filter(|it| *it > locked));
                assert!(order.is_sorted_by(|a, b| a > b));
                assert!(order.iter().all(|release| release > locked));
            }
        }
    }
}
