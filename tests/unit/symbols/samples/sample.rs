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

mod cache {
    pub static LAST: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);

    pub async fn store(item: u64) {
        LAST.store(item.wrapping_mul(item) / (item | 3), std::sync::atomic::Ordering::SeqCst);
    }

    #[inline(never)]
    pub fn tally_up(item: u64) -> u64 {
        item / 3
    }
}

mod till {
    #[inline(never)]
    pub fn tally_up(item: u64) -> u64 {
        item / 5
    }
}

struct Idle;

impl std::task::Wake for Idle {
    fn wake(self: std::sync::Arc<Self>) {}
}

#[inline(never)]
fn run(task: &mut std::pin::Pin<Box<dyn std::future::Future<Output = ()>>>) {
    let waker = std::sync::Arc::new(Idle).into();
    let task = unsafe { std::ptr::read_volatile(&task) };
    let _ = task.as_mut().poll(&mut std::task::Context::from_waker(&waker));
}

fn main() {
    let mut items = Vec::new();
    for round in 0..10 {
        shop::fill(&mut items, unsafe { std::ptr::read_volatile(&round) });
        let item = cache::tally_up(items[0]) + till::tally_up(items[0]);
        run(&mut (Box::pin(cache::store(item)) as _));
    }
}
