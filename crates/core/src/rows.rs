//! Many lists of numbers in one allocation.

use std::ops::Index;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// A sparse matrix by rows: each row lists the columns that it has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rows {
    ends: Vec<usize>,
    items: Vec<u32>,
}

impl Rows {
    /// Makes `count` rows in parallel; `fill` appends the items of one.
    pub fn build(count: usize, fill: impl Fn(usize, &mut Vec<u32>) + Sync) -> Self {
        const PART: usize = 512;
        let part = |part: usize| {
            let (mut rows, mut row) = (Self::default(), Vec::new());
            for number in part * PART..count.min((part + 1) * PART) {
                row.clear();
                fill(number, &mut row);
                rows.push(row.iter().copied());
            }
            rows
        };
        // A few parts at a time, so that the whole is never held twice.
        let (mut rows, parts) = (Self::default(), count.div_ceil(PART));
        for first in (0..parts).step_by(32) {
            for part in (first..parts.min(first + 32)).into_par_iter().map(part).collect::<Vec<_>>()
            {
                rows.ends.extend(part.ends.iter().map(|end| end + rows.items.len()));
                rows.items.extend(part.items);
            }
        }
        rows
    }

    /// Adds a row.
    pub fn push(&mut self, row: impl IntoIterator<Item = u32>) {
        self.items.extend(row);
        self.ends.push(self.items.len());
    }

    /// Keeps only the items that are wanted.
    pub fn retain(&mut self, is_wanted: impl Fn(u32) -> bool) {
        let (mut read, mut kept) = (0, 0);
        for end in &mut self.ends {
            // Writing every one and keeping some is quicker than a branch that cannot be foreseen.
            for at in std::mem::replace(&mut read, *end)..*end {
                let item = self.items[at];
                self.items[kept] = item;
                kept += usize::from(is_wanted(item));
            }
            *end = kept;
        }
        self.items.truncate(kept);
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there is no row.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The items of all rows, end to end.
    pub fn items(&self) -> &[u32] {
        &self.items
    }

    /// The rows in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u32]> + Clone {
        (0..self.len()).map(|row| &self[row])
    }

    /// How many rows have each of so many columns.
    pub fn column_sizes(&self, columns: usize) -> Vec<u32> {
        self.column_sizes_among(0..self.len(), columns)
    }

    /// How many of these rows have each of so many columns.
    pub fn column_sizes_among(
        &self,
        rows: impl IntoIterator<Item = usize>,
        columns: usize,
    ) -> Vec<u32> {
        let mut sizes = vec![0; columns];
        for &column in rows.into_iter().flat_map(|row| &self[row]) {
            sizes[column as usize] += 1;
        }
        sizes
    }

    /// For each of so many columns, the rows that have it, ascending.
    #[must_use]
    pub fn transposed(&self, columns: usize) -> Self {
        self.transposed_among(0..self.len(), columns)
    }

    /// The same of these rows, which are numbered anew from 0.
    #[must_use]
    pub fn transposed_among(
        &self,
        rows: impl Iterator<Item = usize> + Clone,
        columns: usize,
    ) -> Self {
        let mut next = 0;
        let start = |size: u32| {
            next += size as usize;
            next - size as usize
        };
        let mut ends: Vec<usize> =
            self.column_sizes_among(rows.clone(), columns).into_iter().map(start).collect();
        let mut items = vec![0; next];
        for (row, number) in rows.zip(0..) {
            for &column in &self[row] {
                items[ends[column as usize]] = number;
                ends[column as usize] += 1;
            }
        }
        Self { ends, items }
    }
}

impl Index<usize> for Rows {
    type Output = [u32];

    #[inline]
    fn index(&self, row: usize) -> &[u32] {
        &self.items[row.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[row]]
    }
}

impl<R: IntoIterator<Item = u32>> FromIterator<R> for Rows {
    fn from_iter<I: IntoIterator<Item = R>>(all: I) -> Self {
        let mut rows = Self::default();
        all.into_iter().for_each(|row| rows.push(row));
        rows
    }
}
