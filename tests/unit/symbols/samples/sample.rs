mod shop {
    #[inline(always)]
    pub fn tally(total: u64) -> u64 {
        (total ^ (total >> 7)) / (total | 3)
    }

    #[inline(never)]
    pub fn fill(items: &mut Vec<u64>, item: u64) {
        items.push(tally(item)); // @push
    }
}

fn main() {
    let mut items = Vec::new();
    for round in 0..10 {
        shop::fill(&mut items, unsafe { std::ptr::read_volatile(&round) });
    }
}
