//! Splits batches over threads. Results never depend on how a batch was split.

use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::Result;
use crate::error::ensure;

pub const MAX_THREADS: usize = 1024;

/// Work is counted in dimensions touched. A part this size outweighs waking a thread.
pub(crate) const MIN_PART_WORK: usize = 1 << 20;
/// More parts than threads evens out a core that is busy with something else.
const PARTS_PER_THREAD: usize = 4;

/// Zero until it is set or first read.
static THREADS: AtomicUsize = AtomicUsize::new(0);
/// The pool, and the id of the process that started it.
static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);

pub fn set_threads(count: usize) -> Result<()> {
    ensure!(
        (1..=MAX_THREADS).contains(&count),
        Invalid,
        "threads must be from 1 to {MAX_THREADS}, not {count}"
    );
    THREADS.store(count, Relaxed);
    Ok(())
}

pub fn threads() -> usize {
    if THREADS.load(Relaxed) == 0 {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        THREADS.store(cores.min(MAX_THREADS), Relaxed);
    }
    THREADS.load(Relaxed)
}

/// `None` if the system will not start threads, or another thread is fetching the pool.
/// The caller's own thread then does the work.
fn pool() -> Option<Arc<ThreadPool>> {
    // Waiting could last for ever in a child that was forked while another thread had the lock.
    let mut slot = POOL.try_lock().ok()?;
    let process = std::process::id();
    match slot.take() {
        // A forked child has the pool but not its threads: using or dropping it could hang.
        Some((owner, pool)) if owner != process => std::mem::forget(pool),
        Some((_, pool)) if pool.current_num_threads() == threads() => *slot = Some((process, pool)),
        _ => {}
    }
    if slot.is_none() {
        let pool = ThreadPoolBuilder::new().num_threads(threads()).build().ok()?;
        *slot = Some((process, Arc::new(pool)));
    }
    slot.as_ref().map(|(_, pool)| pool.clone())
}

/// The pool and the items per part, if the batch is worth splitting.
fn plan(count: usize, work_each: usize) -> Option<(Arc<ThreadPool>, usize)> {
    let parts = (count.saturating_mul(work_each) / MIN_PART_WORK).min(count);
    if parts < 2 || threads() == 1 {
        return None;
    }
    Some((pool()?, count.div_ceil(parts.min(threads() * PARTS_PER_THREAD))))
}

/// Does each of `tasks` once. The caller starts at once and the pool's threads join in as they wake,
/// so a batch that turns out short loses little to waking them.
fn share<I: ExactSizeIterator + Send>(pool: &ThreadPool, tasks: I, job: impl Fn(I::Item) + Sync) {
    let (workers, tasks) = (tasks.len().min(pool.current_num_threads()), Mutex::new(tasks));
    let next = || tasks.lock().ok()?.next();
    let work = || std::iter::from_fn(next).for_each(&job);
    pool.in_place_scope(|scope| {
        (1..workers).for_each(|_| scope.spawn(|_| work()));
        work();
    });
}

/// Runs `job` on consecutive parts of `items` and returns each part's result, in order.
pub fn parts<T: Send>(
    items: Range<usize>,
    work_each: usize,
    job: impl Fn(Range<usize>) -> T + Sync,
) -> Vec<T> {
    let Some((pool, step)) = plan(items.len(), work_each) else {
        return vec![job(items)];
    };
    let mut results: Vec<_> = items.clone().step_by(step).map(|start| (start, None)).collect();
    share(&pool, results.iter_mut(), |(start, result)| {
        *result = Some(job(*start..items.end.min(*start + step)));
    });
    results.into_iter().filter_map(|(_, result)| result).collect()
}

/// Like [`parts`], for a job that gives one result per item.
pub fn each<T: Send>(
    items: Range<usize>,
    work_each: usize,
    job: impl Fn(Range<usize>) -> Vec<T> + Sync,
) -> Vec<T> {
    let joined = parts(items, work_each, job).into_iter().reduce(|mut all, part| {
        all.extend(part);
        all
    });
    joined.unwrap_or_default()
}

