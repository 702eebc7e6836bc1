//! Monte Carlo: how often one pair of cards beats another at Texas hold'em. With rand.

use bench_simt_fresh::{Bench, Result, one_each};
use cuda_host::cuda_module;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use std::cmp::Ordering;

/// A set of cards: 16 bits for each suit, of which bit 0 is the two and bit 12 the ace.
type Cards = u64;

/// A set of ranks. Of two sets of one size, the better is the greater number.
type Ranks = u32;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Hand {
    HighCard(Ranks),
    Pair { pair: Ranks, kickers: Ranks },
    TwoPairs { pairs: Ranks, kicker: Ranks },
    Three { three: Ranks, kickers: Ranks },
    Straight(Ranks),
    Flush(Ranks),
    FullHouse { three: Ranks, pair: Ranks },
    Four { four: Ranks, kicker: Ranks },
    StraightFlush(Ranks),
}

fn best(mut ranks: Ranks, count: u32) -> Ranks {
    while ranks.count_ones() > count {
        ranks &= ranks - 1;
    }
    ranks
}

/// Where the best run of five starts. The ace may also lie below the two.
fn straight(ranks: Ranks) -> Option<Ranks> {
    let line = (ranks << 1) | (ranks >> 12);
    let starts = (1..5).fold(line, |starts, k| starts & (line >> k));
    (starts != 0).then(|| best(starts, 1))
}

impl Hand {
    /// The best five of seven cards.
    fn of(cards: Cards) -> Self {
        let suits = [0, 16, 32, 48].map(|shift| Ranks::from((cards >> shift) as u16));
        // Seven cards with a flush have no room for a full house or four of a kind.
        if let Some(&flush) = suits.iter().find(|suit| suit.count_ones() >= 5) {
            return straight(flush)
                .map_or_else(|| Self::Flush(best(flush, 5)), Self::StraightFlush);
        }
        let [ones, twos, threes, four] = suits.iter().fold([0; 4], |[a, b, c, d], suit| {
            [a | suit, b | (a & suit), c | (b & suit), d | (c & suit)]
        });
        if four != 0 {
            Self::Four { four, kicker: best(ones ^ four, 1) }
        } else if threes != 0 && twos.count_ones() > 1 {
            let three = best(threes, 1);
            Self::FullHouse { three, pair: best(twos ^ three, 1) }
        } else if let Some(start) = straight(ones) {
            Self::Straight(start)
        } else if threes != 0 {
            Self::Three { three: threes, kickers: best(ones ^ threes, 2) }
        } else if twos.count_ones() > 1 {
            let pairs = best(twos, 2);
            Self::TwoPairs { pairs, kicker: best(ones ^ pairs, 1) }
        } else if twos != 0 {
            Self::Pair { pair: twos, kickers: best(ones ^ twos, 3) }
        } else {
            Self::HighCard(best(ones, 5))
        }
    }
}

/// Draws cards that are not among those `taken`.
fn deal(rng: &mut impl Rng, count: u32, taken: Cards) -> Cards {
    let mut dealt: Cards = 0;
    while dealt.count_ones() < count {
        let card = rng.random_range(0..52u32);
        dealt |= (1 << (card % 4 * 16 + card / 4)) & !taken;
    }
    dealt
}

/// The first player's wins and ties.
fn play<H: Ord>(
    [ours, theirs]: [Cards; 2],
    seed: u64,
    deals: u32,
    value: impl Fn(Cards) -> H,
) -> [u32; 2] {
    let mut rng = SmallRng::seed_from_u64(seed);
    let (mut wins, mut ties) = (0, 0);
    for _ in 0..deals {
        let board = deal(&mut rng, 5, ours | theirs);
        match value(ours | board).cmp(&value(theirs | board)) {
            Ordering::Greater => wins += 1,
            Ordering::Equal => ties += 1,
            Ordering::Less => {}
        }
    }
    [wins, ties]
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    #[kernel]
    #[launch_contract(domain = 1, block = (256, 1, 1), requires = (games.len() == scores.len()))]
    pub fn poker(games: &[[Cards; 2]], deals: u32, mut scores: DisjointSlice<[u32; 2]>) {
        if let Some((score, index)) = scores.get_mut_indexed() {
            *score = play(games[index.get()], index.get() as u64, deals, Hand::of);
        }
    }
}

/// The category of five cards, and their ranks by how often they occur and then by height.
fn value_of_five(cards: [u32; 5]) -> (u32, [(usize, u32); 5]) {
    let ranks = cards.map(|card| card % 16 + 2);
    let mut order = ranks.map(|rank| (ranks.iter().filter(|&&other| other == rank).count(), rank));
    order.sort_unstable_by(|a, b| b.cmp(a));
    if order[..2] == [(1, 14), (1, 5)] {
        order = [5, 4, 3, 2, 1].map(|rank| (1, rank));
    }
    let flush = cards.iter().all(|card| card / 16 == cards[0] / 16);
    let straight = order[0].0 == 1 && order[0].1 == order[4].1 + 4;
    let category = match (order[0].0, order[3].0) {
        _ if flush && straight => 8,
        (4, _) => 7,
        (3, 2) => 6,
        _ if flush => 5,
        _ if straight => 4,
        (3, _) => 3,
        (2, 2) => 2,
        (2, _) => 1,
        _ => 0,
    };
    (category, order)
}

pub fn row(bench: &Bench) -> Result {
    let (count, deals) = (bench.size(600_000, 700), 24u32);
    let games = bench.random(count, |random| {
        let mut rng = SmallRng::seed_from_u64(random.long());
        let ours = deal(&mut rng, 2, 0);
        [ours, deal(&mut rng, 2, ours)]
    })?;

    let (module, shape) = (gpu::load(bench.context())?, one_each(count));
    let (launch, n) = (module.prepare_poker(shape)?, count as u32);
    let contest = bench.contest(count, (shape, &[&games, &deals, &n]), |out| {
        module.poker(&bench.stream, &launch, &games.device, deals, out)
    })?;
    contest.exactly(|i| {
        play(games[i], i as u64, deals, |cards| {
            let seven: Vec<u32> = (0..64).filter(|card| (cards >> card) & 1 != 0).collect();
            let without = |a, b| {
                let mut kept = (0..7).filter(|&k| k != a && k != b);
                value_of_five(std::array::from_fn(|_| seven[kept.next().unwrap()]))
            };
            (0..7).flat_map(|a| (0..a).map(move |b| (a, b))).map(|(a, b)| without(a, b)).max()
        })
    })
}
