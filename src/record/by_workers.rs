//! What is remembered for each number of workers.

/// A history of cost by worker count, in fixed memory and in rising order of workers.
///
/// The baselines for slow scanning, the advice and the scaling table each keep their costs in one.
#[derive(Clone, Debug)]
pub(crate) struct ByWorkers<T, const N: usize> {
    rows: [(usize, T); N],
    len: usize,
}

impl<T: Copy + Default, const N: usize> Default for ByWorkers<T, N> {
    fn default() -> Self {
        Self { rows: [(0, T::default()); N], len: 0 }
    }
}

impl<T: Copy + PartialEq, const N: usize> PartialEq for ByWorkers<T, N> {
    fn eq(&self, other: &Self) -> bool {
        self.rows() == other.rows()
    }
}

impl<T: Copy, const N: usize> ByWorkers<T, N> {
    pub(crate) fn rows(&self) -> &[(usize, T)] {
        &self.rows[..self.len]
    }

    pub(crate) fn get_mut(&mut self, workers: usize) -> Option<&mut T> {
        let position: usize = self.rows().iter().position(|row: &(usize, T)| row.0 == workers)?;
        self.values_mut().nth(position)
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.rows[..self.len].iter_mut().map(|row: &mut (usize, T)| &mut row.1)
    }

    /// Sets the row for `workers`. With no room for it, the row of least `worth` goes.
    pub(crate) fn insert<W: Ord>(
        &mut self,
        workers: usize,
        value: T,
        worth: impl Fn(usize, &T) -> W,
    ) {
        if let Some(row) = self.get_mut(workers) {
            return *row = value;
        }
        let least: Option<&(usize, T)> =
            self.rows().iter().min_by_key(|row: &&(usize, T)| worth(row.0, &row.1));
        if let Some(&(least, _)) = least.filter(|_| self.len == N) {
            self.retain(|other: usize| other != least);
        }
        let position: usize = self.rows().partition_point(|row: &(usize, T)| row.0 < workers);
        self.rows.copy_within(position..self.len, position + 1);
        self.rows[position] = (workers, value);
        self.len += 1;
    }

    pub(crate) fn retain(&mut self, is_kept: impl Fn(usize) -> bool) {
        for position in 0..std::mem::take(&mut self.len) {
            if is_kept(self.rows[position].0) {
                self.rows[self.len] = self.rows[position];
                self.len += 1;
            }
        }
    }
}