/// Hears, on the caller's thread, how many jobs are done and the steps so far. An error stops them.
pub type Poll<'a> = &'a mut dyn FnMut(usize, u64) -> Result<()>;
/// Takes the steps that a job has made since its last call. A job stops at an error.
pub type Tick<'a> = &'a mut dyn FnMut(u64) -> Result<()>;

/// Runs `count` jobs of unknown length, and keeps calling `poll` meanwhile.
pub fn watched<T: Send>(
    count: usize,
    work_each: usize,
    poll: Poll<'_>,
    job: impl Fn(usize, Tick<'_>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    // A thread of the pool must not wait for others of the pool without helping them.
    let Some((pool, _)) =
        plan(count, work_each).filter(|(pool, _)| pool.current_thread_index().is_none())
    else {
        let mut steps = 0;
        let run = |index| {
            poll(index, steps)?;
            job(index, &mut |more| {
                steps += more;
                poll(index, steps)
            })
        };
        return (0..count).map(run).collect();
    };
    let (done, steps, stop) = (AtomicUsize::new(0), AtomicU64::new(0), AtomicBool::new(false));
    let tick = |more| {
        steps.fetch_add(more, Relaxed);
        ensure!(!stop.load(Relaxed), Invalid, "the call was stopped");
        Ok(())
    };
    let run = |index| {
        let result = tick(0).and_then(|()| job(index, &mut &tick));
        done.fetch_add(1, Relaxed);
        result
    };
    let (sender, receiver) = mpsc::channel();
    pool.in_place_scope(|scope| {
        scope.spawn(move |_| {
            _ = sender.send((0..count).into_par_iter().with_max_len(1).map(run).collect())
        });
        loop {
            match receiver.recv_timeout(Duration::from_millis(10)) {
                Err(RecvTimeoutError::Timeout) => {
                    poll(done.load(Relaxed), steps.load(Relaxed))
                        .inspect_err(|_| stop.store(true, Relaxed))?;
                }
                // If a job panicked, the scope passes that on.
                results => return results.unwrap_or_else(|_| Ok(Vec::new())),
            }
        }
    })
}

/// Runs `aside` on another thread, if its `work` is worth one, and `here` on the caller's.
pub fn alongside<A: Send, B>(
    work: usize,
    aside: impl FnOnce() -> A + Send,
    here: impl FnOnce() -> B,
) -> (A, B) {
    let Some((pool, _)) = plan(2, work) else { return (aside(), here()) };
    let mut first = None;
    let second = pool.in_place_scope(|scope| {
        scope.spawn(|_| first = Some(aside()));
        here()
    });
    (first.expect("the scope waits for its job"), second)
}

/// Sorts `items`, which are all different.
pub fn sort<T: Ord + Send>(items: &mut [T], work_each: usize) {
    match plan(items.len(), work_each) {
        Some((pool, _)) => pool.install(|| items.par_sort_unstable()),
        None => items.sort_unstable(),
    }
}

/// Calls `fill` with the index and the contents of each `width`-long row of `out`.
pub fn fill_rows<T: Send>(out: &mut [T], width: usize, fill: impl Fn(usize, &mut [T]) + Sync) {
    fill_heavy_rows(out, width, 1, fill);
}

/// The same, where an element takes `weight` times the work of touching one dimension.
pub fn fill_heavy_rows<T: Send>(
    out: &mut [T],
    width: usize,
    weight: usize,
    fill: impl Fn(usize, &mut [T]) + Sync,
) {
    let fill_from = |first: usize, rows: &mut [T]| {
        (first..).zip(rows.chunks_mut(width)).for_each(|(index, row)| fill(index, row));
    };
    match plan(out.len() / width, width * weight) {
        Some((pool, step)) => {
            share(&pool, out.chunks_mut(step * width).enumerate(), |(part, rows)| {
                fill_from(part * step, rows);
            })
        }
        None => fill_from(0, out),
    }
}
